//! The 64 bits that record an access.
//!
//! From the top: the *generation*, which tells launches apart so that a shadow need not be cleared; the
//! group; the *time*, which barriers advance; the member of the group; how many fences that one has passed;
//! and the site. So the accesses that a barrier has ordered are one range of numbers.
//!
//! Where there are no barriers and no signals, any rival is a race. Code then has no branch at each access, which
//! would keep its loops from being widened. It keeps one rival's stamp as *evidence*, with its own site in a
//! further field, and tells the judge at the end.

use treadle_ir::Scope;

use crate::Launch;
use crate::subject::{Source, Subject};

/// Launches count from 1 to this. After that, their shadow must start from zeros again.
pub const GENERATIONS: u64 = 63;
pub(crate) const GENERATION_SHIFT: u32 = 57;
const FENCE_BITS: u32 = 6;
/// Enough for the threads of a parallel loop, and for the work-items of its reductions.
const RUNNER_BITS: u32 = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Field {
    pub(crate) shift: u32,
    pub(crate) bits: u32,
}

impl Field {
    fn above(self, bits: u32) -> Self {
        let shift = self.shift + self.bits;
        Self { shift, bits: bits.min(GENERATION_SHIFT - shift) }
    }

    pub(crate) fn largest(self) -> u64 {
        (1 << self.bits) - 1
    }

    pub(crate) fn of(self, stamp: u64) -> u64 {
        (stamp >> self.shift) & self.largest()
    }

    pub(crate) fn mask(self) -> u64 {
        self.largest() << self.shift
    }
}

/// What the group and the member of a stamp stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cast {
    /// Work-items, or iterations, are members of one group that has no barriers.
    Items,
    /// Groups of these sizes.
    Groups([i64; 3]),
    /// Iterations are members of the work-item that runs them one after another, for a reduction.
    Batches,
    /// Iterations are members of one of this many threads, whose number they ask for.
    Threads(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Format {
    pub(crate) cast: Cast,
    pub(crate) site: Field,
    /// It has bits only if the code keeps evidence.
    pub(crate) accuser: Field,
    pub(crate) fences: Field,
    pub(crate) member: Field,
    pub(crate) time: Field,
    pub(crate) group: Field,
}

impl Format {
    pub(crate) fn new(subject: &Subject, launch: Launch<'_>) -> Self {
        let site = Field { shift: 0, bits: bits_for(subject.sites as u64).max(1) };
        let may_be_ordered =
            subject.features.needs_groups() || subject.memories.iter().any(|memory| memory.usage.is_observed);
        let accuser = site.above(if may_be_ordered { 0 } else { site.bits });
        let fences = accuser.above(if subject.features.has_fences { FENCE_BITS } else { 0 });
        let left = GENERATION_SHIFT - fences.shift - fences.bits;
        let (cast, member_bits, group_bits) = match subject.source {
            Source::Kernel if subject.features.needs_groups() && !launch.group.is_empty() => {
                let members = launch.group.iter().product::<i64>() as u64;
                let groups = launch.sizes.iter().product::<i64>() as u64 / members;
                let sizes = std::array::from_fn(|axis| launch.group.get(axis).copied().unwrap_or(1));
                // Launches of about the same size share their code.
                (Cast::Groups(sizes), bits_for(members), bits_for(groups).max(12).next_multiple_of(4))
            }
            Source::Loop { .. } if subject.features.asks_for_thread => {
                (Cast::Threads(launch.threads), left - RUNNER_BITS, RUNNER_BITS)
            }
            Source::Loop { is_batched: true, .. } => (Cast::Batches, left - RUNNER_BITS, RUNNER_BITS),
            _ => (Cast::Items, left, 0),
        };
        let member = fences.above(member_bits);
        let time = member.above((left - member.bits).saturating_sub(group_bits));
        Self { cast, site, accuser, fences, member, time, group: time.above(group_bits) }
    }

    pub(crate) fn keeps_evidence(&self) -> bool {
        self.accuser.bits > 0
    }

    /// The bits in which the stamps of one group agree.
    pub(crate) fn group_mask(&self) -> u64 {
        u64::MAX << self.group.shift
    }

    pub(crate) fn warp_mask(&self) -> u64 {
        self.group_mask() | (self.member.mask() & (self.member.mask() << Scope::WARP_SIZE.ilog2()))
    }

    /// The bits in which stamps agree if the program's own order is theirs.
    pub(crate) fn owner_mask(&self) -> u64 {
        match self.cast {
            Cast::Items | Cast::Groups(_) => self.group_mask() | self.member.mask(),
            Cast::Batches | Cast::Threads(_) => self.group_mask(),
        }
    }

    /// The ids of the work-item, or the indices of the iteration, that made a stamp.
    pub(crate) fn work_item(&self, stamp: u64, source: Source, sizes: &[i64]) -> Vec<i64> {
        let member = self.member.of(stamp);
        match (self.cast, source) {
            (Cast::Groups(group), _) => {
                let counts = Vec::from_iter(sizes.iter().zip(group).map(|(size, members)| size / members));
                let (outer, inner) = (unravel(self.group.of(stamp), &counts), unravel(member, &group));
                (0..sizes.len()).map(|axis| outer[axis] * group[axis] + inner[axis]).collect()
            }
            (_, Source::Loop { is_batched, .. }) if is_batched || sizes.len() == 1 => {
                let unused = u64::BITS - self.member.bits;
                vec![((member << unused) as i64) >> unused]
            }
            _ => unravel(member, sizes),
        }
    }
}

/// The bits that tell this many things apart.
fn bits_for(count: u64) -> u32 {
    u64::BITS - count.saturating_sub(1).leading_zeros()
}

fn unravel(mut number: u64, sizes: &[i64]) -> Vec<i64> {
    let mut indices = vec![0; sizes.len()];
    for (index, &size) in indices.iter_mut().zip(sizes).rev() {
        (number, *index) = (number / size as u64, (number % size as u64) as i64);
    }
    indices
}
