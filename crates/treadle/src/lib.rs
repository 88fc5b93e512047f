//! Treadle from Rust: kernels written in numeric Python run on every SIMD lane, core and GPU, with no Python
//! in the process.
//!
//! ```
//! let source = "
//! import treadle
//!
//! @treadle.kernel
//! def scale(item, out, x, factor):
//!     i = item.get_id(0)
//!     out[i] = factor * x[i]
//! ";
//! let scale = treadle::Program::new("scale.py", source)?.kernel("scale")?;
//! let (x, mut out) = ([1.0f32, 2.0, 3.0], [0.0f32; 3]);
//! scale.launch(x.len(), (&mut out, &x, 2.0f32))?;
//! assert_eq!(out, [2.0, 4.0, 6.0]);
//! # Ok::<(), treadle::Error>(())
//! ```
//!
//! A [`Program`] gives [`Kernel`]s and [`Function`]s. Their [`Argument`]s are numbers, slices, [`View`]s of
//! slices, and [`Array`]s on a [`Device`]. There are also the [`algorithms`] and the [`counters`].
//!
//! # Safety
//!
//! Compiled code writes only to what it is lent by `&mut`, checks every index, and is done with the host's
//! memory when a call returns. What it can write is made of [`Element`]s, for which any bits are a value.
//! Work-items that race with each other give unspecified numbers, and `TREADLE_LAYERS=sanitize` finds them.
#![warn(missing_docs)]

pub mod algorithms;
mod arguments;
mod array;
pub mod counters;
mod device;
mod elements;
mod error;
mod function;
mod kernel;
mod numbers;
mod output;
mod process;
mod program;
mod space;
mod view;

pub use arguments::{Argument, Arguments, Lend, Local};
pub use array::Array;
pub use device::{Device, Event, Queue, set_thread_count, thread_count};
pub use error::{Error, ErrorKind, Result};
pub use function::Function;
pub use kernel::Kernel;
pub use num_complex::Complex;
pub use numbers::{Element, Number};
pub use output::Output;
pub use program::Program;
pub use space::Space;
pub use treadle_jit::Report;
pub use treadle_runtime::{Limits, Properties};
pub use view::{Slice, View};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust-and-c.md")]
struct Manual;

/// Numbers and arrays whose types are known only at run time, for bindings to other languages.
pub mod untyped {
    pub use crate::arguments::{Flat, Parts};
    pub use crate::elements::{Elements, Writable};
    pub use crate::error::catch_panic;
    pub use crate::numbers::{DType, Scalar};
    pub use crate::output::Outcome;
}
