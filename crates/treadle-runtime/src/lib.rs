//! Devices, programs and launches, behind one adapter trait.

mod adapter;
mod cpu;
mod driver;
mod error;
pub mod gpu;
mod message;

pub use adapter::{Adapter, Caller, Device, Explanation, Launch, Limits, Program};
pub use cpu::{Block, Heap, Routine, set_thread_count, thread_count, thread_id};
pub use driver::{Driver, Memory, MemoryKind, Native, Place, Properties, Transfer};
pub use error::{Error, Fault};

/// The device that runs a launch if nothing chooses another.
pub fn default_device() -> Result<&'static dyn Device, Error> {
    Ok(cpu::Cpu.devices()?[0])
}
