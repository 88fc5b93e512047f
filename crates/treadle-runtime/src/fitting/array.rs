//! An array among the words of a launch.

use std::ops::Range;

use treadle_ir::{Atomic, Scalar};

#[derive(Clone, Copy)]
pub(crate) struct Array {
    pub(crate) word: usize,
    pub(super) rank: usize,
    pub(super) item_bytes: u32,
    pub(super) is_written: bool,
    /// Whether all that the kernel does with it is to store.
    pub(super) is_output: bool,
    /// Set if all that the kernel does with it is this atomic, whose result it ignores.
    pub(super) update: Option<(Atomic, Scalar)>,
    /// The places in the code that make it.
    pub(super) updates: u32,
}

/// An array whose elements are aligned, and have the type that its one atomic operation works on.
#[derive(Clone, Copy)]
pub(crate) struct Accumulator {
    pub(crate) array: Array,
    pub(crate) op: Atomic,
    pub(crate) scalar: Scalar,
}

impl Array {
    pub(super) fn extents<'a>(&self, words: &'a [u64]) -> &'a [u64] {
        &words[self.word + 1..][..self.rank]
    }

    /// The extent and the stride of each axis.
    pub(super) fn axes(&self, words: &[u64]) -> impl Iterator<Item = (i128, i128)> {
        let strides = &words[self.word + 1 + self.rank..];
        self.extents(words)
            .iter()
            .zip(strides)
            .map(|(&extent, &stride)| (extent.into(), (stride as i64).into()))
    }

    pub(super) fn is_aligned(&self, words: &[u64]) -> bool {
        let is_multiple = |bytes: i128| bytes % i128::from(self.item_bytes) == 0;
        is_multiple(words[self.word].into())
            && self.axes(words).all(|(extent, stride)| extent > 0 && is_multiple(stride))
    }

    /// The address and the strides.
    pub(super) fn places(&self) -> impl Iterator<Item = usize> + use<> {
        std::iter::once(self.word).chain(self.word + 1 + self.rank..=self.word + 2 * self.rank)
    }

    /// A power of two that divides its places. It is no more than an item needs, so that most launches agree.
    pub(super) fn alignment(&self, words: &[u64]) -> u8 {
        1 << self.places().fold(self.low_bits() + 1, |bits, word| bits | words[word]).trailing_zeros()
    }

    pub(super) fn low_bits(&self) -> u64 {
        (1 << (self.item_bytes | 8).trailing_zeros()) - 1
    }

    /// The addresses from its lowest byte to its highest.
    pub(crate) fn bytes(&self, words: &[u64]) -> Range<i128> {
        let first = i128::from(words[self.word]);
        let mut bytes = first..first + i128::from(self.item_bytes);
        for (extent, stride) in self.axes(words) {
            let reach = (extent - 1).max(0) * stride;
            *if reach < 0 { &mut bytes.start } else { &mut bytes.end } += reach;
        }
        bytes
    }
}
