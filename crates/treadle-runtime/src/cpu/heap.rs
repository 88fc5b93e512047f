//! The memory that one thread allocates during a call.
//!
//! Code never releases anything. Before it allocates, it names the buffers that it will still use, and
//! whatever else its function has made is freed. What is left goes with the heap, so no error can leak.
#![expect(unsafe_code, reason = "raw memory")]

use treadle_ir::Contents;

const ALIGNMENT: usize = 64;
/// As NumPy does, blocks of this size ask for huge pages, which spare most page faults.
const HUGE_BYTES: usize = 4 << 20;
/// A freed block up to this size is kept for another allocation, even if the next has no use for it.
const SMALL_BYTES: usize = 16 << 10;
const SPARE_BLOCKS: usize = 16;
/// Looking at this many blocks and words costs about as much as an allocation.
const CHEAP_TRACE: usize = 64;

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
        let padded = bytes.checked_add(ALIGNMENT)?;
        // SAFETY: any size may be asked for, and the advice is for whole pages inside the block.
        unsafe {
            let start = if is_zeroed { libc::calloc(1, padded) } else { libc::malloc(padded) };
            if !start.is_null() && bytes >= HUGE_BYTES {
                let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
                libc::madvise(start.add(start.align_offset(page)), bytes - page, libc::MADV_HUGEPAGE);
            }
            (!start.is_null()).then(|| Self { start, bytes, traced_words: 0 })
        }
    }

    pub fn address(&self) -> usize {
        self.start.expose_provenance().next_multiple_of(ALIGNMENT)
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
        // SAFETY: it came from `malloc` or `calloc`.
        unsafe { libc::free(self.start) }
    }
}

#[derive(Debug, Default)]
pub struct Heap {
    /// Oldest first.
    blocks: Vec<Block>,
    spare: Vec<Block>,
    traced_words: usize,
    /// The words allocated since the last collection. A costly one waits until they pay for it.
    credit: usize,
}

impl Heap {
    /// The address of new memory, unless there is not enough. What is allocated before a call lasts
    /// through it, with all that it then leads to.
    pub fn allocate(&mut self, bytes: usize, contents: Contents) -> Option<usize> {
        let is_zeroed = contents != Contents::Unspecified;
        let fits = |block: &Block| block.bytes >= bytes && block.bytes - bytes <= bytes / 8 + ALIGNMENT;
        let mut block = match self.spare.iter().rposition(fits) {
            Some(position) => {
                let block = self.spare.swap_remove(position);
                if is_zeroed {
                    // SAFETY: the block has at least this many bytes.
                    unsafe {
                        std::ptr::with_exposed_provenance_mut::<u8>(block.address()).write_bytes(0, bytes)
                    };
                }
                block
            }
            None => {
                if bytes > SMALL_BYTES {
                    self.spare.retain(|block| block.bytes <= SMALL_BYTES);
                }
                Block::new(bytes, is_zeroed)?
            }
        };
        self.blocks.try_reserve(1).ok()?;
        block.traced_words = if contents == Contents::Buffers { bytes / 8 } else { 0 };
        self.traced_words += block.traced_words;
        self.credit += (bytes + ALIGNMENT) / 64;
        let address = block.address();
        self.blocks.push(block);
        Some(address)
    }

    /// Gives up the block at this address, if it is one of this heap's.
    pub fn take(&mut self, address: usize) -> Option<Block> {
        let block =
            self.blocks.swap_remove(self.blocks.iter().rposition(|block| block.address() == address)?);
        self.traced_words -= block.traced_words;
        Some(block)
    }

    /// Gives up every block.
    pub fn into_blocks(self) -> Vec<Block> {
        self.blocks
    }

    /// Blocks that are made later come after this many.
    pub(super) fn mark(&self) -> usize {
        self.blocks.len()
    }

    /// May free the blocks after `mark` that cannot be reached from `kept`, or from those before it.
    pub(super) fn collect(&mut self, mark: usize, kept: &[u64]) {
        let young = self.blocks.len() - mark;
        if self.traced_words == 0 && young <= CHEAP_TRACE {
            self.free_unless(mark, |_, block| kept.contains(&(block.address() as u64)));
        } else if young > 0 && self.traced_words + self.blocks.len() <= self.credit {
            let reached = self.trace(mark, kept);
            self.free_unless(mark, |position, _| reached[position]);
            self.credit = 0;
        }
    }

    /// Whether each block after `mark` can be reached.
    fn trace(&self, mark: usize, kept: &[u64]) -> Vec<bool> {
        let (old, young) = self.blocks.split_at(mark);
        let mut places: Vec<_> = young.iter().map(|block| block.address() as u64).zip(0..).collect();
        places.sort_unstable();
        let mut reached = vec![false; young.len()];
        let mut pending: Vec<_> = old.iter().map(Block::buffers).chain([kept]).collect();
        while let Some(words) = pending.pop() {
            for word in words {
                if let Ok(found) = places.binary_search_by_key(word, |&(address, _)| address)
                    && let position = places[found].1
                    && !std::mem::replace(&mut reached[position], true)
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
            if self.spare.len() == SPARE_BLOCKS {
                self.spare.remove(0);
            }
            self.spare.push(block);
        }
    }
}
