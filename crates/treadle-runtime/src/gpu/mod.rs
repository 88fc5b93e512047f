//! Kernels on every device that takes them as C source: CUDA, HIP and OpenCL.

mod journal;
mod vendor;

use std::sync::Arc;

pub use journal::{Drained, Journal};
use treadle_ir::Kernel;
pub use vendor::{Call, Compiler, Gpu, Loaded, Parameter};

use crate::{Error, Program};

/// What a GPU's [`crate::Driver::build`] does.
pub fn build(device: &'static dyn Gpu, kernel: Arc<Kernel>) -> Result<Box<dyn Program>, Error> {
    device.compiler()?;
    Err(Error::Internal(format!("no source is printed yet for kernels of rank {}", kernel.rank)))
}
