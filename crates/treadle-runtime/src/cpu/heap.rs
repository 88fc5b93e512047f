//! The memory that one thread allocates during a call.
//!
//! Code never releases anything. Before it allocates, it names the buffers that it will still use, and
//! whatever else its function has made is freed. What is left goes with the heap, so no error can leak.
#![expect(unsafe_code, reason = "raw memory")]

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::Mutex;

use rustc_hash::FxHashMap;
use treadle_ir::Contents;

use crate::{Mirrors, has_headroom};

const ALIGNMENT: usize = 64;
/// A block up to this size is not worth aligning, nor keeping.
const TINY_BYTES: usize = 256;
/// As NumPy does, blocks of this size ask for huge pages, which spare most page faults.
const HUGE_BYTES: usize = 4 << 20;
/// A freed block up to this size is kept for another allocation, even if the next has no use for it.
const SMALL_BYTES: usize = 16 << 10;
const SPARE_BLOCKS: usize = 16;
/// Looking at this many blocks and words costs about as much as an allocation.
const CHEAP_TRACE: usize = 64;
/// A function may leave this many blocks of this size uncollected, so that few allocations pay for a collection.
const LITTER: (usize, usize) = (12, 2 << 10);
/// What `malloc` adds to a block, or a collection needs for one.
const OVERHEAD_BYTES: usize = 64;
/// A larger block that cannot be had leaves this much for the error.
const MAPPED_BYTES: usize = 128 << 10;

/// Blocks of these sizes are kept between calls, since the system would take their pages back...
const SHELVED: RangeInclusive<usize> = 64 << 10..=SHELF_BYTES;
/// ...up to this total.
const SHELF_BYTES: usize = 64 << 20;

/// The start and the size of each block, oldest first.
type Shelf = VecDeque<(usize, usize)>;
static SHELF: Mutex<Shelf> = Mutex::new(VecDeque::new());

/// An allocation, which is freed when this is dropped.
#[derive(Debug)]
pub struct Block {
    start: *mut libc::c_void,
    bytes: usize,
    /// How many of its first words may be buffers.
    traced_words: usize,
}

// SAFETY: it owns its memory, and gives only the address.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

impl Block {
    fn new(bytes: usize, is_zeroed: bool) -> Option<Self> {
        let padded = if bytes > TINY_BYTES { bytes.checked_add(ALIGNMENT)? } else { bytes.max(1) };
        // SAFETY: any size may be asked for, and the block has that size if there is one.
        unsafe {
            // `calloc` passes over the thread's cache of small blocks.
            let is_fresh = is_zeroed && bytes > TINY_BYTES;
            let start = if is_fresh { libc::calloc(1, padded) } else { libc::malloc(padded) };
            if is_zeroed && !is_fresh && !start.is_null() {
                // Or the optimiser would make a `calloc` of the two.
                std::hint::black_box(start).write_bytes(0, bytes);
            }
            ask_for_huge_pages(start, bytes);
            // Small blocks could take the last of the memory, and leave none for the error.
            let block = (!start.is_null()).then(|| Self { start, bytes, traced_words: 0 });
            block.filter(|_| has_headroom(bytes.min(MAPPED_BYTES) + OVERHEAD_BYTES))
        }
    }

    /// A block of no heap, whose contents are not set.
    pub fn allocate(bytes: usize) -> Option<Self> {
        (bytes > SMALL_BYTES).then(|| Self::shelved(bytes)).flatten().or_else(|| Self::new(bytes, false))
    }

    /// A block from the shelf. If none fits, the shelf makes way for a new one.
    fn shelved(bytes: usize) -> Option<Self> {
        let mut shelf = SHELF.try_lock().ok()?;
        let found = shelf
            .iter()
            .rposition(|&(_, size)| fits(size, bytes))
            .and_then(|position| shelf.remove(position));
        clear_shelf(&mut shelf, if found.is_none() { bytes } else { 0 });
        found.map(|(start, bytes)| Self {
            start: std::ptr::with_exposed_provenance_mut(start),
            bytes,
            traced_words: 0,
        })
    }

    pub fn address(&self) -> usize {
        let start = self.start.expose_provenance();
        if self.bytes > TINY_BYTES { start.next_multiple_of(ALIGNMENT) } else { start }
    }

    fn buffers(&self) -> &[u64] {
        // SAFETY: these words were zeroed when the block was made, and no code runs during a collection.
        unsafe {
            std::slice::from_raw_parts(std::ptr::with_exposed_provenance(self.address()), self.traced_words)
        }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // No lock is waited for, since one may have been held at a `fork`.
        if SHELVED.contains(&self.bytes)
            && let Ok(mut shelf) = SHELF.try_lock()
        {
            shelf.push_back((self.start.expose_provenance(), self.bytes));
            let excess = shelf.iter().map(|&(_, bytes)| bytes).sum::<usize>().saturating_sub(SHELF_BYTES);
            return clear_shelf(&mut shelf, excess);
        }
        // SAFETY: it came from `malloc` or `calloc`.
        unsafe { libc::free(self.start) }
    }
}

/// # Safety
/// `start` must be null, or that of a block with this many bytes.
pub(super) unsafe fn ask_for_huge_pages(start: *mut libc::c_void, bytes: usize) {
    if !start.is_null() && bytes >= HUGE_BYTES {
        // SAFETY: the advice starts at a page inside the block, and changes no contents.
        unsafe {
            let skipped = start.align_offset(libc::sysconf(libc::_SC_PAGESIZE) as usize);
            libc::madvise(start.add(skipped), bytes - skipped, libc::MADV_HUGEPAGE);
        }
    }
}

/// Frees at least this many bytes, oldest first.
fn clear_shelf(shelf: &mut Shelf, mut bytes: usize) {
    while bytes > 0
        && let Some((start, size)) = shelf.pop_front()
    {
        // SAFETY: it came from `malloc` or `calloc`, and only the shelf knew it.
        unsafe { libc::free(std::ptr::with_exposed_provenance_mut(start)) };
        bytes = bytes.saturating_sub(size);
    }
}

/// Whether a block of `size` bytes wastes little as one of `bytes`.
fn fits(size: usize, bytes: usize) -> bool {
    size >= bytes && size - bytes <= bytes / 8 + ALIGNMENT
}

#[derive(Default)]
pub struct Heap {
    /// Set for a routine whose parallel loops run on another device.
    pub mirrors: Option<Box<Mirrors>>,
    /// Oldest first.
    blocks: Vec<Block>,
    spare: Vec<Block>,
    traced_words: usize,
    /// A costly collection waits until what has been allocated since the last has doubled its cost, or is large.
    credit: usize,
}

impl Heap {
    /// The address of new memory, unless there is not enough. What is allocated before a call lasts
    /// through it, with all that it then leads to.
    pub fn allocate(&mut self, bytes: usize, contents: Contents) -> Option<usize> {
        let is_zeroed = contents != Contents::Unspecified;
        let candidates = if bytes > TINY_BYTES { &self.spare[..] } else { &[] };
        let spare = candidates.iter().rposition(|block| fits(block.bytes, bytes));
        let used = spare.map(|position| self.spare.swap_remove(position)).or_else(|| {
            (bytes > SMALL_BYTES).then(|| self.spare.retain(|block| block.bytes <= SMALL_BYTES))?;
            Block::shelved(bytes)
        });
        if let Some(block) = used.as_ref().filter(|_| is_zeroed) {
            // SAFETY: the block has at least this many bytes.
            unsafe { std::ptr::with_exposed_provenance_mut::<u8>(block.address()).write_bytes(0, bytes) };
        }
        let mut block = used.or_else(|| Block::new(bytes, is_zeroed))?;
        self.blocks.try_reserve(1).ok()?;
        block.traced_words = if contents.holds_buffers() { bytes / 8 } else { 0 };
        self.traced_words += block.traced_words;
        self.credit += 2 * (1 + block.traced_words) + bytes / 64;
        let address = block.address();
        self.blocks.push(block);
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
        self.traced_words = 0;
        self.blocks.drain(..)
    }

    /// Blocks that are made later come after this many.
    #[inline]
    pub(super) fn mark(&self) -> usize {
        self.blocks.len()
    }

    /// May free the blocks after `mark` that cannot be reached from `kept`, or from those before it.
    #[inline]
    pub(super) fn collect(&mut self, mark: usize, kept: &[u64]) {
        let (young, (most_blocks, most_bytes)) = (&self.blocks[mark..], LITTER);
        let can_wait = |block: &Block| block.bytes <= most_bytes || kept.contains(&(block.address() as u64));
        if young.len() > most_blocks || !young.iter().all(can_wait) {
            self.collect_now(mark, kept);
        }
    }

    #[inline(never)]
    fn collect_now(&mut self, mark: usize, kept: &[u64]) {
        let (young, cost) = (self.blocks.len() - mark, self.traced_words + self.blocks.len() + CHEAP_TRACE);
        if young <= CHEAP_TRACE
            && self.traced_words <= CHEAP_TRACE
            && (self.traced_words == 0 || mark <= CHEAP_TRACE)
        {
            let reached = self.trace_few(mark, kept);
            if reached.count_ones() as usize != young {
                self.free_unless(mark, |position, _| reached >> position & 1 == 1);
            }
        } else if young > 0 && cost <= self.credit {
            if has_headroom(self.blocks.len() * OVERHEAD_BYTES) {
                let reached = self.trace(mark, kept);
                self.free_unless(mark, |position, _| reached[position]);
            }
            // The rest is kept, or a callee's collections could always come before its caller's.
            self.credit -= cost;
        }
    }

    /// As `trace`, with a bit for each block, and no memory of its own.
    fn trace_few(&self, mark: usize, kept: &[u64]) -> u64 {
        let (old, young) = self.blocks.split_at(mark);
        let among = |words: &[u64]| {
            let is_named = |block: &Block| words.contains(&(block.address() as u64));
            let candidates = if words.is_empty() { &[] } else { young };
            candidates.iter().rfold(0, |bits, block| bits << 1 | u64::from(is_named(block)))
        };
        let (mut reached, mut followed) = (among(kept), 0);
        if self.traced_words > 0 {
            reached = old.iter().fold(reached, |reached, block| reached | among(block.buffers()));
            while reached != followed {
                let position = (reached & !followed).trailing_zeros();
                followed |= 1 << position;
                reached |= among(young[position as usize].buffers());
            }
        }
        reached
    }

    /// Whether each block after `mark` can be reached.
    fn trace(&self, mark: usize, kept: &[u64]) -> Vec<bool> {
        let (old, young) = self.blocks.split_at(mark);
        let addresses = || young.iter().map(|block| block.address() as u64);
        let places: FxHashMap<u64, usize> = addresses().zip(0..).collect();
        // Most words are extents, strides and numbers.
        let span = addresses().min().unwrap_or(0)..=addresses().max().unwrap_or(0);
        let mut reached = vec![false; young.len()];
        let mut pending: Vec<_> = old.iter().map(Block::buffers).chain([kept]).collect();
        while let Some(words) = pending.pop() {
            for word in words.iter().filter(|word| span.contains(word)) {
                if let Some(&position) = places.get(word)
                    && !std::mem::replace(&mut reached[position], true)
                    && young[position].traced_words > 0
                {
                    pending.push(Block::buffers(&young[position]));
                }
            }
        }
        reached
    }

    fn free_unless(&mut self, mark: usize, is_kept: impl Fn(usize, &Block) -> bool) {
        let mut position = 0;
        let is_dead = |block: &mut Block| {
            position += 1;
            !is_kept(position - 1, block)
        };
        for block in self.blocks.extract_if(mark.., is_dead) {
            self.traced_words -= block.traced_words;
            self.mirrors.iter_mut().for_each(|mirrors| mirrors.forget(block.address() as u64));
            if block.bytes > TINY_BYTES {
                self.spare.push(block);
                self.spare.drain(..self.spare.len().saturating_sub(SPARE_BLOCKS));
            }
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
            heap.collect(0, &[list]);
            let mark = heap.mark();
            heap.allocate(1 << 20, Contents::Unspecified);
            heap.collect(mark, &[]);
            heap.allocate(1 << 10, Contents::Unspecified);
        }
        assert!(heap.mark() < 100);
    }
}
