//! The memory that one thread allocates during a call.
//!
//! Code never releases anything. Before it allocates, it names the buffers that it will still use, and
//! whatever else its function has made is freed. What is left goes with the heap, so no error can leak.

mod block;
mod spare;
mod trace;

use treadle_ir::Contents;

pub use self::block::Block;
pub(super) use self::block::ask_for_huge_pages;
use self::spare::Spare;
use self::trace::{Held, Tracer};
use crate::Mirrors;

/// A function may leave this many blocks uncollected, so that few allocations pay for a collection...
const LITTER_BLOCKS: usize = 16;
/// ...if they are no larger than this.
const LITTER_BYTES: usize = 2 << 10;
/// A collection that looks at no more blocks and words than this never waits if it may free a larger block.
const CHEAP_TRACE: usize = 192;

#[derive(Default)]
pub struct Heap {
    /// Set for a routine whose parallel loops run on another device.
    pub mirrors: Option<Box<Mirrors>>,
    /// Oldest first.
    blocks: Vec<Held>,
    /// The blocks after this many are small enough to be litter.
    litter_from: usize,
    spare: Spare,
    tracer: Tracer,
    traced_words: usize,
    /// A collection waits until what has been allocated since the last has doubled its cost, or is large.
    credit: usize,
}

impl Heap {
    /// The address of new memory, unless there is not enough. What is allocated before a call lasts
    /// through it, with all that it then leads to.
    #[inline]
    pub fn allocate(&mut self, bytes: usize, contents: Contents) -> Option<usize> {
        let is_zeroed = contents != Contents::Unspecified;
        self.blocks.try_reserve(1).ok()?;
        let block = self.spare.take(bytes, is_zeroed)?;
        let traced_words = if contents.holds_buffers() { bytes / 8 } else { 0 };
        self.traced_words += traced_words;
        self.credit += 2 * (1 + traced_words) + bytes / 64;
        let address = block.address();
        self.blocks.push(Held { block, traced_words });
        if bytes > LITTER_BYTES {
            self.litter_from = self.blocks.len();
        }
        if let Some(mirrors) = self.mirrors.as_mut().filter(|_| !contents.holds_buffers()) {
            mirrors.add(address as u64, bytes as u64, is_zeroed);
        }
        Some(address)
    }

    /// Whether it has never held anything, and so needs no dropping.
    #[inline]
    pub fn is_unused(&self) -> bool {
        self.blocks.capacity() == 0 && self.mirrors.is_none()
    }

    /// Gives up every block.
    pub fn drain(&mut self) -> impl ExactSizeIterator<Item = Block> {
        (self.traced_words, self.litter_from) = (0, 0);
        self.blocks.drain(..).map(|held| held.block)
    }

    /// Searches for the block at this address, and gives it up. No code may use the heap afterwards.
    pub fn take(&mut self, address: usize) -> Option<Block> {
        let position = self.blocks.iter().rposition(|held| held.block.address() == address)?;
        Some(self.blocks.swap_remove(position).block)
    }

    /// Blocks that are made later come after this many.
    #[inline]
    pub(super) fn mark(&self) -> usize {
        self.blocks.len()
    }

    /// May free the blocks after `mark` that cannot be reached from `kept`, or from those before it. The next
    /// allocation is expected to take at most `wanted` bytes.
    #[inline]
    pub(super) fn collect(&mut self, mark: usize, wanted: usize, kept: &[u64]) {
        let is_littered = self.blocks.len() > mark + LITTER_BLOCKS;
        // Only one large block on top of another adds much to the peak.
        let is_pressed = wanted > LITTER_BYTES && self.litter_from > mark;
        if is_littered || is_pressed {
            self.collect_if_worthwhile(mark, kept, is_littered, is_pressed);
        }
    }

    #[inline(never)]
    fn collect_if_worthwhile(&mut self, mark: usize, kept: &[u64], is_littered: bool, is_pressed: bool) {
        let (old, young) = self.blocks.split_at(mark);
        let old = if self.traced_words > 0 { old } else { &[] };
        let cost = old.len() + young.len() + self.traced_words;
        let is_large_and_unnamed = |Held { block, .. }: &Held| {
            block.bytes > LITTER_BYTES && !kept.contains(&(block.address() as u64))
        };
        let is_worthwhile = is_littered && cost <= self.credit
            || is_pressed && cost <= self.credit.max(CHEAP_TRACE) && young.iter().any(is_large_and_unnamed);
        let Some(mut reached) = is_worthwhile.then(|| self.tracer.trace(old, young, kept)).flatten() else {
            return;
        };
        // The rest is kept, or a callee's collections could always come before its caller's.
        self.credit = self.credit.saturating_sub(cost);
        for Held { block, traced_words } in self.blocks.extract_if(mark.., |_| reached.next() == Some(false))
        {
            self.traced_words -= traced_words;
            self.mirrors.iter_mut().for_each(|mirrors| mirrors.forget(block.address() as u64));
            self.spare.give(block);
        }
        if self.litter_from > mark {
            let last_large = self.blocks[mark..].iter().rposition(|held| held.block.bytes > LITTER_BYTES);
            self.litter_from = last_large.map_or(mark, |position| mark + position + 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_callee_that_collects_does_not_keep_its_caller_from_it() {
        let mut heap = Heap::default();
        let list = heap.allocate(24, Contents::Buffers).unwrap() as u64;
        for _ in 0..1000 {
            heap.collect(0, usize::MAX, &[list]);
            let mark = heap.mark();
            heap.allocate(1 << 20, Contents::Unspecified);
            heap.collect(mark, 1 << 10, &[]);
            heap.allocate(1 << 10, Contents::Unspecified);
        }
        assert!(heap.mark() < 100);
    }
}
