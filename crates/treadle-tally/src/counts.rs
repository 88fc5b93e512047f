//! What is counted.

use std::ops::{AddAssign, Index, IndexMut};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Count {
    Flops,
    /// The part of `Flops` that is in float32.
    SingleFlops,
    BytesRead,
    BytesWritten,
    LocalBytesRead,
    LocalBytesWritten,
    Atomics,
    Launches,
    Calls,
    WorkItems,
    /// How often work-items have run a line.
    ActiveLanes,
    /// For each warp, its size times how often its busiest work-item has.
    Lanes,
}

impl Count {
    pub const ALL: [Self; 12] = [
        Self::Flops,
        Self::SingleFlops,
        Self::BytesRead,
        Self::BytesWritten,
        Self::LocalBytesRead,
        Self::LocalBytesWritten,
        Self::Atomics,
        Self::Launches,
        Self::Calls,
        Self::WorkItems,
        Self::ActiveLanes,
        Self::Lanes,
    ];

    pub fn name(self) -> &'static str {
        self.words().0
    }

    pub fn description(self) -> &'static str {
        self.words().1
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Flops => ("flops", "Floating-point operations, as the source has them"),
            Self::SingleFlops => ("float32_flops", "The flops that are in float32"),
            Self::BytesRead => ("bytes_read", "Bytes read from arrays"),
            Self::BytesWritten => ("bytes_written", "Bytes written to arrays"),
            Self::LocalBytesRead => ("local_bytes_read", "Bytes read from memory that a group shares"),
            Self::LocalBytesWritten => ("local_bytes_written", "Bytes written to memory that a group shares"),
            Self::Atomics => ("atomics", "Atomic operations"),
            Self::Launches => ("launches", "Launches of kernels and of parallel loops"),
            Self::Calls => ("calls", "Calls of compiled functions from outside"),
            Self::WorkItems => ("work_items", "Work-items of kernels, and iterations of parallel loops"),
            Self::ActiveLanes => ("active_lanes", "Lines that work-items have run"),
            Self::Lanes => ("lanes", "Lanes that warps of 32 need to run those lines"),
        }
    }
}

/// A number for each [`Count`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts([u64; Count::ALL.len()]);

impl Counts {
    /// The fraction of lanes that have work. Serial code has no lanes.
    pub fn lane_use(&self) -> Option<f64> {
        (self[Count::Lanes] > 0).then(|| self[Count::ActiveLanes] as f64 / self[Count::Lanes] as f64)
    }
}

impl Index<Count> for Counts {
    type Output = u64;

    fn index(&self, count: Count) -> &u64 {
        &self.0[count as usize]
    }
}

impl IndexMut<Count> for Counts {
    fn index_mut(&mut self, count: Count) -> &mut u64 {
        &mut self.0[count as usize]
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(count, more)| *count = count.wrapping_add(more));
    }
}
