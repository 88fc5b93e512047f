//! Copies a function, with a guard and a call of the gangs in front of each loop that is widened.

use std::rc::Rc;

use cranelift_entity::{SecondaryMap, packed_option::PackedOption};
use treadle_ir::{
    Binary, Compare, FuncId, Function, Inlining, Inst, LoopBounds, Op, Region, Remark, Scalar, Type, Value,
    Values,
};
use treadle_opt::{Builder, Copier, Rule, hoist_loop_checks, rewrite};

use super::carried::Carried;
use super::dependence::Test;
use super::guard::guard;
use super::sieve::for_each_active;
use super::trip::Trip;
use super::{Nest, Plan, STRIP, stagger, unchecked};
use crate::widen::{Sweep, Trips, widen};
use crate::{Choice, Vectorized};

/// With this many active trips in a strip, branches are predicted well, and sifting stops.
const DENSE_STRIP: i128 = STRIP as i128 * 13 / 16;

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
    nest: &'a Nest<'a>,
    plans: SecondaryMap<Inst, Option<Rc<Plan<'a>>>>,
    /// The widened functions of each loop: for whole gangs, and masked.
    gangs: SecondaryMap<Inst, [PackedOption<FuncId>; 2]>,
    pub(super) result: &'m mut Vectorized,
    /// Loops that run one after another share these, which keeps the frame small.
    strip_buffers: Option<Values>,
    /// The tails that are being copied.
    tails: Vec<Tail<'a>>,
    /// The scalar loops that are being copied without their checks.
    pub(super) unguarded: Vec<Rc<Trip<'a>>>,
    /// Whether what is being copied runs only for a few trips that did not fill a gang.
    is_remainder: bool,
}

struct Tail<'a> {
    plan: Rc<Plan<'a>>,
    buffers: Values,
    /// The trip's place in its strip.
    place: Value,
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

impl Tail<'_> {
    fn replace(&self, copier: &Copier<'_>, builder: &mut Builder, inst: Inst) -> Option<Values> {
        let (source, Plan { trip, split, .. }) = (copier.source, &*self.plan);
        let statement = source[trip.body].insts.iter().position(|&other| other == inst);
        if statement.is_none_or(|statement| split.is_in_tail[statement]) || split.recomputed.contains(inst) {
            return trip.unguarded(copier, builder, inst);
        }
        let fetch = |&result: &Value| {
            let scalar = source.scalar(result);
            let Some(position) = split.saved.iter().position(|&saved| saved == result) else {
                return builder.number(scalar, 0);
            };
            let offset = builder.binary_with(Binary::Mul, self.place, scalar.in_memory().bytes().into());
            let value = builder.load(self.buffers[position], offset, scalar.in_memory());
            builder.cast(value, scalar)
        };
        Some(source[inst].results.iter().map(fetch).collect())
    }
}

impl<'a> Loops<'a, '_> {
    fn widened(&mut self, copier: &mut Copier<'_>, builder: &mut Builder, plan: &Rc<Plan<'a>>) -> Values {
        let (trip, split, choice, masked) = (&plan.trip, &plan.split, &plan.choice, &plan.masked);
        let args = copier.args(builder, trip.inst);
        let count = trip_count(builder, args[0], args[1], trip.step);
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

        // The number of trips that are done, and the carried values after them.
        let start: Values = [builder.int(0)].into_iter().chain(args[3..].iter().copied()).collect();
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

    /// The most values that the loops in a region save at one time.
    fn most_saved(&self, region: Region) -> usize {
        let function = self.nest.function;
        let saved = |&inst: &Inst| {
            let inner = function[inst].op.regions().into_iter().map(|inner| self.most_saved(inner)).max();
            self.plans[inst].as_ref().map_or(0, |plan| plan.split.buffer_count()) + inner.unwrap_or(0)
        };
        function[region].insts.iter().map(saved).max().unwrap_or(0)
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
        let source = copier.source;
        let (mut args, types) =
            (trip.params_at(copier, builder, state[0], &state[1..]), builder.function.types(&state[1..]));
        args[0] = state[0];
        args.insert_from_slice(1, &[end, builder.int(1)]);
        builder.count(
            &args,
            LoopBounds { is_rising: true, ..source[trip.body].bounds },
            |builder, mut params| {
                params[0] = trip.params_at(copier, builder, params[0], &[])[0];
                copier.inline(builder, self, trip.body, &params, &types)
            },
        )
    }

    /// Emits code whose loops are left as they are, if it `is_brief`.
    pub(super) fn as_remainder<T>(&mut self, is_brief: bool, emit: impl FnOnce(&mut Self) -> T) -> T {
        let was_remainder = std::mem::replace(&mut self.is_remainder, is_brief);
        let result = emit(self);
        self.is_remainder = was_remainder;
        result
    }

    /// Runs the trips before `whole`, unless a gang stops earlier.
    fn strips(
        &mut self,
        copier: &mut Copier<'_>,
        builder: &mut Builder,
        plan: &Rc<Plan<'a>>,
        whole: Value,
        start: &[Value],
    ) -> Values {
        let (source, Plan { trip, split, .. }) = (copier.source, &**plan);
        if !source[trip.body].bounds.is_short {
            builder.emit(Op::Poll, &[whole], &[]);
        }
        if !split.has_tail() {
            return self.call_gangs(copier, builder, plan, whole, start, &[]);
        }
        let taken = self.tails.iter().map(|tail| tail.buffers.len()).sum();
        let buffers: Values =
            self.strip_buffers.iter().flatten().skip(taken).take(split.buffer_count()).copied().collect();
        let types = builder.function.types(start);
        builder.block(&types, |builder, after| {
            builder.repeat(start, |builder, again, state| {
                let end = builder.binary_with(Binary::Add, state[0], STRIP.into());
                let end = builder.binary(Binary::Min, end, whole);
                let mut next = self.call_gangs(copier, builder, plan, end, &state, &buffers);
                let bounds = LoopBounds {
                    is_short: !source.has_loop(trip.body),
                    is_rising: true,
                    ..LoopBounds::default()
                };
                let mut run = |builder: &mut Builder, place: Value, carried: &[Value]| {
                    let number = builder.binary(Binary::Add, state[0], place);
                    let params = trip.params_at(copier, builder, number, carried);
                    self.tails.push(Tail { plan: plan.clone(), buffers: buffers.clone(), place });
                    let next = copier.inline(builder, self, trip.body, &params, &types[1..]);
                    self.tails.pop();
                    next
                };
                let length = builder.binary(Binary::Sub, next[0], state[0]);
                let mut has_stopped = builder.compare(Compare::Ne, next[0], end);
                let results = if split.sieve.is_some() {
                    let (count, results) =
                        for_each_active(builder, buffers[0], length, &state[1..], bounds, run);
                    let is_dense = builder.compare_with(Compare::Ge, count, DENSE_STRIP);
                    has_stopped = builder.binary(Binary::Or, has_stopped, is_dense);
                    results
                } else {
                    let range = [builder.int(0), length, builder.int(1)];
                    builder.count(&[&range, &state[1..]].concat(), bounds, |builder, params| {
                        run(builder, params[0], &params[1..])
                    })
                };
                for (position, _) in
                    split.carried.iter().enumerate().filter(|(_, kind)| **kind == Carried::InTail)
                {
                    next[1 + position] = results[position];
                }
                let is_last = builder.compare(Compare::Eq, end, whole);
                let is_over = builder.binary(Binary::Or, has_stopped, is_last);
                builder.when(is_over, |builder| builder.leave(after, &next));
                builder.leave(again, &next);
            });
        })
    }

    /// Runs gangs from the trip that `state` starts with, and gives the state in which they stop.
    fn call_gangs(
        &mut self,
        copier: &Copier<'_>,
        builder: &mut Builder,
        plan: &Plan<'a>,
        end: Value,
        state: &[Value],
        buffers: &[Value],
    ) -> Values {
        let Plan { split, lanes, choice, masked, .. } = plan;
        let (variables, before_all) = (split.variables(), builder.int(-1));
        let mut shared: Values = lanes.passed.iter().map(|&value| copier.value(builder, value)).collect();
        shared.extend([state[0]].into_iter().chain(buffers.iter().copied()));
        let mut call = |builder: &mut Builder, choice: &Choice, end: Value, state: &[Value]| {
            let (id, mut args, mut next) = (self.gangs(plan, choice), shared.clone(), Values::from(state));
            args.extend([state[0], end].into_iter().chain(
                variables.iter().map(|position| position.map_or(before_all, |position| state[1 + position])),
            ));
            let results = builder.emit(Op::Call(id), &args, &self.result.module.functions[id].results);
            next[0] = results[0];
            for (position, &result) in variables.iter().zip(&results[1..]) {
                position.inspect(|position| next[1 + position] = result);
            }
            next
        };
        let Some(masked) = masked else { return call(builder, choice, end, state) };
        let (middle, types) =
            (whole_gangs(builder, state[0], end, choice.gang.width), builder.function.types(state));
        let has_whole = builder.compare(Compare::Lt, state[0], middle);
        let state = builder.choose(
            has_whole,
            &types,
            |builder| call(builder, choice, middle, state),
            |_| state.into(),
        );
        let (has_arrived, has_rest) =
            (builder.compare(Compare::Eq, state[0], middle), builder.compare(Compare::Lt, middle, end));
        let goes_on = builder.binary(Binary::And, has_arrived, has_rest);
        builder.choose(goes_on, &types, |builder| call(builder, masked, end, &state), |_| state.clone())
    }

    fn gangs(&mut self, Plan { trip, split, lanes, .. }: &Plan<'a>, choice: &Choice) -> FuncId {
        let form = usize::from(choice.gang.is_masked);
        if let Some(id) = self.gangs[trip.inst][form].expand() {
            return id;
        }
        let scalar = |position: Option<usize>| {
            position.map_or(Scalar::I64, |position| trip.function.scalar(trip.carried()[position]))
        };
        let reductions: Vec<_> = split
            .reductions()
            .into_iter()
            .map(|(fold, group)| (fold, group.into_iter().map(scalar).collect()))
            .collect();
        let sweep =
            Sweep::Trips(Trips { reductions: &reductions, replays: split.replays, gives_up: split.gives_up });
        let (mut function, remarks) = lanes.with_context(trip, |context| {
            widen(&lanes.function, context, choice, sweep, &mut self.result.module)
        });
        function.inlining = Inlining::Always;
        let rest = match split.sieve {
            Some(_) => ", to find the trips that do something",
            None if split.has_tail() => ", but for what each trip needs from the last",
            None => "",
        };
        let text = format!("widened loop, gang width {}{rest}", choice.gang.width);
        self.result.remarks.extend(
            remarks
                .into_iter()
                .chain([Remark { span: trip.function[trip.inst].span, text }])
                .filter(|_| !choice.gang.is_masked),
        );
        if self.result.widest.gang.width < choice.gang.width {
            self.result.widest = choice.clone();
        }
        let id = self.result.module.functions.push(function);
        self.result.called.push(id);
        self.gangs[trip.inst][form] = id.into();
        id
    }
}

/// Where the last whole gang from `start` ends.
pub(super) fn whole_gangs(builder: &mut Builder, start: Value, limit: Value, width: u32) -> Value {
    let length = builder.binary(Binary::Sub, limit, start);
    let length = builder.binary_with(Binary::And, length, -i128::from(width));
    builder.binary(Binary::Add, start, length)
}

/// The length of a range, or as much of it as could ever run.
pub(super) fn trip_count(builder: &mut Builder, start: Value, stop: Value, step: i64) -> Value {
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
