//! What a version of a kernel may take for granted about its launches.
//!
//! Facts are coarse on purpose, so that launches which differ only in size share their code.

use std::ops::Range;

use smallvec::SmallVec;
use treadle_ir::{Ambient, Argument, Constant, Function, Op, Scalar};
use treadle_opt::ranges::Interval;

use crate::Launch;

/// An extent up to this is a constant, and so is a stride of up to this many elements.
const LARGEST_CONSTANT: i128 = 16;
/// Extents up to this leave room for arithmetic in 32 bits.
const ORDINARY_EXTENT: i128 = 1 << 28;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Facts {
    /// Bounds on each word, and then on the size of each dimension.
    bounds: Vec<Interval>,
    words: usize,
    pub(super) memory: Memory,
    /// The survey's questions whose claims hold.
    pub(super) proved: Vec<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Memory {
    /// No array that is written overlaps another.
    pub(super) are_arrays_apart: bool,
    /// Every byte offset into an array fits 32 bits.
    pub(super) has_small_offsets: bool,
}

impl Facts {
    /// Bounds on something that the launch passes.
    pub(super) fn input(&self, ambient: Ambient) -> Interval {
        match ambient {
            Ambient::Word(word) => self.bounds[word as usize],
            Ambient::Size(dimension) => self.bounds[self.words + usize::from(dimension)],
            Ambient::LocalId(_) | Ambient::LocalSize(_) | Ambient::GroupId(_) | Ambient::GroupCount(_) => {
                Interval::new(0, i64::MAX.into())
            }
            Ambient::Id(dimension) => Interval::new(0, self.input(Ambient::Size(dimension)).high - 1),
        }
    }

    /// What is true of the launches of both.
    pub(super) fn shared_with(&self, other: &Self) -> Self {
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
        Self {
            bounds: self.bounds.iter().zip(&other.bounds).map(loosen).collect(),
            words: self.words,
            memory: Memory {
                are_arrays_apart: self.memory.are_arrays_apart && other.memory.are_arrays_apart,
                has_small_offsets: self.memory.has_small_offsets && other.memory.has_small_offsets,
            },
            proved: self.proved.iter().zip(&other.proved).map(|(&x, &y)| x && y).collect(),
        }
    }
}

/// What each word of a kernel's launches is.
pub(super) struct Layout {
    roles: Vec<Role>,
    arrays: Vec<Array>,
    rank: usize,
}

#[derive(Clone, Copy)]
enum Role {
    /// A float, an address, or a word that the kernel does not read.
    Other(Scalar),
    Integer(Scalar),
    Extent,
    Stride {
        item_bytes: u32,
    },
}

struct Array {
    word: usize,
    rank: usize,
    item_bytes: u32,
    is_written: bool,
}

impl Array {
    fn extents<'a>(&self, words: &'a [u64]) -> &'a [u64] {
        &words[self.word + 1..][..self.rank]
    }

    /// The addresses from its lowest byte to its highest.
    fn bytes(&self, words: &[u64]) -> Range<i128> {
        let first = i128::from(words[self.word]);
        let mut bytes = first..first + i128::from(self.item_bytes);
        for (&extent, &stride) in self.extents(words).iter().zip(&words[self.word + 1 + self.rank..]) {
            let reach = i128::from(extent.saturating_sub(1)) * i128::from(stride as i64);
            *if reach < 0 { &mut bytes.start } else { &mut bytes.end } += reach;
        }
        bytes
    }
}

impl Layout {
    /// `functions` are the kernel and all that it calls.
    pub(super) fn new<'a>(
        arguments: &[Argument],
        rank: usize,
        functions: impl Iterator<Item = &'a Function>,
    ) -> Self {
        let types: Vec<Scalar> = arguments.iter().flat_map(|argument| argument.words()).collect();
        let (mut is_read, mut is_written) = (vec![false; types.len()], vec![false; types.len()]);
        for function in functions {
            function.walk(function.body, &mut |inst| match function[inst].op {
                Op::Ambient(Ambient::Word(word)) => is_read[word as usize] = true,
                Op::Store => match function.producer(function[inst].args[0]) {
                    Some((Op::Ambient(Ambient::Word(word)), _)) => is_written[word as usize] = true,
                    _ => is_written.fill(true),
                },
                _ => {}
            });
        }
        let (mut roles, mut arrays) = (Vec::new(), Vec::new());
        for &argument in arguments {
            let word = roles.len();
            match argument {
                Argument::Scalar(scalar) => {
                    roles.push(if scalar.is_float() { Role::Other(scalar) } else { Role::Integer(scalar) })
                }
                Argument::Array { item_bytes, rank } | Argument::Local { item_bytes, rank } => {
                    let rank = rank as usize;
                    arrays.push(Array { word, rank, item_bytes, is_written: is_written[word] });
                    roles.push(Role::Other(Scalar::Ptr));
                    roles.extend(
                        [Role::Extent, Role::Stride { item_bytes }]
                            .into_iter()
                            .flat_map(|role| vec![role; rank]),
                    );
                }
            }
        }
        for word in (0..roles.len()).filter(|&word| !is_read[word]) {
            roles[word] = Role::Other(types[word]);
        }
        Self { roles, arrays, rank }
    }

    /// What is true of every launch.
    pub(super) fn no_facts(&self) -> Facts {
        let natural = Interval::new(0, i64::MAX.into());
        let bounds = self.roles.iter().map(|&role| match role {
            Role::Other(scalar) | Role::Integer(scalar) => Interval::of(scalar),
            Role::Extent => natural,
            Role::Stride { .. } => Interval::of(Scalar::I64),
        });
        Facts {
            bounds: bounds.chain(vec![natural; self.rank]).collect(),
            words: self.roles.len(),
            memory: Memory { are_arrays_apart: false, has_small_offsets: false },
            proved: Vec::new(),
        }
    }

    pub(super) fn facts(&self, launch: Launch<'_>, proved: Vec<bool>) -> Facts {
        let words = (0..self.roles.len()).map(|word| self.class(word, launch.words));
        // One dimension is always worth widening, however short it is this time.
        let sizes = launch.sizes.iter().map(|&size| extent_class(size.into(), self.rank > 1));
        Facts {
            bounds: words.chain(sizes).collect(),
            words: self.roles.len(),
            memory: self.memory(launch.words),
            proved,
        }
    }

    /// The bounds on a word that are worth compiling for.
    pub(super) fn class(&self, word: usize, words: &[u64]) -> Interval {
        let exact = |scalar| Constant::from_bits(scalar, words[word]).as_int().unwrap_or_default();
        let by_size = |scalar: Scalar| {
            let half = Scalar::int(32, scalar.is_signed());
            Interval::of(if scalar.bits() == 64 && Interval::point(exact(scalar)).fits(half) {
                half
            } else {
                scalar
            })
        };
        match self.roles[word] {
            Role::Other(scalar) => Interval::of(scalar),
            Role::Integer(scalar) => by_size(scalar),
            Role::Extent => extent_class(exact(Scalar::I64), true),
            Role::Stride { item_bytes } => match exact(Scalar::I64) {
                stride if stride.abs() <= LARGEST_CONSTANT * i128::from(item_bytes) => {
                    Interval::point(stride)
                }
                _ => Interval::of(Scalar::I64),
            },
        }
    }

    /// The words that `class` depends on.
    pub(super) fn classified_words(&self) -> impl Iterator<Item = usize> {
        (0..self.roles.len()).filter(|&word| !matches!(self.roles[word], Role::Other(_)))
    }

    pub(super) fn memory(&self, words: &[u64]) -> Memory {
        let spans: SmallVec<[_; 8]> = self.arrays.iter().map(|array| array.bytes(words)).collect();
        let overlaps_another = |written: usize| {
            let span = &spans[written];
            spans
                .iter()
                .enumerate()
                .any(|(other, bytes)| other != written && bytes.start < span.end && span.start < bytes.end)
        };
        Memory {
            are_arrays_apart: !(0..spans.len())
                .any(|array| self.arrays[array].is_written && overlaps_another(array)),
            has_small_offsets: spans.iter().all(|bytes| bytes.end - bytes.start <= i32::MAX.into()),
        }
    }

    /// The sizes of a launch that would fit the arrays: the shape of the first that is written, if it can.
    pub(super) fn likely_sizes(&self, words: &[u64]) -> Vec<i64> {
        let arrays = || self.arrays.iter().filter(|array| array.rank >= self.rank);
        match arrays().find(|array| array.is_written).or_else(|| arrays().next()) {
            Some(array) => {
                array.extents(words)[..self.rank].iter().map(|&extent| extent.max(1) as i64).collect()
            }
            None => vec![1024; self.rank],
        }
    }
}

fn extent_class(extent: i128, may_be_constant: bool) -> Interval {
    match extent {
        ..=LARGEST_CONSTANT if may_be_constant => Interval::point(extent),
        ..=ORDINARY_EXTENT => Interval::new(0, ORDINARY_EXTENT),
        _ => Interval::new(0, i64::MAX.into()),
    }
}
