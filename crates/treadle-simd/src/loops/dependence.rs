//! Whether two accesses, one of them a store, let the trips of a loop run side by side.

use treadle_ir::{Inst, Op, Value};
use treadle_opt::Root;

use super::linear::{Linear, Polynomial};
use super::trip::{Action, Trip};

/// A dependence over this many trips or more leaves room for a gang.
const FAR_TRIPS: i64 = 64;

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Footprint {
    pub(super) buffer: Value,
    pub(super) offset: Linear,
    pub(super) bytes: i64,
}

/// What a guard must test.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Test {
    /// The two buffers, which are either the same or apart, are not the same.
    Distinct([Value; 2]),
    /// Trips that run together do not meet in these accesses, which are in the order of the source.
    Apart {
        accesses: Box<[Footprint; 2]>,
        /// Whether the first may also read what later trips of the second write.
        may_read_ahead: bool,
        /// Whether the second runs a whole strip after the first.
        spans_strip: bool,
    },
    /// A load stays in one place, which a store may pass. The trips that write there run alone.
    Crossing(Box<[Footprint; 2]>),
    /// A condition that is the same on every trip.
    Holds(Value),
    /// The access would be inside its array on every trip.
    Inside(Box<Footprint>),
    /// The first is no more than the size of the second.
    Spans([Polynomial; 2]),
}

/// Two accesses meet, or may as far as a guard could tell.
pub(super) struct Conflict;

impl Trip<'_> {
    pub(super) fn footprint(&self, access: Inst) -> Option<Footprint> {
        let (args, ty) = (&self.function[access].args, self.function.accessed(access)?);
        Some(Footprint { buffer: args[0], offset: self.linear(args[1])?, bytes: ty.scalar.bytes().into() })
    }

    /// `actions` are in the order of the source, and may be the same one.
    pub(super) fn test(&self, actions: [Action; 2], spans_strip: bool) -> Result<Option<Test>, Conflict> {
        let function = self.function;
        let [first, second] = actions.map(|action| &function[action.inst]);
        let buffers = [first.args[0], second.args[0]];
        if (first.op, second.op) == (Op::Load, Op::Load) || !self.nest.roots.may_alias(buffers[0], buffers[1])
        {
            return Ok(None);
        }
        if buffers.iter().any(|&buffer| self.nest.context.kernel.is_shadow(function, buffer)) {
            return Ok(None);
        }
        if !buffers.iter().all(|&buffer| self.is_invariant(buffer)) {
            return Err(Conflict);
        }
        let is_whole = |root: &Root| match root {
            Root::Word(_) => self.nest.context.are_arrays_apart,
            Root::Passed | Root::Unknown => false,
            _ => true,
        };
        if buffers[0] != buffers[1]
            && buffers.iter().flat_map(|&buffer| self.nest.roots.of(buffer)).all(is_whole)
        {
            return Ok(Some(Test::Distinct([buffers[0].min(buffers[1]), buffers[0].max(buffers[1])])));
        }
        let accesses = [
            self.footprint(actions[0].inst).ok_or(Conflict)?,
            self.footprint(actions[1].inst).ok_or(Conflict)?,
        ];
        let may_read_ahead = first.op == Op::Load && actions.iter().all(|action| action.inner_loop.is_none());
        if buffers[0] == buffers[1] {
            let [x, y] = &accesses;
            let is_own_element = x == y && x.offset.spreads.is_empty();
            if is_own_element
                && x.offset.step.as_constant().is_some_and(|step| step.unsigned_abs() >= x.bytes as u64)
            {
                return Ok(None);
            }
            let is_fixed_store =
                |(data, access): (Op, &Footprint)| data == Op::Store && access.offset.step.is_zero();
            if [(first.op, x), (second.op, y)].into_iter().any(is_fixed_store)
                || surely_meet(x, y, may_read_ahead)
            {
                return Err(Conflict);
            }
            let [fixed, moving] = if x.offset.step.is_zero() { [x, y] } else { [y, x] };
            let is_simple =
                fixed.offset.step.is_zero() && accesses.iter().all(|access| access.offset.spreads.is_empty());
            let strides = |step: i64| step.unsigned_abs() >= x.bytes.max(y.bytes) as u64;
            if is_simple && !spans_strip && moving.offset.step.as_constant().is_some_and(strides) {
                return Ok(Some(Test::Crossing(Box::new([fixed.clone(), moving.clone()]))));
            }
        }
        Ok(Some(Test::Apart { accesses: Box::new(accesses), may_read_ahead, spans_strip }))
    }
}

/// Whether a test of two accesses to one buffer is so likely to fail that it is not worth compiling.
fn surely_meet(first: &Footprint, second: &Footprint, may_read_ahead: bool) -> bool {
    let (x, y) = (&first.offset, &second.offset);
    if x.step != y.step {
        return !x.step.is_zero() && !y.step.is_zero();
    }
    if x.step.is_zero() {
        return true;
    }
    let (trips, rest) = y.base.clone().minus(&x.base).divided(&x.step, f64::trunc);
    let is_in_loop = !x.spreads.is_empty() || !y.spreads.is_empty();
    let is_near = trips != 0 && trips.unsigned_abs() < FAR_TRIPS as u64 && !(may_read_ahead && trips < 0);
    // An inner loop that moves as the trips do covers its neighbours' elements.
    let is_covered = x.spreads.values().chain(y.spreads.values()).any(|coefficient| *coefficient == x.step);
    is_covered || (is_near && (is_in_loop || rest.as_constant().is_some()))
}
