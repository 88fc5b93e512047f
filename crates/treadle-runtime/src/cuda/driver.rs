//! Memory, streams and events.

use std::sync::Arc;
use std::time::Duration;

use treadle_ir::Kernel;

use super::constants;
use super::device::Device;
use super::table::{Address, Constant};
use crate::{
    Driver, Error, Handle, Identity, Memory, MemoryKind, Native, Program, Properties, Transfer, gpu,
};

// SAFETY, for every call here: pointers are to locals, and the trait's callers vouch for the handles.
#[expect(clippy::undocumented_unsafe_blocks, reason = "one reason, above, serves them all")]
impl Driver for Device {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn native(&self) -> Result<(Native, Native), Error> {
        Ok((Native(self.handle as u64), Native(self.context()?)))
    }

    fn free_bytes(&self) -> Result<Option<u64>, Error> {
        let (mut free, mut total) = (0, 0);
        self.enter(|api| unsafe { call!(api, free_bytes(&mut free, &mut total)) })?;
        Ok(Some(free))
    }

    fn allocate(&self, kind: MemoryKind, bytes: u64) -> Result<Memory, Error> {
        let mut address = 0;
        let (pinned, managed) =
            (self.number(constants::PORTABLE_AND_MAPPED), self.number(constants::FOR_ANY_STREAM));
        let allocated = self.enter(|api| unsafe {
            match kind {
                MemoryKind::Device => call!(api, allocate(&mut address, bytes)),
                MemoryKind::Pinned => call!(api, allocate_pinned(&mut address, bytes, pinned)),
                MemoryKind::Shared => call!(api, allocate_managed(&mut address, bytes, managed)),
            }
        });
        match allocated {
            Err(error) if self.api.is(&error, constants::OUT_OF_MEMORY) => Err(Error::OutOfMemory { bytes }),
            other => other.map(|()| memory_at(kind, address)),
        }
    }

    unsafe fn free(&self, memory: Memory) -> Result<(), Error> {
        self.enter(|api| unsafe {
            match memory.kind {
                MemoryKind::Pinned => call!(api, free_pinned(memory.native.0)),
                MemoryKind::Device | MemoryKind::Shared => call!(api, free(memory.native.0)),
            }
        })
    }

    unsafe fn adopt_memory(&self, Native(address): Native) -> Result<Memory, Error> {
        // This needs no context, so a device that refuses the address makes none.
        let asked = [constants::POINTER_TYPE, constants::POINTER_IS_MANAGED, constants::POINTER_ORDINAL];
        let [memory_type, is_managed, owner] = self.pointer_attributes(address, asked)?;
        let is = |which| memory_type == self.number(which) as u64;
        let refuse = |why: &str| Err(Error::Unavailable(format!("the address {address:#x} {why}")));
        if is_managed != 0 {
            Ok(memory_at(MemoryKind::Shared, address))
        } else if is(constants::HOST_MEMORY) {
            // Kernels may find memory that was pinned after it was allocated at another address.
            match self.enter(|_| self.pointer_attributes(address, [constants::POINTER_ADDRESS]))? {
                [0] => refuse("is in host memory that this device cannot reach"),
                [mapped] => Ok(Memory { address: mapped, ..memory_at(MemoryKind::Pinned, address) }),
            }
        } else if !is(constants::DEVICE_MEMORY) {
            refuse(&format!("is not in memory that {}'s driver knows", self.properties.vendor))
        } else if owner != self.ordinal as u64 {
            refuse(&format!("belongs to device {owner}, not to device {}", self.ordinal))
        } else {
            Ok(memory_at(MemoryKind::Device, address))
        }
    }

    /// The legacy default stream, since the tables name no per-thread function.
    fn default_queue(&self) -> Option<Native> {
        Some(Native(0))
    }

    /// Like Numba's streams, it waits for the default stream, and that waits for it.
    fn create_queue(&self) -> Result<Native, Error> {
        self.create_stream(constants::BLOCKING_STREAM)
    }

    fn create_independent_queue(&self) -> Result<Native, Error> {
        self.create_stream(constants::INDEPENDENT_STREAM)
    }

    unsafe fn release_queue(&self, queue: Handle) -> Result<(), Error> {
        self.enter(|api| unsafe { call!(api, destroy_stream(queue.native.0)) })
    }

    unsafe fn finish(&self, queue: Handle) -> Result<(), Error> {
        self.enter(|api| unsafe { call!(api, finish(queue.native.0)) })
    }

    unsafe fn copy(&self, queue: Handle, transfer: Transfer) -> Result<(), Error> {
        self.enter(|_| unsafe { self.queue_copy(queue.native.0, transfer) })
    }

    unsafe fn fill(
        &self,
        queue: Handle,
        memory: Memory,
        offset: u64,
        pattern: &[u8],
        count: u64,
    ) -> Result<(), Error> {
        let (start, stream) = (memory.address + offset, queue.native.0);
        self.enter(|api| unsafe {
            match *pattern {
                [a] => call!(api, fill_8(start, a, count, stream)),
                [a, b] => call!(api, fill_16(start, u16::from_ne_bytes([a, b]), count, stream)),
                [a, b, c, d] => call!(api, fill_32(start, u32::from_ne_bytes([a, b, c, d]), count, stream)),
                _ => Err(Error::Internal(format!("a fill has a pattern of {} bytes", pattern.len()))),
            }
        })
    }

    unsafe fn record(&self, queue: Handle) -> Result<Native, Error> {
        let mut event = 0;
        self.enter(|api| unsafe {
            call!(api, create_event(&mut event, self.number(constants::TIMED_EVENT)))?;
            call!(api, record(event, queue.native.0)).inspect_err(|_| drop(call!(api, destroy_event(event))))
        })?;
        Ok(Native(event))
    }

    unsafe fn release_event(&self, event: Handle) -> Result<(), Error> {
        self.enter(|api| unsafe { call!(api, destroy_event(event.native.0)) })
    }

    unsafe fn queue_after(&self, queue: Handle, event: Handle) -> Result<(), Error> {
        self.enter(|api| unsafe { call!(api, queue_after(queue.native.0, event.native.0, 0)) })
    }

    unsafe fn has_happened(&self, event: Handle) -> Result<bool, Error> {
        match self.enter(|api| unsafe { call!(api, query(event.native.0)) }) {
            Err(error) if self.api.is(&error, constants::NOT_READY) => Ok(false),
            other => other.map(|()| true),
        }
    }

    unsafe fn wait(&self, event: Handle) -> Result<(), Error> {
        self.enter(|api| unsafe { call!(api, wait(event.native.0)) })
    }

    unsafe fn elapsed(&self, start: Handle, end: Handle) -> Result<Duration, Error> {
        let mut milliseconds = 0.0;
        self.enter(|api| unsafe { call!(api, elapsed(&mut milliseconds, start.native.0, end.native.0)) })?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }

    fn build(&'static self, kernel: Arc<Kernel>) -> Result<Box<dyn Program>, Error> {
        gpu::build(self, kernel)
    }
}

impl Device {
    fn create_stream(&self, flags: Constant) -> Result<Native, Error> {
        let mut stream = 0;
        // SAFETY: the pointer is to a local.
        self.enter(|api| unsafe { call!(api, create_stream(&mut stream, self.number(flags))) })?;
        Ok(Native(stream))
    }

    /// Each is zero if the vendor does not know the address.
    fn pointer_attributes<const N: usize>(
        &self,
        address: Address,
        which: [Constant; N],
    ) -> Result<[u64; N], Error> {
        let which = which.map(|constant| self.number(constant));
        let mut values = [0; N];
        let places = values.each_mut().map(std::ptr::from_mut);
        // SAFETY: each value takes at most 8 bytes. A shorter one fills the low bytes of its place.
        unsafe { call!(self.api, pointer_attributes(N as u32, which.as_ptr(), places.as_ptr(), address)) }?;
        Ok(values)
    }
}

fn memory_at(kind: MemoryKind, address: Address) -> Memory {
    let host_address = (kind != MemoryKind::Device).then_some(address as usize);
    Memory { identity: Identity::buffer(), kind, native: Native(address), address, host_address }
}
