//! Where the stamps of one launch go.
//!
//! Arrays that overlap share one *region*. A region has a *plane* of stamps for its writes, and two for each
//! other class of access that could race: one for the first to come, and one for the last. A plane mirrors
//! the region's layout, with a stamp for each *granule*: the largest piece that no access splits.

use std::ops::Range;

use smallvec::SmallVec;
use treadle_ir::{Argument, LocalMemory, Scalar};
use treadle_opt::Root;

use crate::Launch;
use crate::phases::Phase;
use crate::stamp::{Format, GENERATION_SHIFT};
use crate::subject::{Class, Memory, Subject, Usage};

pub(crate) const STAMP_BYTES: u64 = 8;
/// The idle lanes of a gang may reach this far to either side of a plane.
const GAP: u64 = 9 * 64;

/// All that instrumented code depends on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scheme {
    pub(crate) format: Format,
    /// For each of the subject's memories.
    pub(crate) watches: SmallVec<[Watch; 8]>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Watch {
    pub(crate) granule: u64,
    /// When it has accesses of each [`Class`].
    phases: [Phase; 4],
    is_local: bool,
    /// Whether its atomics may order other accesses.
    pub(crate) signals: bool,
}

impl Watch {
    fn new(subject: &Subject, usage: Usage, granule: u64, is_local: bool) -> Self {
        let watch = Self { granule, phases: usage.phases, is_local, signals: false };
        let is_mixed = watch.may_race(Class::AtomicWrite, usage.phases[Class::AtomicWrite as usize]);
        Self { signals: usage.is_observed && (subject.features.has_fences || is_mixed), ..watch }
    }

    /// Whether an access in this phase could race with one of the `other` class.
    pub(crate) fn may_meet(self, class: Class, phase: Phase, other: Class) -> bool {
        class.conflicts_with(other) && phase & self.phases[other as usize] != 0
    }

    fn may_race(self, class: Class, phase: Phase) -> bool {
        Class::ALL.into_iter().any(|other| self.may_meet(class, phase, other))
    }

    /// Whether an access in this phase leaves a stamp.
    pub(crate) fn records(self, class: Class, phase: Phase) -> bool {
        self.may_race(class, phase) || (self.is_local && class.writes() && phase != 0)
    }

    /// The class of each plane.
    pub(crate) fn planes(self) -> impl Iterator<Item = Class> {
        Class::ALL.into_iter().flat_map(move |class| {
            let is_recorded = self.records(class, self.phases[class as usize]);
            let count = match class {
                // Local memory that is never written has one too, which says so.
                Class::Write => usize::from(is_recorded || self.is_local),
                _ => 2 * usize::from(is_recorded),
            };
            std::iter::repeat_n(class, count)
        })
    }

    /// The bytes of a plane for each byte of memory.
    pub(crate) fn scale(self) -> u64 {
        STAMP_BYTES / self.granule
    }
}

impl Scheme {
    /// What an instrumented kernel takes after its own arguments: the stamp with nothing but the generation,
    /// a counter for the grid's barriers, each memory's planes, and the caller's word for the judge.
    pub(crate) fn arguments(&self, subject: &Subject) -> Vec<Argument> {
        // As an integer, each generation would look like another kind of launch.
        let mut arguments = vec![Argument::Scalar(Scalar::F64), Argument::Array { item_bytes: 8, rank: 0 }];
        for (memory, watch) in subject.memories.iter().zip(&self.watches) {
            arguments.extend(watch.planes().map(|_| match memory.is_local() {
                true => Argument::Array { item_bytes: STAMP_BYTES as u32, rank: 2 },
                false => Argument::Array {
                    item_bytes: memory.item_bytes * watch.scale() as u32,
                    rank: memory.rank as u32,
                },
            }));
        }
        arguments.push(Argument::Scalar(Scalar::I64));
        arguments
    }
}

pub struct Shadow<'a> {
    pub scheme: Scheme,
    /// How much memory it needs.
    pub bytes: u64,
    /// Whether stamps lie at multiples of their size. If not, the memory can serve only this one launch.
    pub is_aligned: bool,
    subject: &'a Subject,
    launch: Launch<'a>,
    /// For each memory, the offset of its first element's stamp in the first plane, and a plane's size.
    places: SmallVec<[(u64, u64); 8]>,
}

impl<'a> Shadow<'a> {
    pub fn new(subject: &'a Subject, launch: Launch<'a>) -> Self {
        let count = subject.memories.len();
        let scheme = Scheme {
            format: Format::new(subject, launch),
            watches: SmallVec::from_elem(Watch::default(), count),
        };
        let places = SmallVec::from_elem((0, 0), count);
        let mut shadow = Self { scheme, bytes: GAP, is_aligned: true, subject, launch, places };
        let used = (0..count).filter(|&number| subject.memories[number].usage.sizes != 0);
        let (locals, mut arrays): (SmallVec<[_; 8]>, SmallVec<[_; 8]>) = used
            .map(|number| (number, shadow.span(&subject.memories[number])))
            .partition(|&(number, _)| subject.memories[number].is_local());
        locals.chunks(1).for_each(|local| shadow.add_region(local));
        arrays.sort_unstable_by_key(|(_, span)| span.start);
        let (mut first, mut end) = (0, 0);
        for (position, (_, span)) in arrays.iter().enumerate() {
            end = span.end.max(end);
            if arrays.get(position + 1).is_none_or(|(_, next)| next.start >= end) {
                shadow.add_region(&arrays[first..=position]);
                first = position + 1;
            }
        }
        shadow
    }

    /// The words of the instrumented launch. `start` is the address of the shadow's memory, which holds zeros or
    /// what earlier generations left. `counter` is that of a zeroed word, and `judge` comes last.
    pub fn words(&self, start: u64, generation: u64, counter: u64, judge: u64) -> Vec<u64> {
        let mut words = [self.launch.words, &[generation << GENERATION_SHIFT, counter]].concat();
        for (number, memory) in self.subject.memories.iter().enumerate() {
            let (watch, (offset, plane_bytes)) = (self.scheme.watches[number], self.places[number]);
            for (plane, _) in (0..).zip(watch.planes()) {
                words.push(start + offset + plane * plane_bytes);
                if memory.is_local() {
                    let stamps = self.span(memory).end.div_ceil(watch.granule);
                    words.extend([self.copies(memory), stamps, stamps * STAMP_BYTES, STAMP_BYTES]);
                } else {
                    words.extend(self.axes(memory).map(|(extent, _)| extent));
                    words.extend(self.axes(memory).map(|(_, stride)| stride.wrapping_mul(watch.scale())));
                }
            }
        }
        words.push(judge);
        words
    }

    /// `members` are memories with their spans, lowest first.
    fn add_region(&mut self, members: &[(usize, Range<u64>)]) {
        let memories = &self.subject.memories;
        let (start, end) = (members[0].1.start, members.iter().fold(0, |end, (_, span)| span.end.max(end)));
        let (mut usage, mut distances) = (Usage::default(), STAMP_BYTES);
        for memory in members.iter().map(|&(number, _)| &memories[number]) {
            usage.add(memory.usage);
            let strides = self.axes(memory).filter(|&(extent, _)| extent > 1).map(|(_, stride)| stride);
            distances = strides.fold(distances, |all, stride| all | stride);
            distances |= u64::from(memory.item_bytes) | (self.first(memory) - start);
        }
        let (leader, granule) = (&memories[members[0].0], 1 << (distances | usage.sizes).trailing_zeros());
        let watch = Watch::new(self.subject, usage, granule, leader.is_local());
        let stamps = (end - start).div_ceil(granule).saturating_mul(self.copies(leader));
        let plane_bytes = (stamps.min(1 << 56) * STAMP_BYTES).next_multiple_of(64) + GAP;
        for &(number, _) in members {
            let first = (self.first(&memories[number]) - start).wrapping_mul(watch.scale());
            self.places[number] = (self.bytes.wrapping_add(first), plane_bytes);
            self.scheme.watches[number] = watch;
            // The fields of a record may be anywhere in it.
            self.is_aligned &=
                watch.planes().count() == 0 || u64::from(memories[number].item_bytes) <= granule;
        }
        self.bytes = self.bytes.saturating_add(plane_bytes * watch.planes().count() as u64);
    }

    /// Groups take turns with one shadow of local memory, unless they wait for each other.
    fn copies(&self, memory: &Memory) -> u64 {
        let groups = self.launch.sizes.iter().zip(self.launch.group).map(|(size, members)| size / members);
        let is_kept = memory.is_local() && self.subject.features.has_grid_barriers;
        if is_kept { groups.product::<i64>() as u64 } else { 1 }
    }

    fn first(&self, memory: &Memory) -> u64 {
        if let Root::Word(word) = memory.root { self.launch.words[word as usize] } else { 0 }
    }

    /// The extent and the stride of each axis.
    fn axes(&self, memory: &Memory) -> impl Iterator<Item = (u64, u64)> + use<'a> {
        let shape =
            if let Root::Word(word) = memory.root { &self.launch.words[word as usize + 1..] } else { &[] };
        shape[..memory.rank].iter().copied().zip(shape[memory.rank..].iter().copied())
    }

    /// From its lowest byte to its highest. An empty array counts as one element.
    fn span(&self, memory: &Memory) -> Range<u64> {
        if let Root::Local(id) = memory.root {
            return 0..match self.subject.kernel.module.locals[id] {
                LocalMemory::Bytes(bytes) => bytes,
                LocalMemory::Argument { word } => self.launch.words[word as usize],
            };
        }
        let mut span = self.first(memory)..self.first(memory) + u64::from(memory.item_bytes);
        if self.axes(memory).all(|(extent, _)| extent > 0) {
            for (extent, stride) in self.axes(memory) {
                let side = if (stride as i64) < 0 { &mut span.start } else { &mut span.end };
                *side = side.wrapping_add(stride.wrapping_mul(extent - 1));
            }
        }
        span
    }
}
