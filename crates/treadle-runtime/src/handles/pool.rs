//! Blocks of memory that nothing uses, kept because a vendor's allocations are slow and may wait.
#![expect(unsafe_code, reason = "the vendors' handles are raw")]

use std::collections::VecDeque;

use super::{Device, blocking, lock};
use crate::layers::{Replies, Reply};
use crate::{Caller, Error, Identity, Memory, MemoryKind};

const SMALLEST_BLOCK: u64 = 512;
/// Sizes are rounded up to one of this many between two powers of two.
const SIZES_PER_DOUBLING: u64 = 8;
const MOST_BLOCKS: usize = 1024;
/// The pool holds at most this fraction of the device's memory.
const MEMORY_FRACTION: u64 = 8;

pub(super) struct Pool {
    /// The one that was given back longest ago is first.
    blocks: VecDeque<Block>,
    bytes: u64,
    /// What has come from the vendor or from other libraries since the host last waited for memory.
    growth: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Block {
    pub(super) memory: Memory,
    kind: MemoryKind,
    bytes: u64,
}

impl Replies for Block {
    fn reply(&self) -> Reply {
        self.memory.reply()
    }
}

impl Pool {
    pub(super) const fn new() -> Self {
        Self { blocks: VecDeque::new(), bytes: 0, growth: 0 }
    }

    fn take(&mut self, kind: MemoryKind, bytes: u64) -> Option<Block> {
        let index = self.blocks.iter().rposition(|block| (block.kind, block.bytes) == (kind, bytes))?;
        self.bytes -= bytes;
        let block = self.blocks.remove(index)?;
        Some(Block { memory: Memory { identity: Identity::buffer(), ..block.memory }, ..block })
    }

    /// Takes the oldest block, if the pool is over a limit.
    fn take_excess(&mut self, limit: u64) -> Option<Block> {
        let is_over = self.bytes > limit || self.blocks.len() > MOST_BLOCKS;
        self.blocks.pop_front_if(|_| is_over).inspect(|block| self.bytes -= block.bytes)
    }
}

impl Device {
    /// The bytes that are kept for later allocations.
    pub fn pooled_bytes(self) -> u64 {
        self.driver().map_or(0, |_| lock(&self.0.pool).bytes)
    }

    /// Waits for the device, and gives the vendor all the memory that nothing uses.
    pub fn release_memory(self, caller: &dyn Caller) -> Result<(), Error> {
        self.driver()?;
        self.wait_for_memory(caller)?;
        self.shrink_pool(0)
    }

    pub(super) fn take_block(
        self,
        kind: MemoryKind,
        bytes: u64,
        caller: &dyn Caller,
    ) -> Result<Block, Error> {
        let driver = self.driver()?;
        let allocate = |bytes| driver.allocate(kind, bytes).map(|memory| Block { memory, kind, bytes });
        // The C library's allocator is the CPU's pool.
        if self.is_host() {
            return allocate(bytes.max(1));
        }
        let largest = self.properties().largest_allocation;
        if bytes > largest {
            return Err(Error::OutOfMemory { bytes });
        }
        let step = ((1 << bytes.max(1).ilog2()) / SIZES_PER_DOUBLING).max(SMALLEST_BLOCK);
        let size = bytes.max(1).next_multiple_of(step).min(largest);
        match self.reuse(kind, size, caller)?.map_or_else(|| allocate(size), Ok) {
            Err(Error::OutOfMemory { .. }) => {
                self.release_memory(caller)?;
                allocate(bytes.max(1))
            }
            outcome => outcome,
        }
    }

    fn reuse(self, kind: MemoryKind, bytes: u64, caller: &dyn Caller) -> Result<Option<Block>, Error> {
        let take = || lock(&self.0.pool).take(kind, bytes);
        if let found @ Some(_) = take() {
            return Ok(found);
        }
        self.seal()?;
        self.retire()?;
        if let found @ Some(_) = take() {
            return Ok(found);
        }
        self.keep_pace(bytes, caller).map(|()| take())
    }

    /// Counts memory that launches are about to keep, and waits for the device now and then. A host that runs
    /// far ahead would otherwise fill it with arrays that it has dropped.
    pub fn keep_pace(self, bytes: u64, caller: &dyn Caller) -> Result<(), Error> {
        self.driver()?;
        let mut pool = lock(&self.0.pool);
        pool.growth = pool.growth.saturating_add(bytes);
        if pool.growth <= self.pool_limit() {
            return Ok(());
        }
        pool.growth = 0;
        drop(pool);
        self.wait_for_memory(caller)
    }

    fn wait_for_memory(self, caller: &dyn Caller) -> Result<(), Error> {
        if self.is_host() || !self.is_busy() {
            return Ok(());
        }
        blocking(caller, || self.default_queue()?.block(caller).and_then(|()| self.retire()))
    }

    /// # Safety
    /// The block must be this device's, and none of our queues may be using it. If another library's may
    /// be, it is not `is_reusable`: a vendor frees memory only once the whole device is done with it.
    pub(super) unsafe fn give_block(self, block: Block, is_reusable: bool) {
        self.release_handle(block.memory.identity, |driver| {
            if self.is_host() || !is_reusable || block.bytes > self.pool_limit() {
                // SAFETY: passed on to our caller.
                return unsafe { driver.free(block.memory) };
            }
            let mut pool = lock(&self.0.pool);
            pool.bytes += block.bytes;
            pool.blocks.push_back(block);
            drop(pool);
            self.shrink_pool(self.pool_limit())
        });
    }

    fn pool_limit(self) -> u64 {
        self.properties().memory_bytes / MEMORY_FRACTION
    }

    fn shrink_pool(self, limit: u64) -> Result<(), Error> {
        let driver = self.driver()?;
        // SAFETY: nothing uses a block of the pool.
        let free = |block: Block| unsafe { driver.free(block.memory) };
        std::iter::from_fn(|| lock(&self.0.pool).take_excess(limit)).try_for_each(free)
    }
}
