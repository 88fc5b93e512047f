//! Kernels on every device that takes them as C source: CUDA, HIP and OpenCL.
//!
//! As on the CPU, a program compiles nothing until it is launched, and then fits a *version* to the facts of
//! the launch. Here those must hold for all of it, and versions are fewer, since each takes longer to make.

mod call;
mod journal;
mod plan;
mod program;
mod shape;
mod vendor;
mod version;

use std::ffi::CString;
use std::sync::Arc;

pub(crate) use journal::read_words;
pub use journal::{Drained, Journal};
use treadle_gpu_source::{Refusal, Target};
use treadle_ir::Kernel;
pub use vendor::{Call, Compiler, Gpu, Loaded, Parameter};

use crate::{Error, Program};

/// What a GPU's [`crate::Driver::build`] does.
pub fn build(device: &'static dyn Gpu, kernel: Arc<Kernel>) -> Result<Box<dyn Program>, Error> {
    let target = lessened(device.compiler()?.target().clone())?;
    Ok(Box::new(program::GpuProgram::new(device, target, kernel)?))
}

/// Takes away what `TREADLE_DEVICE_LACKS` lists, so that a kernel can be tried as a lesser device would run it.
fn lessened(mut target: Target) -> Result<Target, Error> {
    let features = ["float64", "atomics64", "warps", "simd", "large-grids"];
    let [float64, atomics64, warps, simd, large_grids] =
        treadle_environment::listed("TREADLE_DEVICE_LACKS", features)?;
    target.has_float64 &= !float64;
    target.has_atomics_64 &= !atomics64;
    target.wave_size.take_if(|_| warps);
    target.is_cpu &= !simd;
    if large_grids {
        target.largest_grid = [3, 2, 2];
    }
    Ok(target)
}

pub(crate) fn c_string(text: &str) -> Result<CString, Error> {
    CString::new(text).map_err(|error| Error::Internal(error.to_string()))
}

fn within_limit(count: u64, limit: u64, what: &str) -> Result<(), Error> {
    if count > limit {
        return Err(Error::Limit(format!(
            "the launch needs {count} {what}, and the device's limit is {limit}"
        )));
    }
    Ok(())
}

fn unsupported(Refusal { what, span }: Refusal) -> Error {
    Error::Unsupported { what, span }
}
