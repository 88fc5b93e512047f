//! IR to CUDA C, HIP or OpenCL C: one printer and three dialect tables.

pub mod journal;
mod target;

pub use target::{Dialect, Target};
