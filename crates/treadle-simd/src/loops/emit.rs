//! Copies a function, with a guard and a call of the gangs in front of each loop that is widened.

use std::rc::Rc;

use cranelift_entity::{SecondaryMap, packed_option::PackedOption};
use treadle_ir::{
    Binary, Compare, FuncId, Function, Inlining, Inst, LoopBounds, Op, Remark, Scalar, Value, Values,
};
use treadle_opt::{Builder, Copier, Rule, hoist_loop_checks, rewrite};

use super::carried::Carried;
use super::guard::guard;
use super::{Plan, STRIP, stored};
use crate::Vectorized;
use crate::widen::{Sweep, Trips, widen};

pub(super) fn rewrite_loops(
    function: &Function,
    plans: SecondaryMap<Inst, Option<Rc<Plan<'_>>>>,
    result: &mut Vectorized,
) -> Function {
    rewrite(
        function,
        &mut Loops { plans, gangs: SecondaryMap::new(), result, tails: Vec::new(), is_remainder: false },
    )
}

struct Loops<'a, 'm> {
    plans: SecondaryMap<Inst, Option<Rc<Plan<'a>>>>,
    /// The widened function of each loop.
    gangs: SecondaryMap<Inst, PackedOption<FuncId>>,
    result: &'m mut Vectorized,
    /// The tails that are being copied.
    tails: Vec<Tail<'a>>,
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
        if let Some(results) = self.tails.iter().rev().find_map(|tail| tail.replace(copier, builder, inst)) {
            return Some(results);
        }
        match self.plans[inst].clone() {
            _ if self.is_remainder || builder.is_cold() => None,
            Some(plan) => Some(self.widened(copier, builder, &plan)),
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
            let offset = builder.binary_with(Binary::Mul, self.place, stored(scalar).bytes().into());
            let value = builder.load(self.buffers[position], offset, stored(scalar));
            builder.cast(value, scalar)
        };
        Some(source[inst].results.iter().map(fetch).collect())
    }
}

impl<'a> Loops<'a, '_> {
    fn widened(&mut self, copier: &mut Copier<'_>, builder: &mut Builder, plan: &Rc<Plan<'a>>) -> Values {
        let (source, Plan { trip, split, choice, .. }) = (copier.source, &**plan);
        let (args, width) = (copier.args(builder, trip.inst), choice.gang.width);
        let count = trip_count(builder, args[0], args[1], trip.step);
        let shared = builder.binary_with(Binary::Sub, count, split.carried.contains(&Carried::Last).into());
        let whole = builder.binary_with(Binary::And, shared, -i128::from(width));
        // The number of trips that are done, and the carried values after them.
        let start: Values = [builder.int(0)].into_iter().chain(args[3..].iter().copied()).collect();
        let (types, fills_gang) =
            (builder.function.types(&start), builder.compare_with(Compare::Gt, whole, 0));
        let attempt = |builder: &mut Builder| {
            let passes = guard(trip, &split.tests, copier, builder, count, width);
            let run = |builder: &mut Builder| self.strips(copier, builder, plan, whole, &start);
            builder.choose(passes, &types, run, |_| start.clone())
        };
        let state = builder.choose(fills_gang, &types, attempt, |_| start.clone());

        let mut rest = trip.params_at(copier, builder, state[0], &state[1..]);
        // Past the last trip, an index could wrap.
        let is_over = builder.compare(Compare::Eq, state[0], count);
        rest[0] = if trip.step.abs() == 1 { rest[0] } else { builder.select(is_over, args[1], rest[0]) };
        rest.insert_from_slice(1, &args[1..3]);
        let is_likely = split.tests.is_empty() && trip.unit_strides.is_empty();
        let was_remainder = std::mem::replace(&mut self.is_remainder, is_likely);
        let results = builder.count(&rest, source[trip.body].bounds, |builder, params| {
            copier.inline(builder, self, trip.body, &params, &types[1..])
        });
        self.is_remainder = was_remainder;
        results
    }

    /// Runs the first `whole` trips, unless a gang stops before them.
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
        let room = |&value: &Value| Op::Stack(STRIP as u32 * stored(source.scalar(value)).bytes());
        let buffers: Values = split
            .saved
            .iter()
            .map(|value| builder.emit(room(value), &[], &[Scalar::Ptr.into()])[0])
            .collect();
        let types = builder.function.types(start);
        builder.block(&types, |builder, after| {
            builder.repeat(start, |builder, again, state| {
                let end = builder.binary_with(Binary::Add, state[0], STRIP.into());
                let end = builder.binary(Binary::Min, end, whole);
                let mut next = self.call_gangs(copier, builder, plan, end, &state, &buffers);
                let range = [state[0], next[0], builder.int(1)];
                let bounds = LoopBounds {
                    is_short: !source.has_loop(trip.body),
                    is_rising: true,
                    ..LoopBounds::default()
                };
                let results = builder.count(&[&range, &state[1..]].concat(), bounds, |builder, params| {
                    let place = builder.binary(Binary::Sub, params[0], state[0]);
                    let params = trip.params_at(copier, builder, params[0], &params[1..]);
                    self.tails.push(Tail { plan: plan.clone(), buffers: buffers.clone(), place });
                    let next = copier.inline(builder, self, trip.body, &params, &types[1..]);
                    self.tails.pop();
                    next
                });
                for (position, _) in
                    split.carried.iter().enumerate().filter(|(_, kind)| **kind == Carried::InTail)
                {
                    next[1 + position] = results[position];
                }
                let (has_stopped, is_last) =
                    (builder.compare(Compare::Ne, next[0], end), builder.compare(Compare::Eq, end, whole));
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
        let (id, reduced) = (self.gangs(plan), || plan.split.reductions().map(|(position, _)| 1 + position));
        let mut args: Values = plan.lanes.passed.iter().map(|&value| copier.value(builder, value)).collect();
        args.extend([state[0]].into_iter().chain(buffers.iter().copied()).chain([state[0], end]));
        args.extend(reduced().map(|position| state[position]));
        let results = builder.emit(Op::Call(id), &args, &self.result.module.functions[id].results);
        let mut next = Values::from(state);
        [0].into_iter().chain(reduced()).zip(results).for_each(|(position, result)| next[position] = result);
        next
    }

    fn gangs(&mut self, Plan { trip, split, lanes, choice }: &Plan<'a>) -> FuncId {
        if let Some(id) = self.gangs[trip.inst].expand() {
            return id;
        }
        let reductions: Vec<_> = split
            .reductions()
            .map(|(position, fold)| (fold, trip.function.scalar(trip.carried()[position])))
            .collect();
        let sweep = Sweep::Trips(Trips { reductions: &reductions, replays: split.replays });
        let (mut function, remarks) = lanes.with_context(trip, |context| {
            widen(&lanes.function, context, choice, sweep, &mut self.result.module)
        });
        function.inlining = Inlining::Always;
        let rest = if split.has_tail() { ", but for what each trip needs from the last" } else { "" };
        let text = format!("widened loop, gang width {}{rest}", choice.gang.width);
        self.result
            .remarks
            .extend(remarks.into_iter().chain([Remark { span: trip.function[trip.inst].span, text }]));
        if self.result.widest.gang.width < choice.gang.width {
            self.result.widest = choice.clone();
        }
        let id = self.result.module.functions.push(function);
        self.result.called.push(id);
        self.gangs[trip.inst] = id.into();
        id
    }
}

/// The length of a range, or as much of it as could ever run.
fn trip_count(builder: &mut Builder, start: Value, stop: Value, step: i64) -> Value {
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
