//! Devices, programs and launches, behind one adapter trait.

mod adapter;
mod compilation;
mod components;
mod cpu;
pub mod cuda;
mod driver;
mod error;
mod fitting;
pub mod gpu;
mod handles;
mod headroom;
mod identity;
pub mod layers;
mod message;
mod opencl;
mod registry;
pub mod tally;
pub mod trace;

pub use adapter::{Adapter, Caller, Explanation, Launch, Limits, Program, Stream};
pub use compilation::{stop_compilers, with_room_to_compile};
pub use components::install_counters;
pub use cpu::{Block, Heap, Routine, set_thread_count, thread_count, thread_id};
pub use driver::{Driver, Memory, MemoryKind, Native, Place, Properties, Transfer};
pub use error::{Deferred, Error, Fault};
pub use handles::{
    Buffer, BuiltKernel, Device, Event, Keep, Mirrors, Queue, Shape, Storage, View, Work, shapes,
};
pub use headroom::has_headroom;
pub use identity::{Handle, Identity};
pub use registry::Backend;
pub use treadle_sanitize::{Access, Finding};
