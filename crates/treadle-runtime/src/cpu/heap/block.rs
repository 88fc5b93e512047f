//! One allocation, and the shelf on which large ones wait between calls.
#![expect(unsafe_code, reason = "raw memory")]

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::ops::RangeInclusive;
use std::ptr::NonNull;
use std::sync::Mutex;

use crate::has_headroom;

const ALIGNMENT: usize = 64;
/// A block up to this size is not worth aligning.
const TINY_BYTES: usize = 256;
/// A block up to this size has nothing to do with the shelf.
pub(super) const SMALL_BYTES: usize = 16 << 10;
/// As NumPy does, blocks of this size ask for huge pages, which spare most page faults.
const HUGE_BYTES: usize = 4 << 20;
/// What `malloc` adds to a block, or a collection needs for one.
const OVERHEAD_BYTES: usize = 64;
/// A larger block that cannot be had leaves this much for the error.
const MAPPED_BYTES: usize = 128 << 10;

/// Blocks of these sizes are kept between calls, since the system would take their pages back...
const SHELVED: RangeInclusive<usize> = 64 << 10..=SHELF_BYTES;
/// ...up to this total.
const SHELF_BYTES: usize = 64 << 20;

/// The start and the size of each block, oldest first.
type Shelf = VecDeque<(NonZeroUsize, usize)>;
static SHELF: Mutex<Shelf> = Mutex::new(VecDeque::new());

/// An allocation, which is freed when this is dropped.
#[derive(Debug)]
pub struct Block {
    start: NonNull<libc::c_void>,
    pub(super) bytes: usize,
}

// SAFETY: it owns its memory, and gives only the address.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

impl Block {
    pub(super) fn new(bytes: usize, is_zeroed: bool) -> Option<Self> {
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
            let block = NonNull::new(start).map(|start| Self { start, bytes });
            block.filter(|_| has_headroom(bytes.min(MAPPED_BYTES) + OVERHEAD_BYTES))
        }
    }

    /// A block of no heap, whose contents are not set.
    pub fn allocate(bytes: usize) -> Option<Self> {
        Self::shelved(bytes).or_else(|| Self::new(bytes, false))
    }

    /// A block from the shelf. If none fits, the shelf makes way for a new one.
    #[inline]
    pub(super) fn shelved(bytes: usize) -> Option<Self> {
        let mut shelf = (bytes > SMALL_BYTES).then(|| SHELF.try_lock().ok())??;
        let found = shelf
            .iter()
            .rposition(|&(_, size)| fits(size, bytes))
            .and_then(|position| shelf.remove(position));
        clear_shelf(&mut shelf, if found.is_none() { bytes } else { 0 });
        found.map(|(start, bytes)| Self { start: NonNull::with_exposed_provenance(start), bytes })
    }

    #[inline]
    pub fn address(&self) -> usize {
        let start = self.start.expose_provenance().get();
        if self.bytes > TINY_BYTES { start.next_multiple_of(ALIGNMENT) } else { start }
    }

    /// Clears this many of the first bytes.
    #[inline]
    pub(super) fn clear(&mut self, bytes: usize) {
        // SAFETY: they are the block's.
        unsafe {
            std::ptr::with_exposed_provenance_mut::<u8>(self.address()).write_bytes(0, bytes.min(self.bytes))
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
        unsafe { libc::free(self.start.as_ptr()) }
    }
}

/// # Safety
/// `start` must be null, or that of a block with this many bytes.
pub(in crate::cpu) unsafe fn ask_for_huge_pages(start: *mut libc::c_void, bytes: usize) {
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
        unsafe { libc::free(NonNull::with_exposed_provenance(start).as_ptr()) };
        bytes = bytes.saturating_sub(size);
    }
}

/// Whether a block of `size` bytes wastes little as one of `bytes`.
pub(super) fn fits(size: usize, bytes: usize) -> bool {
    size >= bytes && size - bytes <= bytes / 8 + ALIGNMENT
}
