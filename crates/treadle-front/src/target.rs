//! The tree of targets that overloads are registered for.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Generic,
    Cpu,
    Gpu,
    Cuda,
    Hip,
    OpenCl,
}

impl Target {
    pub const ALL: [Self; 6] = [Self::Generic, Self::Cpu, Self::Gpu, Self::Cuda, Self::Hip, Self::OpenCl];

    pub fn name(self) -> &'static str {
        match self {
            Self::Generic => "generic",
            Self::Cpu => "cpu",
            Self::Gpu => "gpu",
            Self::Cuda => "cuda",
            Self::Hip => "hip",
            Self::OpenCl => "opencl",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|target| target.name() == name)
    }

    /// This target and those above it, nearest first.
    pub fn lineage(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |target| match target {
            Self::Generic => None,
            Self::Cpu | Self::Gpu => Some(Self::Generic),
            Self::Cuda | Self::Hip | Self::OpenCl => Some(Self::Gpu),
        })
    }
}
