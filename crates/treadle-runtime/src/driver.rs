//! The calls that a vendor's library provides for one device. They are thin: pooling, lifetimes, wait
//! lists and faults are written once, above them.
//!
//! Any thread may make any call, and no call changes which of the vendor's devices other libraries find
//! current in it. A call that fails has made nothing and keeps nothing.
#![expect(unsafe_code, reason = "the vendors' handles and addresses are raw")]

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use treadle_ir::Kernel;

use crate::{Error, Handle, Identity, Limits, Program};

/// The vendor's own handle: a `CUstream`, a `cl_mem`, a `hipEvent_t`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Native(pub u64);

#[derive(Clone, Debug)]
pub struct Properties {
    pub name: String,
    pub vendor: String,
    /// `sm_90`, `gfx942`, `OpenCL 3.0`, `avx2`.
    pub architecture: String,
    pub driver_version: String,
    pub is_gpu: bool,
    pub compute_units: u32,
    pub memory_bytes: u64,
    pub largest_allocation: u64,
    /// Work-items that run in step: a warp, a wave or a sub-group. 1 if that is not known.
    pub wave_size: u32,
    pub has_float64: bool,
    /// Whether it can allocate [`MemoryKind::Shared`].
    pub has_shared_memory: bool,
    pub limits: Limits,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemoryKind {
    /// The device's own.
    Device,
    /// The host's, locked in place for quick copies. Kernels can use it too.
    Pinned,
    /// Moves to whichever side touches it.
    Shared,
}

/// One allocation, aligned to at least 64 bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Memory {
    pub identity: Identity,
    pub kind: MemoryKind,
    /// What identifies it to the vendor: a `cl_mem`, or else the address.
    pub native: Native,
    /// Where kernels find its first byte. Zero on a device whose kernels take `native` and an offset.
    pub address: u64,
    /// Where the host finds its first byte, if the host may touch it.
    pub host_address: Option<usize>,
}

/// One end of a copy.
#[derive(Clone, Copy)]
pub enum Place {
    /// Any memory of the process.
    Host(usize),
    /// A byte offset into an allocation.
    Device(Memory, u64),
}

impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Host(_) => f.write_str("host"),
            Self::Device(memory, offset) => write!(f, "{memory}+{offset}"),
        }
    }
}

/// `rows` runs of `row_bytes` bytes. On each side a run starts a pitch, at least `row_bytes`, after the last.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    pub to: Place,
    pub from: Place,
    pub row_bytes: u64,
    pub rows: u64,
    pub to_pitch: u64,
    pub from_pitch: u64,
}

impl Transfer {
    pub(crate) fn run(to: Place, from: Place, bytes: u64) -> Self {
        Self { to, from, row_bytes: bytes, rows: 1, to_pitch: bytes, from_pitch: bytes }
    }
}

/// # Safety
/// The unsafe calls need handles that this device made, or adopted, and has not released. Memory that a
/// queued call names must hold the bytes named, and stay valid until the queue has passed the call.
#[expect(clippy::missing_safety_doc, reason = "the trait says it once")]
pub trait Driver: Sync {
    fn properties(&self) -> &Properties;

    /// The vendor's device and context: a `CUdevice` and its primary context, a `cl_device_id` and a `cl_context`.
    fn native(&self) -> Result<(Native, Native), Error>;

    /// The bytes that are not allocated, or `None` if the vendor does not say.
    fn free_bytes(&self) -> Result<Option<u64>, Error>;

    /// `bytes` is not zero. A lack of memory is [`Error::OutOfMemory`].
    fn allocate(&self, kind: MemoryKind, bytes: u64) -> Result<Memory, Error>;
    unsafe fn free(&self, memory: Memory) -> Result<(), Error>;

    /// Describes another library's allocation, or an address inside one. It is an error if this device
    /// cannot use it. The result is not for `free`.
    unsafe fn adopt_memory(&self, native: Native) -> Result<Memory, Error>;

    /// The queue that other libraries use unless told otherwise, if the vendor has one. It is never released.
    fn default_queue(&self) -> Option<Native>;

    /// A queue runs its calls in order. It also keeps in order with the vendor's default queue.
    fn create_queue(&self) -> Result<Native, Error>;
    /// A queue that does not wait for the vendor's default one.
    fn create_independent_queue(&self) -> Result<Native, Error> {
        self.create_queue()
    }
    unsafe fn release_queue(&self, queue: Handle) -> Result<(), Error>;
    /// Blocks until the queue is empty.
    unsafe fn finish(&self, queue: Handle) -> Result<(), Error>;

    /// The two ends do not overlap, are not empty and are not both [`Place::Host`].
    unsafe fn copy(&self, queue: Handle, transfer: Transfer) -> Result<(), Error>;

    /// Repeats `pattern`, of 1, 2 or 4 bytes, `count` times from `offset`, a multiple of its length.
    unsafe fn fill(
        &self,
        queue: Handle,
        memory: Memory,
        offset: u64,
        pattern: &[u8],
        count: u64,
    ) -> Result<(), Error>;

    /// An event that happens, with a timestamp, when all that is now in the queue has ended. It needs no
    /// further call to get there.
    unsafe fn record(&self, queue: Handle) -> Result<Native, Error>;
    unsafe fn release_event(&self, event: Handle) -> Result<(), Error>;
    /// Holds back the queue's later calls until the event has happened.
    unsafe fn queue_after(&self, queue: Handle, event: Handle) -> Result<(), Error>;
    unsafe fn has_happened(&self, event: Handle) -> Result<bool, Error>;
    /// Blocks until the event has happened.
    unsafe fn wait(&self, event: Handle) -> Result<(), Error>;
    /// Both have happened. It is zero if `end` did first.
    unsafe fn elapsed(&self, start: Handle, end: Handle) -> Result<Duration, Error>;

    /// Accepts a kernel. Machine code may wait for a launch, and then be fitted to it.
    fn build(&'static self, kernel: Arc<Kernel>) -> Result<Box<dyn Program>, Error>;
}
