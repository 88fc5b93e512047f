//! Blocks that a heap has freed, and may soon want again.

use super::block::{Block, SMALL_BYTES, fits};

/// Small blocks are kept up to this total.
const SMALL_TOTAL: usize = 512 << 10;
const LARGE_BLOCKS: usize = 16;

#[derive(Default)]
pub(super) struct Spare {
    /// By class.
    small: Vec<Vec<Block>>,
    small_total: usize,
    large: Vec<Block>,
}

/// The class of a small block, and the size of all in that class. There are eight to each doubling.
#[inline]
fn classify(bytes: usize) -> (usize, usize) {
    let last = bytes.saturating_sub(1);
    let shift = (last | 128).ilog2() as usize - 3;
    let steps = (last >> shift) + 1;
    (8 * (shift - 4) + steps, steps << shift)
}

impl Spare {
    /// A block of at least this size, which is new if none fits.
    #[inline]
    pub(super) fn take(&mut self, bytes: usize, is_zeroed: bool) -> Option<Block> {
        let (used, size) = if bytes <= SMALL_BYTES {
            let (class, size) = classify(bytes);
            (self.small.get_mut(class).and_then(Vec::pop).inspect(|_| self.small_total -= size), size)
        } else {
            (self.take_large(bytes), bytes)
        };
        let Some(mut block) = used else { return Block::new(size, is_zeroed) };
        if is_zeroed {
            block.clear(bytes);
        }
        Some(block)
    }

    /// If none of its own fits, those make way for another.
    #[inline(never)]
    fn take_large(&mut self, bytes: usize) -> Option<Block> {
        let position = self.large.iter().rposition(|block| fits(block.bytes, bytes));
        position.map(|position| self.large.swap_remove(position)).or_else(|| {
            self.large.clear();
            Block::shelved(bytes)
        })
    }

    /// `block` must have come from [`Spare::take`].
    #[inline]
    pub(super) fn give(&mut self, block: Block) {
        if block.bytes > SMALL_BYTES {
            self.large.push(block);
            self.large.drain(..self.large.len().saturating_sub(LARGE_BLOCKS));
        } else if self.small_total < SMALL_TOTAL {
            let (class, size) = classify(block.bytes);
            if class >= self.small.len() {
                self.small.resize_with(class + 1, Vec::new);
            }
            self.small[class].push(block);
            self.small_total += size;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_class_has_one_size_which_wastes_little() {
        for bytes in 1..=SMALL_BYTES {
            let ((before, smaller), (class, size)) = (classify(bytes - 1), classify(bytes));
            assert!((bytes..bytes + (bytes / 8).max(16)).contains(&size));
            assert_eq!(classify(size), (class, size));
            assert_eq!(class, before + usize::from(size > smaller));
        }
    }
}
