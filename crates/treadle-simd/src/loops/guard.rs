//! Emits the tests in front of a widened loop.

use rustc_hash::FxHashMap;
use treadle_ir::{Binary, Compare, Op, Scalar, Unary, Value, Values};
use treadle_opt::{Builder, Copier};

use super::STRIP;
use super::dependence::{Footprint, Test};
use super::interior::Margin;
use super::linear::{Bounds, Linear, Polynomial};
use super::trip::Trip;

/// Whether the gangs, of this width, may run the loop's `count` trips. There is at least one. Then the first
/// of those between the borders, their end, and for each crossing the first of the two trips that must run alone.
pub(super) fn guard(
    trip: &Trip<'_>,
    tests: &[Test],
    copier: &Copier<'_>,
    builder: &mut Builder,
    count: Value,
    width: u32,
) -> Values {
    let (passes, trips) = (
        builder.number(Scalar::Bool, 1),
        Stretch { low: builder.int(0), reach: builder.binary_with(Binary::Sub, count, 1) },
    );
    let mut guard = Guard { trip, copier, builder, passes, trips, known: FxHashMap::default() };
    let mut results = Values::from_slice(&guard.keep_to_interior(count));
    for &(stride, bytes) in &trip.unit_strides {
        let stride = guard.value(stride);
        let is_unit = guard.builder.compare_with(Compare::Eq, stride, bytes.into());
        guard.require(is_unit);
    }
    for data in trip
        .actions
        .iter()
        .filter(|action| trip.guarded.contains(action.inst) && trip.outcomes[action.inst].is_none())
        .map(|action| &trip.function[action.inst])
    {
        match data.op {
            Op::Check(_) => {
                let condition = guard.value(data.args[0]);
                guard.require(condition);
            }
            _ if trip.is_invariant(data.args[0]) => drop(guard.value(data.results[0])),
            _ => guard.require_within(data.args[0], data.args[1]),
        }
    }
    for test in tests {
        let passes = match test {
            Test::Crossing(accesses) => {
                let [fixed, moving] = accesses.each_ref().map(|access| &access.offset);
                let [distance, step] =
                    [&fixed.base.clone().minus(&moving.base), &moving.step].map(|it| guard.polynomial(it));
                results.push(guard.builder.binary(Binary::FloorDiv, distance, step));
                continue;
            }
            Test::Holds(condition) => guard.value(*condition),
            Test::Inside(access) => {
                guard.require_inside(access);
                continue;
            }
            Test::Spans(lengths) => {
                let [width, stride] = lengths.each_ref().map(|length| guard.polynomial(length));
                let size = guard.builder.unary(Unary::Abs, stride);
                guard.builder.compare(Compare::Le, width, size)
            }
            Test::Distinct(buffers) => {
                let [x, y] = buffers.map(|buffer| guard.address(buffer));
                guard.builder.compare(Compare::Ne, x, y)
            }
            Test::Apart { accesses, may_read_ahead, spans_strip } => {
                let window = if *spans_strip { STRIP } else { width.into() };
                let (never, not_together) =
                    (guard.never_meet(accesses), guard.do_not_meet_within(accesses, window, *may_read_ahead));
                not_together.map_or(never, |other| guard.builder.binary(Binary::Or, never, other))
            }
        };
        guard.require(passes);
    }
    results.insert(0, guard.passes);
    results
}

struct Guard<'a, 'b> {
    trip: &'a Trip<'a>,
    copier: &'a Copier<'a>,
    builder: &'b mut Builder,
    passes: Value,
    /// Those that gangs may run.
    trips: Stretch,
    known: FxHashMap<Value, Value>,
}

/// The numbers from `low` to `low + reach`, which may wrap. `reach` is far from overflowing.
#[derive(Clone, Copy)]
struct Stretch {
    low: Value,
    reach: Value,
}

impl Guard<'_, '_> {
    fn require(&mut self, condition: Value) {
        self.passes = self.builder.binary(Binary::And, self.passes, condition);
    }

    /// For a form that has grown too large since it was first found.
    fn refuse(&mut self) -> Stretch {
        self.passes = self.builder.number(Scalar::Bool, 0);
        Stretch { low: self.builder.int(0), reach: self.builder.int(0) }
    }

    /// A value that is the same on every trip.
    fn value(&mut self, value: Value) -> Value {
        let function = self.trip.function;
        let Some((op, args)) = function.producer(value).filter(|_| self.trip.inside.contains(value)) else {
            return self.copier.value(self.builder, value);
        };
        if let Some(&known) = self.known.get(&value) {
            return known;
        }
        let (args, ty): (Values, _) = (args.iter().map(|&arg| self.value(arg)).collect(), function.ty(value));
        let copy = match op {
            Op::Index { .. } => {
                let position = self.builder.wrap_index(args[0], args[1]);
                let is_inside = self.builder.is_within(position, args[1]);
                self.require(is_inside);
                position
            }
            Op::Load => {
                let load = |builder: &mut Builder| builder.emit(op, &args, &[ty]);
                self.builder.choose(self.passes, &[ty], load, |builder| builder.placeholders(&[ty]))[0]
            }
            _ => self.builder.compute(op, &args, ty),
        };
        self.known.insert(value, copy);
        copy
    }

    fn address(&mut self, buffer: Value) -> Value {
        let buffer = self.value(buffer);
        self.builder.bitcast(buffer, Scalar::I64)
    }

    fn polynomial(&mut self, polynomial: &Polynomial) -> Value {
        let mut sum = self.builder.int(0);
        for (product, &coefficient) in polynomial.0.iter().rev() {
            let mut term = self.builder.int(coefficient);
            for &factor in product {
                let factor = self.value(factor);
                let factor = self.builder.cast(factor, Scalar::I64);
                term = self.builder.binary(Binary::Mul, term, factor);
            }
            sum = self.builder.binary(Binary::Add, sum, term);
        }
        sum
    }

    fn require_below(&mut self, value: Value, bits: u32) {
        let limit = self.builder.int(1 << bits);
        let is_modest = self.builder.is_within(value, limit);
        self.require(is_modest);
    }

    fn require_far_from_wrapping(&mut self, value: Value) {
        let shifted = self.builder.binary_with(Binary::Add, value, 1 << 60);
        self.require_below(shifted, 61);
    }

    /// Narrows `trips` to those within every margin, and gives their start and end.
    fn keep_to_interior(&mut self, count: Value) -> [Value; 2] {
        let (mut first, mut end) = (self.trips.low, count);
        if self.trip.margins.is_empty() {
            return [first, end];
        }
        self.require_below(count, 42);
        for Margin { rising, bound, is_lower } in &self.trip.margins {
            let (Stretch { low, reach }, bound, step) =
                (self.first_stretch(rising), self.polynomial(bound), self.polynomial(&rising.step));
            self.require_far_from_wrapping(low);
            self.require_far_from_wrapping(bound);
            let builder = &mut *self.builder;
            if *is_lower {
                let excess = builder.binary(Binary::Sub, low, bound);
                let ahead = builder.binary(Binary::FloorDiv, excess, step);
                let start = builder.unary(Unary::Neg, ahead);
                first = builder.binary(Binary::Max, first, start);
            } else {
                let high = builder.binary(Binary::Add, low, reach);
                let room = builder.binary(Binary::Sub, bound, high);
                let last = builder.binary(Binary::FloorDiv, room, step);
                let stop = builder.binary_with(Binary::Add, last, 1);
                end = builder.binary(Binary::Min, end, stop);
            }
        }
        let (has_trips, length) =
            (self.builder.compare(Compare::Lt, first, end), self.builder.binary(Binary::Sub, end, first));
        self.require(has_trips);
        self.trips = Stretch { low: first, reach: self.builder.binary_with(Binary::Sub, length, 1) };
        [first, end]
    }

    /// Adds to `sum` a multiple of a number that covers `stretch`.
    fn spread(&mut self, sum: Stretch, coefficient: &Polynomial, stretch: Stretch) -> Stretch {
        if coefficient.is_zero() {
            return sum;
        }
        let factor = self.polynomial(coefficient);
        let size = self.builder.unary(Unary::Abs, factor);
        let bits = if coefficient.as_constant().is_some_and(|factor| factor.unsigned_abs() < 1 << 16) {
            16
        } else {
            30
        };
        self.require_below(size, bits);
        self.require_below(stretch.reach, 58 - bits);
        let builder = &mut *self.builder;
        let [start, reach] =
            [(factor, stretch.low), (size, stretch.reach)].map(|(x, y)| builder.binary(Binary::Mul, x, y));
        let (falls, lower) =
            (builder.compare_with(Compare::Lt, factor, 0), builder.binary(Binary::Sub, start, reach));
        let low = builder.select(falls, lower, start);
        Stretch {
            low: builder.binary(Binary::Add, sum.low, low),
            reach: builder.binary(Binary::Add, sum.reach, reach),
        }
    }

    /// What a form covers on the first trip.
    fn first_stretch(&mut self, form: &Linear) -> Stretch {
        let start = Stretch { low: self.polynomial(&form.base), reach: self.builder.int(0) };
        form.spreads.iter().fold(start, |sum, (&value, coefficient)| {
            let stretch = self.bounds(value);
            self.spread(sum, coefficient, stretch)
        })
    }

    fn whole_stretch(&mut self, form: &Linear) -> Stretch {
        let first = self.first_stretch(form);
        self.spread(first, &form.step, self.trips)
    }

    fn bounds(&mut self, value: Value) -> Stretch {
        let Some(bounds) = self.trip.bounds(value) else { return self.refuse() };
        let [low, high] = match bounds {
            Bounds::Fixed(low, high) => [low, high].map(|end| self.builder.int(end)),
            Bounds::Between(ends) => [0, 1].map(|side| {
                let (form, shift) = &ends[side];
                let Stretch { low, reach } = self.whole_stretch(form);
                self.require_far_from_wrapping(low);
                let end = if side == 0 { low } else { self.builder.binary(Binary::Add, low, reach) };
                self.builder.binary_with(Binary::Add, end, (*shift).into())
            }),
        };
        let reach = self.builder.binary(Binary::Sub, high, low);
        Stretch { low, reach: self.builder.binary_with(Binary::Max, reach, 0) }
    }

    fn require_within(&mut self, index: Value, extent: Value) {
        let Stretch { low, reach } = match self.trip.linear(index) {
            Some(form) => self.whole_stretch(&form),
            None => self.refuse(),
        };
        let extent = self.value(extent);
        for end in [low, self.builder.binary(Binary::Add, low, reach)] {
            let is_inside = self.builder.is_within(end, extent);
            self.require(is_inside);
        }
    }

    fn require_inside(&mut self, access: &Footprint) {
        let (Stretch { low, reach }, buffer) =
            (self.whole_stretch(&access.offset), self.value(access.buffer));
        for end in [low, self.builder.binary(Binary::Add, low, reach)] {
            match self.trip.nest.context.kernel.holds(self.builder, buffer, end, access.bytes as u32) {
                Some(is_inside) => self.require(is_inside),
                None => drop(self.refuse()),
            }
        }
    }

    /// The bytes that two accesses cover, from the start of the first one's buffer.
    fn bytes(
        &mut self,
        accesses: &[Footprint; 2],
        cover: impl Fn(&mut Self, &Linear) -> Stretch,
    ) -> [Stretch; 2] {
        let origin = self.address(accesses[0].buffer);
        accesses.each_ref().map(|access| {
            let (Stretch { low, reach }, address) =
                (cover(self, &access.offset), self.address(access.buffer));
            let shift = self.builder.binary(Binary::Sub, address, origin);
            let reach = self.builder.binary_with(Binary::Add, reach, (access.bytes - 1).into());
            Stretch { low: self.builder.binary(Binary::Add, low, shift), reach }
        })
    }

    /// Whether `y` starts more than `room` after `x` ends, and `x` after `y`, on the circle of 64-bit numbers.
    fn are_apart(&mut self, [x, y]: [Stretch; 2], room: Value) -> Value {
        let builder = &mut *self.builder;
        let [forward, backward] = [(x, y), (y, x)].map(|(first, second)| {
            let distance = builder.binary(Binary::Sub, second.low, first.low);
            let taken = builder.binary(Binary::Add, first.reach, room);
            builder.is_within(taken, distance)
        });
        builder.binary(Binary::And, forward, backward)
    }

    fn never_meet(&mut self, accesses: &[Footprint; 2]) -> Value {
        let (stretches, room) = (self.bytes(accesses, Self::whole_stretch), self.builder.int(0));
        self.are_apart(stretches, room)
    }

    /// For accesses that move together: whether no two of `window` neighbouring trips touch one byte.
    fn do_not_meet_within(
        &mut self,
        accesses: &[Footprint; 2],
        window: i64,
        may_read_ahead: bool,
    ) -> Option<Value> {
        let step = Some(&accesses[0].offset.step)
            .filter(|&step| *step == accesses[1].offset.step && !step.is_zero())?;
        let (mut accesses, mut rows) = (accesses.clone(), Vec::new());
        // Trips that go along a row stay in their own columns, whichever rows their inner loops go to.
        if let Some(step) = step.as_constant() {
            let is_row = |size: &Polynomial| {
                size.as_constant().is_none_or(|size| size.unsigned_abs() > step.unsigned_abs())
            };
            for access in &mut accesses {
                rows.extend(
                    access.offset.spreads.extract_if(.., |_, size| is_row(size)).map(|(_, size)| size),
                );
            }
        }
        let [x, y] = self.bytes(&accesses, Self::first_stretch);
        let signed_step = self.polynomial(step);
        let mut rows: Values = rows.iter().map(|size| self.polynomial(size)).collect();
        let builder = &mut *self.builder;
        rows.iter_mut().for_each(|size| *size = builder.unary(Unary::Abs, *size));
        let step = builder.unary(Unary::Abs, signed_step);
        let (room, mut distance) = (
            builder.binary_with(Binary::Mul, step, window.into()),
            builder.binary(Binary::Sub, y.low, x.low),
        );
        let mut holds = builder.number(Scalar::Bool, 1);
        if let Some(row) = rows.iter().copied().reduce(|x, y| builder.binary(Binary::Min, x, y)) {
            holds = builder.compare(Compare::Le, room, row);
            for &size in rows.iter().filter(|&&size| size != row) {
                let excess = builder.binary(Binary::Mod, size, row);
                let is_multiple = builder.compare_with(Compare::Eq, excess, 0);
                holds = builder.binary(Binary::And, holds, is_multiple);
            }
            if builder.function.as_constant(distance).is_none() {
                // Shifted, so that a field just before the first access stays near it.
                let shifted = builder.binary(Binary::Add, distance, step);
                let within_row = builder.binary(Binary::Mod, shifted, row);
                distance = builder.binary(Binary::Sub, within_row, step);
            }
        }
        let (low, far_end) =
            (builder.binary_with(Binary::Min, distance, 0), builder.binary(Binary::Add, distance, y.reach));
        let high = builder.binary(Binary::Max, x.reach, far_end);
        let cell = builder.binary(Binary::Sub, high, low);
        let is_own_cell = builder.is_within(cell, step);
        if !rows.is_empty() {
            return Some(builder.binary(Binary::And, holds, is_own_cell));
        }
        let is_far = self.are_apart([x, y], room);
        let builder = &mut *self.builder;
        let mut passes = builder.binary(Binary::Or, is_own_cell, is_far);
        if may_read_ahead
            && accesses[0].bytes == accesses[1].bytes
            && accesses.iter().all(|access| access.offset.spreads.is_empty())
        {
            let (signs, fits) =
                (builder.binary(Binary::Xor, distance, signed_step), builder.is_within(x.reach, step));
            let is_behind = builder.compare_with(Compare::Lt, signs, 0);
            let is_ahead = builder.binary(Binary::And, is_behind, fits);
            passes = builder.binary(Binary::Or, passes, is_ahead);
        }
        Some(passes)
    }
}
