//! Kernels on every device that takes them as C source: CUDA, HIP and OpenCL.

mod vendor;

pub use vendor::{Call, Compiler, Gpu, Loaded, Parameter};
