//! The test of one access against the shadow.
//!
//! The lanes of a gang may have the same element. Each then finds the old stamp there, and one of them leaves
//! its own. So a stamp is read back after it is stored: the other lanes then see their rival.

use smallvec::SmallVec;
use treadle_ir::{Ambient, Binary, Scalar, Value, Values};
use treadle_opt::Builder;

use super::Pass;
use super::clock::Clock;
use crate::judge::Event;
use crate::phases::Phase;
use crate::shadow::STAMP_BYTES;
use crate::subject::Class;

#[derive(Clone, Copy)]
pub(super) struct Plane {
    pub(super) class: Class,
    /// The first word of its argument.
    pub(super) word: u32,
}

impl Plane {
    fn buffer(self, builder: &mut Builder) -> Value {
        builder.word(self.word, Scalar::Ptr)
    }

    fn load(self, builder: &mut Builder, offset: Value) -> Value {
        let buffer = self.buffer(builder);
        builder.load(buffer, offset, Scalar::I64)
    }

    fn store(self, builder: &mut Builder, offset: Value, stamp: Value) {
        let buffer = self.buffer(builder);
        builder.store(buffer, offset, stamp);
    }
}

pub(super) struct Test {
    pub(super) memory: usize,
    pub(super) class: Class,
    pub(super) phase: Phase,
    pub(super) site: u64,
    /// The address of the buffer, as an `I64`.
    pub(super) start: Value,
    pub(super) offset: Value,
    pub(super) bytes: u64,
    /// Whether what the memory held matters.
    pub(super) needs_contents: bool,
}

impl Test {
    pub(super) fn address(&self, builder: &mut Builder) -> Value {
        builder.binary(Binary::Add, self.start, self.offset)
    }
}

impl Pass<'_> {
    pub(super) fn test(&mut self, builder: &mut Builder, clock: &Clock, test: &Test) {
        let watch = self.scheme.watches[test.memory];
        let Some(&first) = self.planes[test.memory].first() else { return };
        let mut offset = builder.binary_with(Binary::Mul, test.offset, watch.scale().into());
        if self.subject.memories[test.memory].is_local() && self.subject.features.has_grid_barriers {
            // The plane has a row for each group: its words are an address, two extents and two strides.
            let (group, stride) = (clock.group(builder), builder.ambient(Ambient::Word(first.word + 3)));
            let row = builder.binary(Binary::Mul, group, stride);
            offset = builder.binary(Binary::Add, offset, row);
        }
        for granule in 0..test.bytes / watch.granule {
            let offset = builder.binary_with(Binary::Add, offset, (granule * STAMP_BYTES).into());
            self.test_granule(builder, clock, test, offset);
        }
    }

    fn test_granule(&mut self, builder: &mut Builder, clock: &Clock, test: &Test, offset: Value) {
        let (planes, is_local) =
            (self.planes[test.memory].clone(), self.subject.memories[test.memory].is_local());
        let (watch, must_be_set) = (self.scheme.watches[test.memory], is_local && test.needs_contents);
        // Each with whether it is surely harmless.
        let (mut found, mut rivals, mut writers) = (Vec::new(), Values::new(), Values::new());
        for plane in &planes {
            let old = plane.load(builder, offset);
            writers.extend(plane.class.writes().then_some(old));
            let is_rival = watch.may_meet(test.class, test.phase, plane.class);
            let passes = match (must_be_set && plane.class == Class::Write, is_rival) {
                (true, true) => clock.is_ordered_in_group(builder, old),
                (true, false) => clock.is_of_group(builder, old),
                (false, true) => clock.is_ordered(builder, old, is_local),
                (false, false) => continue,
            };
            found.push((old, passes));
            rivals.extend(is_rival.then_some(old));
        }
        let stamp = clock.stamp(builder, test.site);
        let is_own = |plane: &Plane| plane.class == test.class && watch.records(test.class, test.phase);
        match SmallVec::<[_; 2]>::from_iter(planes.into_iter().filter(is_own))[..] {
            [only] => {
                only.store(builder, offset, stamp);
                let kept = only.load(builder, offset);
                found.push((kept, clock.is_own(builder, kept)));
                rivals.push(kept);
            }
            [first, last] => {
                let old = first.load(builder, offset);
                let is_covered = clock.is_ordered(builder, old, is_local);
                builder.when(is_covered, |builder| first.store(builder, offset, stamp));
                let kept = first.load(builder, offset);
                let is_first = clock.is_own(builder, kept);
                let is_later = builder.not(is_first);
                builder.when(is_later, |builder| last.store(builder, offset, stamp));
            }
            _ => {}
        }
        if self.scheme.format.keeps_evidence() {
            let rival = found
                .iter()
                .rfold(builder.int(0), |later, &(old, passes)| builder.select(passes, later, old));
            return clock.accuse(builder, rival, test.site);
        }
        let is_safe = found
            .iter()
            .fold(builder.number(Scalar::Bool, 1), |all, it| builder.binary(Binary::And, all, it.1));
        let is_suspect = builder.not(is_safe);
        builder.when(is_suspect, |builder| {
            builder.mark_cold();
            let none = builder.int(0);
            for rival in &mut rivals {
                let is_ordered = clock.is_ordered(builder, *rival, is_local);
                *rival = builder.select(is_ordered, none, *rival);
            }
            let plain = builder.int(if is_local { Event::LocalAccess } else { Event::GlobalAccess } as i64);
            let initial = if must_be_set { builder.int(Event::UnsetAccess as i64) } else { plain };
            let event = writers.iter().fold(initial, |event, &writer| {
                let is_set = clock.is_of_group(builder, writer);
                builder.select(is_set, plain, event)
            });
            let address = test.address(builder);
            self.tell(builder, clock, event, test.site, address, &rivals);
        });
    }
}
