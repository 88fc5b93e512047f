//! The instruction sets that code can be made for.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isa {
    Sse2,
    Avx2,
    Avx512,
    Neon,
}

impl Isa {
    /// Those of one architecture go from the least to the best.
    pub const ALL: [Self; 4] = [Self::Sse2, Self::Avx2, Self::Avx512, Self::Neon];

    /// The best that this machine runs.
    pub fn native() -> Self {
        Self::ALL.into_iter().rfind(|isa| isa.runs_here()).unwrap_or(Self::Sse2)
    }

    /// Whether LLVM, as it is linked here, can make code for it.
    pub(crate) fn is_of_this_architecture(self) -> bool {
        (self == Self::Neon) == cfg!(target_arch = "aarch64")
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Sse2 => "sse2",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
            Self::Neon => "neon",
        }
    }

    #[cfg(target_arch = "x86_64")]
    pub(crate) fn runs_here(self) -> bool {
        macro_rules! has {
            ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
        }
        match self {
            Self::Sse2 => true,
            Self::Avx2 => has!("avx2" "fma" "bmi1" "bmi2" "f16c" "lzcnt" "movbe"),
            Self::Avx512 => {
                Self::Avx2.runs_here() && has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl")
            }
            Self::Neon => false,
        }
    }

    #[cfg(not(target_arch = "x86_64"))]
    pub(crate) fn runs_here(self) -> bool {
        self == Self::Neon
    }

    pub fn has_fma(self) -> bool {
        self != Self::Sse2
    }

    pub fn register_bytes(self) -> u32 {
        match self {
            Self::Sse2 | Self::Neon => 16,
            Self::Avx2 => 32,
            Self::Avx512 => 64,
        }
    }

    /// LLVM's name for the plainest processor that has it.
    pub(crate) fn baseline_cpu(self) -> &'static std::ffi::CStr {
        match self {
            Self::Sse2 => c"x86-64",
            Self::Avx2 => c"x86-64-v3",
            Self::Avx512 => c"x86-64-v4",
            Self::Neon => c"generic",
        }
    }
}
