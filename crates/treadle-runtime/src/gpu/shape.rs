//! How a launch's work-items are laid out in the device's groups and grids.

use smallvec::SmallVec;
use treadle_simd::Group;

use crate::Launch;
use crate::fitting::tile::Tile;

/// The work-items in a group that we choose, and in one for a launch that would leave compute units idle.
const USUAL_ITEMS: i64 = 256;
const FEW_ITEMS: i64 = 64;
const GROUPS_PER_UNIT: i64 = 4;
/// Such a group is this wide before it gets more rows.
const ROW: i64 = 32;
/// The most work-items in a group that is fitted to a piece of a launch.
pub(super) const FITTED_ITEMS: i64 = 4096;
/// A smaller piece is not worth a shape of its own, which PoCL would compile for.
const FITTED_PIECE: i64 = 2048;
/// The most work-items along a grid of such groups. Intel's compiler takes a global index to fit 32 bits.
const FITTED_EXTENT: u64 = i32::MAX as u64;

/// What a kernel is bound to before its versions are made.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Shape {
    pub(super) grouping: Grouping,
    pub(super) group: Group,
    /// The dimension that each of the device's axes counts, with the fastest first.
    pub(super) axes: [usize; 3],
    /// The number and the value of each word of the local arguments.
    pub(super) local_words: SmallVec<[(u32, u64); 10]>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Grouping {
    /// The launch has groups.
    Given,
    /// The group is ours, and may overhang the launch.
    Chosen,
    /// The code is for groups of one, and runs in any that fit exactly. That is for a CPU, where a test for
    /// the end of the launch would put a mask on every access.
    Fitted,
}

/// What our groups must fit.
#[derive(Clone, Copy)]
pub(super) struct Room {
    pub(super) items: i64,
    pub(super) largest_group: [u64; 3],
    pub(super) largest_grid: [u64; 3],
    pub(super) compute_units: i64,
}

/// One launch of the vendor's. The last two are in the order of the axes.
pub(super) struct Grid {
    pub(super) first_group: [i64; 3],
    pub(super) groups: [u64; 3],
    pub(super) group: [u64; 3],
}

/// The dimensions in the order of the device's axes. Those that the launch lacks come last.
pub(super) fn axes(rank: usize, fastest: usize) -> [usize; 3] {
    let mut axes = [0, 1, 2];
    axes.sort_by_key(|&dimension| (dimension != fastest, dimension >= rank, 2 - dimension));
    axes
}

pub(super) fn is_worth_fitting(piece: Tile) -> bool {
    piece.items() >= FITTED_PIECE
}

/// Its sizes are powers of two, so that launches of different sizes mostly share it.
pub(super) fn choose_group(sizes: &[i64], axes: [usize; 3], room: Room) -> Group {
    let whole = Tile::whole(sizes);
    let fills_device = whole.items() >= USUAL_ITEMS * GROUPS_PER_UNIT * room.compute_units;
    let mut left = if fills_device { USUAL_ITEMS } else { FEW_ITEMS }.min(room.items);
    let mut group = [1; 3];
    for (axis, most) in [(0, ROW), (1, USUAL_ITEMS), (2, USUAL_ITEMS), (0, USUAL_ITEMS)] {
        let (dimension, most) = (axes[axis], room.largest_group[axis].min(most as u64) as i64);
        let extent = if sizes.len() == 1 && axis == 0 { USUAL_ITEMS } else { whole.end[dimension] };
        while left > 1 && group[dimension] < extent && 2 * group[dimension] <= most {
            (group[dimension], left) = (2 * group[dimension], left / 2);
        }
    }
    Group { sizes: group }
}

fn largest_divisor(number: i64, most: i64) -> i64 {
    (1..=most.min(number)).rev().find(|divisor| number % divisor == 0).unwrap_or(1)
}

impl Shape {
    /// Whether it has the launch's own group, if there is one, and its local memory.
    #[inline]
    pub(super) fn is_asked_for_by(&self, launch: Launch<'_>) -> bool {
        launch.group.is_empty() == (self.grouping != Grouping::Given)
            && launch.group.iter().zip(&self.group.sizes).all(|(asked, size)| asked == size)
            && self.local_words.iter().all(|&(word, value)| launch.words[word as usize] == value)
    }

    /// The number of groups in each dimension.
    pub(super) fn groups(&self, sizes: &[i64]) -> Tile {
        let mut groups = Tile::whole(sizes);
        for (end, size) in groups.end.iter_mut().zip(self.group.sizes) {
            *end = (*end as u64).div_ceil(size as u64) as i64;
        }
        groups
    }

    /// Numbers for each dimension, in the order of the axes.
    pub(super) fn on_axes(&self, numbers: [i64; 3]) -> [u64; 3] {
        self.axes.map(|dimension| numbers[dimension] as u64)
    }

    /// Whether the groups take more than one grid.
    pub(super) fn is_split(&self, groups: Tile, room: Room) -> bool {
        let mut counts = self.on_axes(groups.end).into_iter().zip(room.largest_grid);
        self.grouping == Grouping::Fitted || counts.any(|(count, most)| count > most)
    }

    /// Cuts a box of groups into grids that the device can launch.
    pub(super) fn grids(&self, groups: Tile, room: Room) -> impl Iterator<Item = Grid> {
        let parts = match self.grouping {
            Grouping::Fitted => self.fit(groups, room),
            _ => [Some((groups, [1; 3])), None],
        };
        parts.into_iter().flatten().flat_map(move |(part, merged)| {
            let mut steps = [1; 3];
            for (dimension, most) in self.axes.into_iter().zip(room.largest_grid) {
                let most = if self.grouping == Grouping::Fitted {
                    most.min(FITTED_EXTENT / merged[dimension] as u64)
                } else {
                    most
                };
                steps[dimension] = most.saturating_mul(merged[dimension] as u64).min(i64::MAX as u64) as i64;
            }
            let starts = move |it: usize| (part.start[it]..part.end[it]).step_by(steps[it] as usize);
            let corners =
                starts(0).flat_map(move |i| starts(1).flat_map(move |j| starts(2).map(move |k| [i, j, k])));
            corners.map(move |start| Grid {
                first_group: start,
                groups: self
                    .on_axes(std::array::from_fn(|it| steps[it].min(part.end[it] - start[it]) / merged[it])),
                group: self.on_axes(std::array::from_fn(|it| self.group.sizes[it] * merged[it])),
            })
        })
    }

    /// A box of work-items as whole rows of the usual length and what is left, each with a group that divides it.
    fn fit(&self, items: Tile, room: Room) -> [Option<(Tile, [i64; 3])>; 2] {
        let ([along, across, _], share) = (self.axes, items.items() / (GROUPS_PER_UNIT * room.compute_units));
        let most = 1 << share.clamp(1, FITTED_ITEMS).ilog2();
        // A second pass over the ends of many rows would read their cache lines and pages again.
        let even = (items.extent(across) > 1).then(|| largest_divisor(items.extent(along), most));
        let length = even.filter(|&length| length > most / 8).unwrap_or(most);
        let (mut rows, mut ends) = (items, items);
        rows.end[along] -= items.extent(along) % length;
        ends.start[along] = rows.end[along];
        [rows, ends].map(|part| {
            let mut group = [1; 3];
            if is_worth_fitting(part) {
                group[along] = part.extent(along).min(length);
                group[across] = largest_divisor(part.extent(across), most / group[along]);
            }
            (part.items() > 0).then_some((part, group))
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(0), ..ProptestConfig::default() })]
        #[test]
        fn grids_hold_each_work_item_once(
            sizes in (1..6i64, 1..40i64, 1..700i64),
            fastest in 0..3usize,
            largest_grid in prop::array::uniform3(2..50u64),
            is_fitted: bool,
        ) {
            let (sizes, axes) = ([sizes.0, sizes.1, sizes.2], axes(3, fastest));
            let room = Room { items: 4096, largest_group: [4096; 3], largest_grid, compute_units: 2 };
            let (grouping, group) = match is_fitted {
                true => (Grouping::Fitted, Group { sizes: [1; 3] }),
                false => (Grouping::Chosen, choose_group(&sizes, axes, room)),
            };
            let (shape, mut boxes) = (Shape { grouping, group, axes, local_words: SmallVec::new() }, Vec::new());
            for grid in shape.grids(shape.groups(&sizes), room) {
                prop_assert!(grid.groups.iter().zip(largest_grid).all(|(&count, most)| count <= most));
                prop_assert!(grid.group.iter().product::<u64>() <= 4096);
                let mut items = Tile::whole(&sizes);
                for (axis, dimension) in axes.into_iter().enumerate() {
                    items.start[dimension] = grid.first_group[dimension] * group.sizes[dimension];
                    let end = items.start[dimension] + (grid.groups[axis] * grid.group[axis]) as i64;
                    prop_assert!(end < sizes[dimension] + group.sizes[dimension]);
                    items.end[dimension] = end.min(sizes[dimension]);
                }
                let is_apart = |other: &Tile| (0..3).any(|it| other.end[it] <= items.start[it] || items.end[it] <= other.start[it]);
                prop_assert!(boxes.iter().all(is_apart));
                boxes.push(items);
            }
            prop_assert_eq!(boxes.iter().map(|items| items.items()).sum::<i64>(), sizes.iter().product::<i64>());
        }
    }
}
