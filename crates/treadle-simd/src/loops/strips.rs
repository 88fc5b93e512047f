//! The strips of a widened loop: gangs run one, and then the tail runs it on what they saved.

use std::rc::Rc;

use treadle_ir::{Binary, Compare, Inst, LoopBounds, Region, Value, Values};
use treadle_opt::{Builder, Copier, poll_for_pass};

use super::carried::Carried;
use super::emit::Loops;
use super::sieve::for_each_active;
use super::{Plan, STRIP};

/// The strip of a tail that mostly waits.
const SHORT_STRIP: i64 = 16;
/// With this many active trips in a strip, branches are predicted well, and sifting stops.
const DENSE_STRIP: i128 = STRIP as i128 * 13 / 16;

pub(super) struct Tail<'a> {
    plan: Rc<Plan<'a>>,
    buffers: Values,
    /// The trip's place in its strip.
    place: Value,
}

impl Plan<'_> {
    /// While a tail waits on a chain of floats, the processor runs ahead into the next gangs, if those are near.
    fn strip(&self) -> i64 {
        let (function, carried) = (self.trip.function, self.split.carried_in_tail(&self.trip));
        let waits = self.split.sieve.is_none() && carried.iter().any(|&it| function.scalar(it).is_float());
        if waits && !function.has_loop(self.trip.body) {
            SHORT_STRIP.max(self.choice.gang.width.into())
        } else {
            STRIP
        }
    }
}

impl Tail<'_> {
    pub(super) fn replace(&self, copier: &Copier<'_>, builder: &mut Builder, inst: Inst) -> Option<Values> {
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
    /// Runs the trips before `whole`, unless a gang stops earlier.
    pub(super) fn strips(
        &mut self,
        copier: &mut Copier<'_>,
        builder: &mut Builder,
        plan: &Rc<Plan<'a>>,
        whole: Value,
        start: &[Value],
    ) -> Values {
        let (source, Plan { trip, split, .. }) = (copier.source, &**plan);
        if !source[trip.body].bounds.is_short {
            poll_for_pass(builder, whole, trip.has_exits());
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
                let end = builder.binary_with(Binary::Add, state[0], plan.strip().into());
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

    /// The most values that the loops in a region save at one time.
    pub(super) fn most_saved(&self, region: Region) -> usize {
        let function = self.nest.function;
        let saved = |&inst: &Inst| {
            let inner = function[inst].op.regions().into_iter().map(|inner| self.most_saved(inner)).max();
            self.plans[inst].as_ref().map_or(0, |plan| plan.split.buffer_count()) + inner.unwrap_or(0)
        };
        function[region].insts.iter().map(saved).max().unwrap_or(0)
    }
}
