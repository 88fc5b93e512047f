//! What the words of a kernel's launches mean, and the facts that can be read from them.

use std::ops::Range;

use smallvec::SmallVec;
use treadle_ir::{Argument, Constant, Function, Op, Scalar};
use treadle_opt::Prepared;
use treadle_opt::ranges::Interval;

use super::array::{Accumulator, Array};
use super::facts::{Facts, Memory, ORDINARY_EXTENT};
use super::repeat::{Reach, Repeat};
use super::tile::Tile;
use super::usage::Usage;
use crate::Launch;

/// An extent or a count up to this is a constant, and so is a stride of up to this many elements.
const LARGEST_CONSTANT: i128 = 16;
/// A thread's own copy of an array pays if the launch has this many updates for each element...
const UPDATES_PER_COPIED_ELEMENT: i128 = 4;
/// ...and the copy stays in a cache.
const LARGEST_COPY: i128 = 4 << 20;

pub(crate) struct Layout {
    roles: Vec<Role>,
    arrays: Vec<Array>,
    rank: usize,
    group: [i64; 3],
    /// Whether a buffer is passed with no shape, and so may overlap anything.
    has_bare_buffer: bool,
    /// Whether every large buffer is one of `arrays`.
    are_sizes_known: bool,
    is_parallel: bool,
    /// The least size of an output that is written past the caches.
    pub(crate) streamed_bytes: i128,
}

#[derive(Clone, Copy)]
enum Role {
    /// A float, an address, or a word that the kernel does not read.
    Other(Scalar),
    Integer(Scalar),
    /// An integer that bounds a loop, such as the radius of a filter.
    Count(Scalar),
    Extent,
    Stride {
        item_bytes: u32,
    },
}

impl Layout {
    pub(crate) fn new(kernel: &Prepared, group: [i64; 3]) -> Self {
        let types: Vec<Scalar> = kernel.arguments.iter().flat_map(|argument| argument.words()).collect();
        let mut usage = vec![Usage::default(); types.len()];
        kernel.functions().for_each(|function| Usage::add(function, &mut usage));
        let (mut roles, mut arrays) = (Vec::new(), Vec::new());
        for (word, argument) in kernel.argument_words() {
            match argument {
                Argument::Scalar(scalar) if !scalar.is_float() && scalar != Scalar::Ptr => {
                    roles.push(Role::Integer(scalar))
                }
                Argument::Scalar(_) | Argument::Local { .. } => {
                    roles.extend(argument.words().map(Role::Other))
                }
                Argument::Array { item_bytes, rank } => {
                    let (word, rank) = (word as usize, rank as usize);
                    let Usage { is_written, update, updates, other_uses, stores, .. } = usage[word];
                    let update = update.filter(|(_, scalar)| other_uses == 0 && scalar.bytes() == item_bytes);
                    arrays.push(Array {
                        word,
                        rank,
                        item_bytes,
                        is_written,
                        is_output: is_written && stores == other_uses,
                        update,
                        updates,
                    });
                    roles.push(Role::Other(Scalar::Ptr));
                    roles.extend(
                        [Role::Extent, Role::Stride { item_bytes }]
                            .into_iter()
                            .flat_map(|role| vec![role; rank]),
                    );
                }
            }
        }
        for word in (0..roles.len()).filter(|&word| !usage[word].is_read) {
            roles[word] = Role::Other(types[word]);
        }
        arrays.retain(|array| usage[array.word].is_read);
        let is_bare = |(word, argument): (u32, Argument)| {
            argument == Argument::Scalar(Scalar::Ptr) && usage[word as usize].is_read
        };
        let has_bare_buffer = kernel.argument_words().any(is_bare);
        let makes_buffer = |function: &Function| {
            let mut found = false;
            function.walk(function.body, &mut |inst| {
                let data = &function[inst];
                let gives_buffer = function.has_buffer(&data.results);
                found |= gives_buffer
                    && matches!(data.op, Op::Allocate { .. } | Op::Load | Op::Native(_) | Op::Call(_));
            });
            found
        };
        let are_sizes_known = !has_bare_buffer && !kernel.functions().any(makes_buffer);
        Self {
            has_bare_buffer,
            are_sizes_known,
            is_parallel: kernel.is_parallel,
            streamed_bytes: i128::MAX,
            roles,
            arrays,
            rank: kernel.rank,
            group,
        }
    }

    pub(super) fn mark_as_count(&mut self, word: usize) {
        if let Role::Integer(scalar) = self.roles[word] {
            self.roles[word] = Role::Count(scalar);
        }
    }

    /// What is true of every launch.
    pub(crate) fn no_facts(&self) -> Facts {
        let natural = Interval::new(0, i64::MAX.into());
        let bounds = self.roles.iter().map(|&role| match role {
            Role::Other(scalar) | Role::Integer(scalar) | Role::Count(scalar) => Interval::of(scalar),
            Role::Extent => natural,
            Role::Stride { .. } => Interval::of(Scalar::I64),
        });
        Facts {
            bounds: bounds.chain(vec![natural; self.rank]).collect(),
            words: self.roles.len(),
            group: self.group,
            memory: Memory::default(),
            proved: Vec::new(),
        }
    }

    pub(crate) fn facts(&self, launch: Launch<'_>, proved: Vec<bool>) -> Facts {
        let words = (0..self.roles.len()).map(|word| self.class(word, launch.words));
        // One dimension is always worth widening, however short it is this time.
        let sizes = launch.sizes.iter().map(|&size| extent_class(size.into(), self.rank > 1));
        Facts {
            bounds: words.chain(sizes).collect(),
            words: self.roles.len(),
            group: self.group,
            memory: self.memory(launch),
            proved,
        }
    }

    /// With no extent or count as a constant.
    pub(crate) fn without_sizes(&self, mut facts: Facts) -> Facts {
        for (bounds, role) in facts.bounds.iter_mut().zip(&self.roles) {
            match *role {
                Role::Extent => *bounds = extent_class(bounds.high, false),
                Role::Count(scalar) => *bounds = integer_class(scalar, *bounds),
                _ => {}
            }
        }
        facts
    }

    /// The value of a word that is an integer.
    pub(super) fn number(&self, word: usize, words: &[u64]) -> i128 {
        let scalar = match self.roles[word] {
            Role::Other(scalar) | Role::Integer(scalar) | Role::Count(scalar) => scalar,
            Role::Extent | Role::Stride { .. } => Scalar::I64,
        };
        Constant::from_bits(scalar, words[word]).as_int().unwrap_or_default()
    }

    /// The bounds on a word that are worth compiling for.
    pub(super) fn class(&self, word: usize, words: &[u64]) -> Interval {
        let exact = self.number(word, words);
        match self.roles[word] {
            Role::Other(scalar) => Interval::of(scalar),
            Role::Count(_) if (0..=LARGEST_CONSTANT).contains(&exact) => Interval::point(exact),
            Role::Integer(scalar) | Role::Count(scalar) => integer_class(scalar, Interval::point(exact)),
            Role::Extent => extent_class(exact, true),
            Role::Stride { item_bytes } => match exact {
                stride if stride.abs() <= LARGEST_CONSTANT * i128::from(item_bytes) => {
                    Interval::point(stride)
                }
                1.. => Interval::new(LARGEST_CONSTANT * i128::from(item_bytes), i64::MAX.into()),
                _ => Interval::of(Scalar::I64),
            },
        }
    }

    /// The words that `class` depends on.
    pub(super) fn classified_words(&self) -> impl Iterator<Item = usize> {
        (0..self.roles.len()).filter(|&word| !matches!(self.roles[word], Role::Other(_)))
    }

    pub(crate) fn memory(&self, launch: Launch<'_>) -> Memory {
        let spans: SmallVec<[_; 8]> = self.arrays.iter().map(|array| array.bytes(launch.words)).collect();
        let overlaps_another = |written: usize| {
            let span = &spans[written];
            spans
                .iter()
                .enumerate()
                .any(|(other, bytes)| other != written && bytes.start < span.end && span.start < bytes.end)
        };
        let are_arrays_apart = !self.has_bare_buffer
            && !(0..spans.len()).any(|array| self.arrays[array].is_written && overlaps_another(array));
        let items = if self.is_parallel { i128::from(Tile::whole(launch.sizes).items()) } else { 0 };
        let is_worth_copying = |(array, bytes): &(&Array, &Range<i128>)| {
            let updates = items * i128::from(array.updates);
            let most =
                (updates / UPDATES_PER_COPIED_ELEMENT * i128::from(array.item_bytes)).min(LARGEST_COPY);
            are_arrays_apart && bytes.end - bytes.start <= most && array.is_aligned(launch.words)
        };
        let updated = self.arrays.iter().zip(&spans).filter(|(array, _)| array.update.is_some());
        let is_streamed = |(array, bytes): &(&Array, &Range<i128>)| {
            let fills_it =
                items * i128::from(array.item_bytes) * 2 > bytes.end - bytes.start || self.group != [1; 3];
            are_arrays_apart && array.is_output && bytes.end - bytes.start >= self.streamed_bytes && fills_it
        };
        let has_small_arguments =
            !self.has_bare_buffer && spans.iter().all(|bytes| bytes.end - bytes.start <= 1 << 30);
        Memory {
            streamed_words: self
                .arrays
                .iter()
                .zip(&spans)
                .filter(is_streamed)
                .map(|(array, _)| array.word as u32)
                .collect(),
            are_arrays_apart,
            has_small_offsets: self.are_sizes_known && has_small_arguments,
            has_small_arguments,
            unshared_words: updated.filter(is_worth_copying).map(|(array, _)| array.word as u32).collect(),
        }
    }

    pub(super) fn array_alignments(&self, words: &[u64]) -> SmallVec<[u8; 16]> {
        self.arrays.iter().map(|array| array.alignment(words)).collect()
    }

    /// For each word, a power of two that divides it.
    pub(crate) fn alignments(&self, words: &[u64]) -> Vec<u8> {
        let mut alignments = vec![1; words.len()];
        for array in &self.arrays {
            array.places().for_each(|word| alignments[word] = array.alignment(words));
        }
        alignments
    }

    /// Makes `repeat` match the launches that have the facts of this one.
    pub(super) fn note(&self, launch: Launch<'_>, repeat: &mut Repeat) {
        let shapes = self.arrays.iter().flat_map(|array| array.word + 1..=array.word + 2 * array.rank);
        let unread = shapes.filter(|&word| matches!(self.roles[word], Role::Other(_)));
        repeat.bits.clear();
        repeat.bits.resize(launch.words.len(), [0; 2]);
        let alignments = self.arrays.iter().map(|array| (array.word, array.low_bits()));
        for (word, mask) in alignments.chain(self.classified_words().chain(unread).map(|word| (word, !0))) {
            repeat.bits[word] = [mask, launch.words[word] & mask];
        }
        repeat.arrays.clear();
        repeat.arrays.extend(self.arrays.iter().map(|array| {
            let bytes = array.bytes(launch.words);
            let start = (bytes.start - i128::from(launch.words[array.word])) as i64;
            Reach {
                word: array.word,
                start,
                bytes: (bytes.end - bytes.start) as u64,
                is_written: array.is_written,
            }
        }));
        (repeat.sizes, repeat.are_arrays_apart) = (launch.sizes.into(), repeat.are_apart(launch.words));
    }

    /// Whether facts that rely on no survey hold for a launch that has one work-item.
    pub(crate) fn admits(&self, facts: &Facts, launch: Launch<'_>) -> bool {
        let is_within = |word| Interval::point(self.number(word, launch.words)).is_within(facts.bounds[word]);
        let (needed, memory) = (&facts.memory, self.memory(launch));
        self.classified_words().all(is_within)
            && memory.are_arrays_apart >= needed.are_arrays_apart
            && memory.has_small_offsets >= needed.has_small_offsets
            && memory.has_small_arguments >= needed.has_small_arguments
    }

    pub(crate) fn are_elements_apart(&self, launch: Launch<'_>) -> bool {
        let is_spread = |array: &Array| {
            let mut axes: SmallVec<[_; 4]> =
                array.axes(launch.words).map(|(extent, stride)| (stride.abs(), extent)).collect();
            axes.sort_unstable();
            let nest = |reach, (stride, extent)| {
                if extent <= 1 {
                    Some(reach)
                } else {
                    (stride >= reach).then(|| reach + stride * (extent - 1))
                }
            };
            axes.into_iter().try_fold(i128::from(array.item_bytes), nest).is_some()
        };
        self.memory(launch).are_arrays_apart
            && self.arrays.iter().filter(|array| array.is_written).all(is_spread)
    }

    /// The first element of a streamed array that starts a cache line. Large arrays are mostly allocated alike.
    pub(crate) fn first_whole_line(&self, words: &[u64], memory: &Memory) -> Option<i64> {
        let array = self.arrays.iter().find(|array| memory.streamed_words.contains(&(array.word as u32)))?;
        Some((words[array.word].wrapping_neg() % 64 / u64::from(array.item_bytes)) as i64)
    }

    pub(crate) fn accumulators(&self, memory: &Memory) -> Vec<Accumulator> {
        let unshared =
            self.arrays.iter().filter(|array| memory.unshared_words.contains(&(array.word as u32)));
        unshared
            .filter_map(|&array| array.update.map(|(op, scalar)| Accumulator { array, op, scalar }))
            .collect()
    }

    /// The sizes of a launch that would fit the arrays: the shape of the first that is written, if it can.
    pub(crate) fn likely_sizes(&self, words: &[u64]) -> Vec<i64> {
        let arrays = || self.arrays.iter().filter(|array| array.rank >= self.rank);
        match arrays().find(|array| array.is_written).or_else(|| arrays().next()) {
            Some(array) => {
                array.extents(words)[..self.rank].iter().map(|&extent| extent.max(1) as i64).collect()
            }
            None => vec![1024; self.rank],
        }
    }
}

fn integer_class(scalar: Scalar, values: Interval) -> Interval {
    let half = Scalar::int(32, scalar.is_signed());
    Interval::of(if scalar.bits() == 64 && values.fits(half) { half } else { scalar })
}

fn extent_class(extent: i128, may_be_constant: bool) -> Interval {
    match extent {
        ..=LARGEST_CONSTANT if may_be_constant => Interval::point(extent),
        // It is then known not to be broadcast, or empty.
        ..=ORDINARY_EXTENT if may_be_constant => Interval::new(LARGEST_CONSTANT + 1, ORDINARY_EXTENT),
        ..=ORDINARY_EXTENT => Interval::new(0, ORDINARY_EXTENT),
        _ => Interval::new(0, i64::MAX.into()),
    }
}
