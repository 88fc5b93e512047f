//! Parallel algorithms and lazy sequences, on every device.
//!
//! An algorithm puts sequences, operators and closures of the kernel language (in the front end's
//! `library/algorithms/`) together as [`Term`]s, and gives them to a few primitives. Each primitive has a form
//! for the CPU and one for GPUs, and is compiled for the shape of its terms, so all that they hold is inlined.

mod array;
mod code;
mod compactions;
mod context;
mod elements;
mod eviction;
mod flat;
mod gpu;
mod maps;
mod ordering;
mod primitives;
mod reductions;
mod scans;
mod searches;
mod segments;
mod sequence;
mod sets;
mod sorter;
mod term;

pub use array::{Array, Memory};
pub use code::{Compile, Interpreter, Origin};
pub use compactions::*;
pub use context::Context;
pub(crate) use elements::{INDEX, bytes_of};
pub use eviction::evict;
pub use maps::*;
pub use ordering::*;
pub(crate) use primitives::Fold;
pub use reductions::*;
pub use scans::*;
pub use searches::*;
pub use segments::*;
pub use sequence::{Scalar, Sequence};
pub use sets::*;
pub(crate) use sorter::Order;
pub use term::Term;

pub type Result<T> = std::result::Result<T, treadle_jit::Error>;
