//! Recognises, in a few nanoseconds, a launch that differs from the last only in its floats and addresses.

use smallvec::SmallVec;

use crate::Launch;

#[derive(Default)]
pub(super) struct Repeat {
    pub(super) sizes: SmallVec<[i64; 3]>,
    /// For each word, the bits that must be the same, and those of them that are set.
    pub(super) bits: Vec<[u64; 2]>,
    pub(super) arrays: Vec<Reach>,
    pub(super) are_arrays_apart: bool,
}

/// The bytes of an array, from its first element.
pub(super) struct Reach {
    pub(super) word: usize,
    pub(super) start: i64,
    pub(super) bytes: u64,
    pub(super) is_written: bool,
}

impl Repeat {
    #[inline]
    pub(super) fn matches(&self, launch: Launch<'_>) -> bool {
        let changes = self.bits.iter().zip(launch.words).map(|([mask, set], word)| word & mask ^ set);
        changes.fold(0, |all, change| all | change) == 0
            && self.sizes.iter().eq(launch.sizes)
            && self.are_apart(launch.words) == self.are_arrays_apart
    }

    #[inline]
    pub(super) fn are_apart(&self, words: &[u64]) -> bool {
        let start = |array: &Reach| words[array.word].wrapping_add_signed(array.start);
        let meet = |x: &Reach, y: &Reach| {
            start(y).wrapping_sub(start(x)) < x.bytes || start(x).wrapping_sub(start(y)) < y.bytes
        };
        let mut written = self.arrays.iter().filter(|array| array.is_written);
        !written.any(|x| self.arrays.iter().any(|y| x.word != y.word && meet(x, y)))
    }
}
