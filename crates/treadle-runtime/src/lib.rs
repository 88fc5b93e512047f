//! Devices, programs and launches, behind one adapter trait.

mod adapter;
mod cpu;
mod driver;
mod error;
pub mod gpu;
mod message;
mod opencl;

pub use adapter::{Adapter, Caller, Explanation, Launch, Limits, Program, Stream};
pub use driver::{Driver, Memory, MemoryKind, Native, Place, Properties, Transfer};
pub use error::{Error, Fault};

/// The device that runs a launch if nothing chooses another.
pub fn default_device() -> Result<&'static dyn Driver, Error> {
    Ok(cpu::Cpu.devices()?[0])
}
