//! How elements are shared among groups and their work-items.

use crate::{Context, Term};

const GROUP: i64 = 256;
/// Enough reads in flight to fill the memory bus, in loops that are short enough to be unrolled.
const MOST_ITEMS: i64 = 15;
/// More would leave a multiprocessor with too few groups to hide their barriers.
const MOST_LOCAL_BYTES: i64 = 40 << 10;
/// For the votes and barriers that a device lacks.
const SPARE_LOCAL_BYTES: i64 = 2 << 10;
/// Several waves of groups, so that the last one's idle units cost little.
const GROUPS_PER_UNIT: i64 = 16;

/// A tile has `items` elements for each of the `group` work-items.
#[derive(Clone, Copy)]
pub(super) struct Tiling {
    pub(super) group: i64,
    items: i64,
}

impl Tiling {
    /// The largest that fits, with so many local bytes for each element and for each work-item.
    /// If none does, the launch of the smallest says so.
    pub(super) fn fit(cx: &Context, element_bytes: i64, worker_bytes: i64) -> Self {
        let limits = &cx.device.properties().limits;
        let budget = (limits.local_bytes as i64).min(MOST_LOCAL_BYTES) - SPARE_LOCAL_BYTES;
        let groups = (0..=GROUP.min(limits.group_size as i64).ilog2()).rev().map(|power| 1 << power);
        groups
            .map(|group| (group, (budget / group - worker_bytes) / element_bytes.max(1)))
            .find(|&(_, items)| items > 0)
            .map_or(Self { group: 1, items: 1 }, |(group, items)| Self {
                group,
                items: (items.min(MOST_ITEMS) - 1) | 1,
            })
    }

    pub(super) fn size(self) -> i64 {
        self.group * self.items
    }

    pub(super) fn tiles(self, n: i64) -> i64 {
        (n - 1) / self.size() + 1
    }

    /// A number of groups that fills the device, and the span of whole tiles that each takes.
    pub(super) fn spans(self, cx: &Context, n: i64) -> (i64, i64) {
        let most = GROUPS_PER_UNIT * i64::from(cx.device.properties().compute_units.max(1));
        let span = ((self.tiles(n) - 1) / most + 1) * self.size();
        ((n - 1) / span + 1, span)
    }

    /// A tuple's length is part of its type, so a kernel has it as a constant.
    pub(super) fn items(self) -> Term {
        (0..self.items).map(|_| Term::None).collect()
    }
}
