//! Copies a function, with a guard and a call of the gangs in front of each loop that is widened.

use std::rc::Rc;

use cranelift_entity::{SecondaryMap, packed_option::PackedOption};
use treadle_ir::{
    Binary, Compare, FuncId, Function, Inst, LoopBounds, Op, Region, Scalar, Type, Value, Values,
};
use treadle_opt::{Builder, Copier, Rule, hoist_loop_checks, rewrite};

use super::carried::Carried;
use super::dependence::Test;
use super::guard::guard;
use super::strips::Tail;
use super::trip::Trip;
use super::{HEAD, Nest, Plan, STRIP, stagger, unchecked};
use crate::Vectorized;

pub(super) fn rewrite_loops<'a>(
    nest: &'a Nest<'a>,
    plans: SecondaryMap<Inst, Option<Rc<Plan<'a>>>>,
    result: &mut Vectorized,
) -> Function {
    let (gangs, tails, unguarded) = Default::default();
    rewrite(
        nest.function,
        &mut Loops { nest, plans, gangs, result, strip_buffers: None, tails, unguarded, is_remainder: false },
    )
}

pub(super) struct Loops<'a, 'm> {
    pub(super) nest: &'a Nest<'a>,
    pub(super) plans: SecondaryMap<Inst, Option<Rc<Plan<'a>>>>,
    /// The widened functions of each loop: for whole gangs, and masked.
    pub(super) gangs: SecondaryMap<Inst, [PackedOption<FuncId>; 2]>,
    pub(super) result: &'m mut Vectorized,
    /// Loops that run one after another share these, which keeps the frame small.
    pub(super) strip_buffers: Option<Values>,
    /// The tails that are being copied.
    pub(super) tails: Vec<Tail<'a>>,
    /// The scalar loops that are being copied without their checks.
    pub(super) unguarded: Vec<Rc<Trip<'a>>>,
    /// Whether what is being copied runs only for a few trips that did not fill a gang.
    is_remainder: bool,
}

impl Rule for Loops<'_, '_> {
    fn replace(&mut self, copier: &mut Copier<'_>, builder: &mut Builder, inst: Inst) -> Option<Values> {
        // The first instruction comes before all others.
        if self.strip_buffers.is_none() {
            let make = |_| builder.emit(Op::Stack(8 * STRIP as u32), &[], &[Scalar::Ptr.into()])[0];
            self.strip_buffers = Some((0..self.most_saved(copier.source.body)).map(make).collect());
        }
        if let Some(results) = self.tails.iter().rev().find_map(|tail| tail.replace(copier, builder, inst)) {
            return Some(results);
        }
        if let Some(results) = self.unguarded.iter().find_map(|trip| trip.unguarded(copier, builder, inst)) {
            return Some(results);
        }
        let (Op::For(body), false) = (copier.source[inst].op, self.is_remainder || builder.is_cold()) else {
            return None;
        };
        match self.plans[inst].clone() {
            Some(plan) => Some(self.widened(copier, builder, &plan)),
            None if let Some(plan) = stagger::plan(self.nest, inst, body)
                && !self.has_inner_plan(body) =>
            {
                Some(self.staggered(copier, builder, &plan))
            }
            None if let Some(trip) = unchecked::plan(self.nest, inst, body) => {
                Some(self.unchecked(copier, builder, &Rc::new(trip)))
            }
            None => hoist_loop_checks(copier, builder, inst),
        }
    }
}

impl<'a> Loops<'a, '_> {
    fn widened(&mut self, copier: &mut Copier<'_>, builder: &mut Builder, plan: &Rc<Plan<'a>>) -> Values {
        let (trip, split, choice, masked) = (&plan.trip, &plan.split, &plan.choice, &plan.masked);
        let args = copier.args(builder, trip.inst);
        let count = trip.count(builder, &args);
        // The number of trips that are done, and the carried values after them.
        let mut start: Values = [builder.int(0)].into_iter().chain(args[3..].iter().copied()).collect();
        if trip.has_exits() && self.nest.context.forced_width.is_none() {
            let head = builder.binary_with(Binary::Min, count, HEAD);
            let bounds = LoopBounds { is_short: true, ..copier.source[trip.body].bounds };
            start =
                self.as_remainder(true, |this| this.scalar(copier, builder, trip, (head, bounds), &start));
            start.insert(0, head);
        }
        let shared = builder.binary_with(Binary::Sub, count, split.carried.contains(&Carried::Last).into());
        let least = if masked.is_some() { 1 } else { choice.gang.width };
        let has_gang = builder.compare_with(Compare::Ge, shared, least.into());
        let crossings =
            split.tests.iter().filter(|test| matches!(test, Test::Crossing(_))).map(|_| Scalar::I64.into());
        let types: Vec<Type> =
            [Scalar::Bool, Scalar::I64, Scalar::I64].into_iter().map(Type::from).chain(crossings).collect();
        let (is_likely, mut is_certain) = (split.tests.is_empty() && trip.unit_strides.is_empty(), false);
        let test = |builder: &mut Builder| {
            let verdict = guard(trip, &split.tests, copier, builder, count, choice.gang.width);
            is_certain = builder.function.as_int(verdict[0]) == Some(1);
            verdict
        };
        let verdict = builder.choose(has_gang, &types, test, |builder| builder.placeholders(&types));
        let (passes, first, interior_end, crossings) = (verdict[0], verdict[1], verdict[2], &verdict[3..]);

        if crossings.is_empty() && trip.margins.is_empty() {
            let state = self.gangs_up_to(copier, builder, plan, passes, shared, &start);
            let may_stop = split.gives_up
                || (split.replays && trip.actions.iter().any(|action| trip.may_fail(action.inst)));
            if is_certain && masked.is_some() && shared == count && !may_stop {
                return trip.params_at(copier, builder, count, &state[1..])[1..].into();
            }
            return self
                .as_remainder(is_likely, |this| this.scalar_up_to(copier, builder, trip, count, &state));
        }
        builder.block(&builder.function.types(&args[3..]), |builder, after| {
            builder.repeat(&start, |builder, again, state| {
                // Gangs run up to `limit`, and the loop itself from there up to `past`.
                let (mut limit, mut past) = (builder.binary(Binary::Min, shared, interior_end), count);
                for &crossing in crossings {
                    let second = builder.binary_with(Binary::Add, crossing, 1);
                    let (is_ahead, is_nearer) = (
                        builder.compare(Compare::Ge, second, state[0]),
                        builder.compare(Compare::Lt, crossing, limit),
                    );
                    let (is_next, after) = (
                        builder.binary(Binary::And, is_ahead, is_nearer),
                        builder.binary_with(Binary::Add, crossing, 2),
                    );
                    (limit, past) =
                        (builder.select(is_next, crossing, limit), builder.select(is_next, after, past));
                }
                let is_border = builder.compare(Compare::Lt, state[0], first);
                (limit, past) =
                    (builder.select(is_border, state[0], limit), builder.select(is_border, first, past));
                let state = self.gangs_up_to(copier, builder, plan, passes, limit, &state);
                let past = builder.binary(Binary::Min, past, count);
                let end = builder.select(passes, past, count);
                let mut next = self
                    .as_remainder(is_likely, |this| this.scalar_up_to(copier, builder, trip, end, &state));
                let is_over = builder.compare(Compare::Eq, end, count);
                builder.when(is_over, |builder| builder.leave(after, &next));
                next.insert(0, end);
                builder.leave(again, &next);
            });
        })
    }

    /// Whether gangs are to run an inner loop with no tail that waits on itself.
    fn has_inner_plan(&self, body: Region) -> bool {
        let mut has_plan = false;
        self.nest.function.walk(body, &mut |inst| {
            let is_wide = |plan: &Rc<Plan<'_>>| {
                !plan.split.has_tail() || plan.split.sieve.is_some() || plan.masked.is_some()
            };
            has_plan |= self.plans[inst].as_ref().is_some_and(is_wide);
        });
        has_plan
    }

    /// Runs gangs over what they can of the trips before `limit`.
    fn gangs_up_to(
        &mut self,
        copier: &mut Copier<'_>,
        builder: &mut Builder,
        plan: &Rc<Plan<'a>>,
        passes: Value,
        limit: Value,
        state: &[Value],
    ) -> Values {
        let end = if plan.masked.is_some() {
            limit
        } else {
            whole_gangs(builder, state[0], limit, plan.choice.gang.width)
        };
        let has_trips = builder.compare(Compare::Lt, state[0], end);
        let runs = builder.binary(Binary::And, passes, has_trips);
        let types = builder.function.types(state);
        builder.choose(
            runs,
            &types,
            |builder| self.strips(copier, builder, plan, end, state),
            |_| state.into(),
        )
    }

    /// Runs the loop as it was written, from the trip that `state` starts with. Gives the carried values.
    pub(super) fn scalar_up_to(
        &mut self,
        copier: &mut Copier<'_>,
        builder: &mut Builder,
        trip: &Trip<'a>,
        end: Value,
        state: &[Value],
    ) -> Values {
        self.scalar(copier, builder, trip, (end, copier.source[trip.body].bounds), state)
    }

    fn scalar(
        &mut self,
        copier: &mut Copier<'_>,
        builder: &mut Builder,
        trip: &Trip<'a>,
        (end, bounds): (Value, LoopBounds),
        state: &[Value],
    ) -> Values {
        let (mut args, types) =
            (trip.params_at(copier, builder, state[0], &state[1..]), builder.function.types(&state[1..]));
        args[0] = state[0];
        args.insert_from_slice(1, &[end, builder.int(1)]);
        builder.count(&args, LoopBounds { is_rising: true, ..bounds }, |builder, mut params| {
            params[0] = trip.params_at(copier, builder, params[0], &[])[0];
            copier.inline(builder, self, trip.body, &params, &types)
        })
    }

    /// Emits code whose loops are left as they are, if it `is_brief`.
    pub(super) fn as_remainder<T>(&mut self, is_brief: bool, emit: impl FnOnce(&mut Self) -> T) -> T {
        let was_remainder = std::mem::replace(&mut self.is_remainder, is_brief);
        let result = emit(self);
        self.is_remainder = was_remainder;
        result
    }
}

impl Trip<'_> {
    /// As [`trip_count`], with the copies of its operands.
    pub(super) fn count(&self, builder: &mut Builder, args: &[Value]) -> Value {
        if self.step.abs() > 1 || self.nest.most_trips(self.inst) > 1 << 62 {
            return trip_count(builder, args[0], args[1], self.step);
        }
        let (low, high) = if self.step > 0 { (args[0], args[1]) } else { (args[1], args[0]) };
        let high = builder.binary(Binary::Max, high, low);
        builder.binary(Binary::Sub, high, low)
    }
}

/// Where the last whole gang from `start` ends.
pub(crate) fn whole_gangs(builder: &mut Builder, start: Value, limit: Value, width: u32) -> Value {
    let length = builder.binary(Binary::Sub, limit, start);
    let length = builder.binary_with(Binary::And, length, -i128::from(width));
    builder.binary(Binary::Add, start, length)
}

/// The length of a range, or as much of it as could ever run.
pub(crate) fn trip_count(builder: &mut Builder, start: Value, stop: Value, step: i64) -> Value {
    let (low, high) = if step > 0 { (start, stop) } else { (stop, start) };
    let (has_trips, distance) =
        (builder.compare(Compare::Lt, low, high), builder.binary(Binary::Sub, high, low));
    let last = builder.binary_with(Binary::Sub, distance, 1);
    let last = builder.cast(last, Scalar::U64);
    let last = builder.binary_with(Binary::FloorDiv, last, step.abs().into());
    let last = builder.binary_with(Binary::Min, last, 1 << 62);
    let (last, none) = (builder.cast(last, Scalar::I64), builder.int(0));
    let count = builder.binary_with(Binary::Add, last, 1);
    builder.select(has_trips, count, none)
}
