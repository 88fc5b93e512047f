//! Memory of a device.
#![expect(unsafe_code, reason = "the vendors' handles and addresses are raw")]

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::pool::Block;
use super::{Device, Keep};
use crate::layers::Call;
use crate::{Caller, Error, Identity, Memory, MemoryKind, Native};

/// Its memory lasts until the last handle is dropped and the last call that uses it has ended.
#[derive(Clone)]
pub struct Buffer(Arc<State>);

struct State {
    device: Device,
    memory: Memory,
    bytes: u64,
    source: Source,
}

enum Source {
    Pool { block: Block, is_exported: AtomicBool },
    Foreign { _owner: Option<Keep> },
}

impl Buffer {
    /// Its contents are unspecified. If the device is full, this waits for it, empties the pool and retries.
    pub fn allocate(
        device: Device,
        kind: MemoryKind,
        bytes: u64,
        caller: &dyn Caller,
    ) -> Result<Self, Error> {
        let block =
            device.call(Call::Allocate { kind, bytes }, |_| device.take_block(kind, bytes, caller))?;
        let source = Source::Pool { block, is_exported: AtomicBool::new(false) };
        Ok(Self(Arc::new(State { device, memory: block.memory, bytes, source })))
    }

    /// Another library's memory. That of the process is the CPU's, and its `native` is its address.
    ///
    /// # Safety
    /// If the device accepts `native`, that many bytes from there must stay valid while `owner` lives, or
    /// with no owner while the buffer does. They must be writable if anything writes to the buffer.
    pub unsafe fn adopt(
        device: Device,
        native: Native,
        bytes: u64,
        owner: Option<Keep>,
    ) -> Result<Self, Error> {
        // SAFETY: passed on to our caller.
        let memory = device
            .call(Call::AdoptBuffer { native, bytes }, |driver| unsafe { driver.adopt_memory(native) })?;
        Ok(Self(Arc::new(State { device, memory, bytes, source: Source::Foreign { _owner: owner } })))
    }

    #[inline]
    pub fn device(&self) -> Device {
        self.0.device
    }

    pub fn identity(&self) -> Identity {
        self.0.memory.identity
    }

    pub fn bytes(&self) -> u64 {
        self.0.bytes
    }

    /// For the host and for our own calls. Valid while the handle lives.
    #[inline]
    pub fn memory(&self) -> Memory {
        self.0.memory
    }

    /// The same for another library, whose queues may still be using it when the last handle is dropped.
    pub fn export(&self) -> Memory {
        if let Source::Pool { is_exported, .. } = &self.0.source {
            is_exported.store(true, Relaxed);
        }
        self.memory()
    }

    pub(super) fn keep(&self) -> Keep {
        self.0.clone()
    }
}

impl PartialEq for Buffer {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Buffer {}

impl Drop for State {
    fn drop(&mut self) {
        if let Source::Pool { block, is_exported } = &mut self.source {
            // SAFETY: each of our calls keeps its buffers until it has ended.
            unsafe { self.device.give_block(*block, !*is_exported.get_mut()) };
        } else {
            self.device.release_handle(self.memory.identity, |_| Ok(()));
        }
    }
}
