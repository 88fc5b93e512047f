//! The device that source is written for.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    Cuda,
    Hip,
    OpenCl,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub dialect: Dialect,
    /// A CUDA compute capability as 80 or 90; an OpenCL C version as 120, 200 or 300; zero for HIP.
    pub version: u32,
    /// Work-items that run in step and can exchange values: 32 or 64. `None` if that cannot be relied on.
    pub wave_size: Option<u32>,
    /// Whether work-items are loop iterations on a CPU's cores.
    pub is_cpu: bool,
    pub has_float64: bool,
    pub has_fma: bool,
    pub has_atomics_64: bool,
    /// Whether its compiler is right about a whole group that goes around a barrier.
    pub can_skip_barriers: bool,
    /// Work-items in a group, in each dimension, with the fastest first.
    pub largest_group: [u64; 3],
    /// Groups in a launch, in the same order.
    pub largest_grid: [u64; 3],
    /// The bytes that all of a kernel's parameters may take.
    pub parameter_bytes: u64,
}

impl Target {
    /// Whether the hardware itself can do what a warp does.
    pub fn has_warps(&self) -> bool {
        self.dialect != Dialect::OpenCl && self.wave_size.is_some()
    }
}
