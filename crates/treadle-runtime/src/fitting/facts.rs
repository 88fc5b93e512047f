//! What a version of a kernel may take for granted about its launches.
//!
//! Facts are coarse on purpose, so that launches which differ only in size share their code.

use smallvec::SmallVec;
use treadle_ir::{Ambient, Scalar};
use treadle_opt::ranges::Interval;

/// Extents up to this leave room for arithmetic in 32 bits.
pub(crate) const ORDINARY_EXTENT: i128 = 1 << 28;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Facts {
    /// Bounds on each word, and then on the size of each dimension.
    pub(crate) bounds: Vec<Interval>,
    pub(crate) words: usize,
    pub(crate) group: [i64; 3],
    pub(crate) memory: Memory,
    /// The survey's questions whose claims hold.
    pub(crate) proved: Vec<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Memory {
    /// No array that is written overlaps another.
    pub(crate) are_arrays_apart: bool,
    /// Every byte offset into an array is within 2^30 of zero.
    pub(crate) has_small_offsets: bool,
    /// The same, for the arguments alone.
    pub(crate) has_small_arguments: bool,
    /// The arrays, by their first word, that each thread accumulates into a copy of.
    pub(crate) unshared_words: SmallVec<[u32; 2]>,
    /// The arrays, by their first word, that are only written, and are too large to stay in a cache.
    pub(crate) streamed_words: SmallVec<[u32; 2]>,
}

impl Facts {
    /// Bounds on something that the launch passes.
    pub(crate) fn input(&self, ambient: Ambient, scalar: Scalar) -> Interval {
        match ambient {
            Ambient::Word(word) => self.bounds[word as usize],
            Ambient::Size(dimension) => self.bounds[self.words + usize::from(dimension)],
            Ambient::LocalId(dimension) => Interval::new(0, (self.group[usize::from(dimension)] - 1).into()),
            Ambient::Id(dimension) => {
                let last = self.input(Ambient::Size(dimension), scalar).high - 1;
                Interval::new(0, last / i128::from(self.group[usize::from(dimension)]))
            }
            _ => Interval::of(scalar),
        }
    }

    /// The facts to compile for, if there are versions for the `known` ones. Once those fill the room, one
    /// of them serves if it can, or else a looser one than the last.
    pub(crate) fn among<'a>(self, known: impl Iterator<Item = &'a Self> + Clone, room: usize) -> Self {
        if known.clone().count() < room || known.clone().any(|other| *other == self) {
            return self;
        }
        let nearest = known.clone().find(|&other| other.shared_with(&self) == *other).or(known.last());
        nearest.map(|other| other.shared_with(&self)).unwrap_or(self)
    }

    /// What is true of the launches of both.
    pub(crate) fn shared_with(&self, other: &Self) -> Self {
        let loosen = |(&x, &y): (&Interval, &Interval)| {
            let both = x.union(y);
            let classes = [
                x,
                y,
                Interval::new(0, ORDINARY_EXTENT),
                Interval::of(Scalar::I32),
                Interval::new(0, i64::MAX.into()),
            ];
            classes
                .into_iter()
                .find(|&class| both.is_within(class))
                .unwrap_or(Interval::of(Scalar::I64).union(both))
        };
        let common = |x: &[u32], y: &[u32]| x.iter().copied().filter(|word| y.contains(word)).collect();
        Self {
            bounds: self.bounds.iter().zip(&other.bounds).map(loosen).collect(),
            words: self.words,
            group: self.group,
            memory: Memory {
                are_arrays_apart: self.memory.are_arrays_apart && other.memory.are_arrays_apart,
                has_small_offsets: self.memory.has_small_offsets && other.memory.has_small_offsets,
                has_small_arguments: self.memory.has_small_arguments && other.memory.has_small_arguments,
                unshared_words: common(&self.memory.unshared_words, &other.memory.unshared_words),
                streamed_words: common(&self.memory.streamed_words, &other.memory.streamed_words),
            },
            proved: self.proved.iter().zip(&other.proved).map(|(&x, &y)| x && y).collect(),
        }
    }
}
