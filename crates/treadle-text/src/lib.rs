//! A file of the kernel language as the front end's host, with no interpreter.
//!
//! Nothing in the text is run. Its top level may hold imports, constants and functions, which mean what they
//! would in Python. Most of its tests are in the `treadle` crate.

mod constants;
mod decorators;
mod host;
mod module;
mod names;

pub use decorators::Kind;
pub use host::TextHost;
pub use module::{Callable, Checks, Function, Module};
