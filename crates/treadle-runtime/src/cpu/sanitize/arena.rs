//! The memory of shadows. Each launch's stamps are greater than the last one's, so a small launch on large arrays
//! has nothing to clear.

use std::sync::Mutex;

use treadle_ir::Contents;
use treadle_sanitize::GENERATIONS;

use crate::{Block, Error, Heap};

/// No lock on it is waited for, since one may have been held at a `fork`.
static KEPT: Mutex<Option<Arena>> = Mutex::new(None);

pub(super) struct Arena {
    block: Block,
    bytes: u64,
    pub(super) generation: u64,
    is_shared: bool,
}

impl Arena {
    /// One that `is_shared` may have served other launches, and may go on to.
    pub(super) fn take(bytes: u64, is_shared: bool) -> Result<Self, Error> {
        let kept = KEPT.try_lock().ok().filter(|_| is_shared).and_then(|mut kept| kept.take());
        if let Some(kept) = kept.filter(|kept| kept.bytes >= bytes && kept.generation < GENERATIONS) {
            return Ok(Self { generation: kept.generation + 1, ..kept });
        }
        let mut heap = Heap::default();
        heap.allocate(bytes as usize, Contents::Zeros);
        let refuse = || Error::exhausted(&format!("for the {bytes} bytes that `sanitize` needs"));
        let block = heap.drain().next().ok_or_else(refuse)?;
        Ok(Self { block, bytes, generation: 1, is_shared })
    }

    pub(super) fn start(&self) -> u64 {
        self.block.address() as u64
    }

    pub(super) fn give_back(self) {
        if let (true, Ok(mut kept)) = (self.is_shared, KEPT.try_lock()) {
            *kept = Some(self);
        }
    }
}
