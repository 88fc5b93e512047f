//! Finds data races, and reads of local memory that nothing has written.
//!
//! Memory that a launch writes gets a *shadow*: for each element, the *stamps* of its last write and of two
//! of its reads. A stamp says who made an access, at which line, and between which barriers. The kernel is
//! instrumented with plain IR that tests and replaces stamps, so it is vectorised like any other. Only an
//! access that no barrier orders is told to the [`Judge`], who knows what atomics and fences have ordered.
//!
//! 1. A [`Subject`] is a kernel, with what it does to each of its arrays.
//! 2. A launch's arrays give a [`Shadow`], and the [`Scheme`] that says how to reach it.
//! 3. [`Subject::instrument`] gives the kernel for a scheme.
//!
//! The instrumented kernel must run on one thread at a time. The lanes of a gang meet in the shadow on
//! purpose, so no pass may assume that work-items leave each other's elements alone.

mod finding;
mod instrument;
mod judge;
mod lists;
mod order;
mod phases;
mod shadow;
mod stamp;
mod subject;

pub use finding::{Access, Finding};
pub use instrument::Instrumented;
pub use judge::Judge;
pub use shadow::{Scheme, Shadow};
pub use stamp::GENERATIONS;
pub use subject::Subject;

#[derive(Clone, Copy)]
pub struct Launch<'a> {
    /// The work-items in each dimension, of the launch and of a group if it has groups.
    pub sizes: &'a [i64],
    pub group: &'a [i64],
    pub words: &'a [u64],
    /// The threads that an unchecked launch might use.
    pub threads: usize,
}
