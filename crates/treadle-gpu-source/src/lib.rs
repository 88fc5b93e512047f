//! IR to CUDA C, HIP or OpenCL C: one printer and three dialect tables.
//!
//! A kernel is [`prepare`]d once, bound to each shape of group by [`treadle_simd::bind_device_groups`], and
//! then [`translate`]d for each [`Version`]. Passes in `lower` do all that takes thought, so `print` writes a
//! line for an instruction. The text includes no header.

mod flow;
pub mod journal;
mod lower;
mod pointers;
mod prepare;
mod print;
mod strides;
mod target;

pub use prepare::{prepare, written_words};
pub use strides::Strides;
pub use target::{Dialect, Target};
use treadle_ir::{Ambient, Remark, Scalar, Span};
use treadle_opt::Prepared;
use treadle_opt::ranges::{Answers, Interval};
use treadle_simd::Group;

/// The name of every kernel.
pub const ENTRY: &str = "treadle_kernel";
/// Stands for a word that points to the queue's [`journal`].
pub const JOURNAL_WORD: u32 = u32::MAX;
/// Stands for one with the number of the launch's table in its high half, and its own in its low half.
pub const TICKET_WORD: u32 = u32::MAX - 1;

/// What is true of every launch that the source will serve.
#[derive(Clone, Copy)]
pub struct Version<'a> {
    pub target: &'a Target,
    /// Its `Id` counts groups.
    pub kernel: &'a Prepared,
    pub group: Group,
    /// The dimension that each of the device's axes counts, with the fastest first.
    pub axes: [usize; 3],
    pub inputs: &'a dyn Fn(Ambient, Scalar) -> Interval,
    /// For each word, a power of two that divides it.
    pub alignments: &'a [u8],
    /// Whether every byte offset into an array is within 2^30 of zero.
    pub has_small_offsets: bool,
    /// Whether no array that is written overlaps another.
    pub are_arrays_apart: bool,
    /// Whether a launch may be made of several, each with its own first group.
    pub is_split: bool,
    /// In OpenCL, whether `group` has one work-item, and the device's own groups may be any.
    pub takes_any_group: bool,
}

impl Version<'_> {
    fn input(&self, ambient: Ambient, scalar: Scalar) -> Interval {
        match ambient {
            Ambient::Word(TICKET_WORD) => Interval::of(scalar),
            _ => (self.inputs)(ambient, scalar),
        }
    }
}

/// A parameter of the kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// A word, as this type, which holds it. In OpenCL an array is two parameters: a buffer and a byte offset.
    Word(u32, Scalar),
    /// A word that is a float64, rounded to float32.
    Single(u32),
    /// The number of work-items in a dimension.
    Size(u8, Scalar),
    /// The number (`I64`) of the first group in a dimension.
    FirstGroup(u8),
}

impl Input {
    pub fn scalar(self) -> Scalar {
        match self {
            Self::Word(_, scalar) | Self::Size(_, scalar) => scalar,
            Self::Single(_) => Scalar::F32,
            Self::FirstGroup(_) => Scalar::I64,
        }
    }

    /// The most that it takes among the parameters, with padding.
    pub fn bytes(self, dialect: Dialect) -> u64 {
        if (self.scalar(), dialect) == (Scalar::Ptr, Dialect::OpenCl) { 16 } else { 8 }
    }
}

pub struct Source {
    pub text: String,
    pub inputs: Vec<Input>,
    /// What the journal's records refer to.
    pub sites: Vec<journal::Site>,
    /// Outside OpenCL, a launch must provide them.
    pub local_bytes: u64,
    /// If there is one, all groups must be resident at once.
    pub grid_barrier: Option<Span>,
    /// Each surviving check and emulated atomic.
    pub remarks: Vec<Remark>,
    /// Lines about the whole kernel.
    pub summary: Vec<String>,
}

/// The kernel uses something, at this place, that the target lacks.
#[derive(Debug)]
pub struct Refusal {
    pub what: String,
    pub span: Span,
}

/// `answers` are from a tape of the kernel's entry.
pub fn translate(version: &Version<'_>, answers: Answers) -> Result<Source, Refusal> {
    let lowered = lower::lower(version, answers)?;
    let print::Printed { text, inputs, local_bytes } = print::print(&lowered, version);
    let lower::Lowered { sites, grid_barrier, remarks, summary, .. } = lowered;
    Ok(Source { text, inputs, sites, local_bytes, grid_barrier, remarks, summary })
}
