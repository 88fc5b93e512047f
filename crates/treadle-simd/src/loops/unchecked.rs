//! A loop that stays scalar may still run without its linear checks, on the trips where a guard finds that they pass.

use std::rc::Rc;

use treadle_ir::{Compare, Inst, Op, Region, Scalar, Type, Value, Values};
use treadle_opt::{Builder, Copier, hoistable_checks};

use super::Nest;
use super::dependence::Test;
use super::emit::Loops;
use super::guard::guard;
use super::trip::{Goal, Trip};

/// A larger body would take too long to compile twice.
const LARGEST_BODY: usize = 1500;
/// A shorter loop does not repay its guard.
const FEWEST_TRIPS: i128 = 8;
/// Each check that goes must stand for no more than this many instructions of the body.
const INSTRUCTIONS_PER_CHECK: usize = 25;

pub(super) fn plan<'a>(nest: &'a Nest<'a>, inst: Inst, body: Region) -> Option<Trip<'a>> {
    let function = nest.function;
    let is_loop = |&statement: &Inst| function[statement].op.is_loop();
    let has_checks = function.contains(body, &|op| matches!(op, Op::Index { .. } | Op::Check(_)));
    let is_outer = function[body].insts.iter().any(is_loop);
    (has_checks && !is_outer && nest.most_trips(inst) >= FEWEST_TRIPS && function.size(body) <= LARGEST_BODY)
        .then_some(())?;
    let trip = Trip::new(nest, inst, body, Goal::Scalar).ok()?;
    let own = || trip.actions.iter().filter(|action| action.inner_loop.is_none());
    let spared = own().filter(|action| trip.guarded.contains(action.inst)).count();
    (spared > hoistable_checks(function, inst).len().max(1)
        && spared * INSTRUCTIONS_PER_CHECK >= own().count())
    .then_some(trip)
}

impl<'a> Loops<'a, '_> {
    pub(super) fn unchecked(
        &mut self,
        copier: &mut Copier<'_>,
        builder: &mut Builder,
        trip: &Rc<Trip<'a>>,
    ) -> Values {
        self.between_borders(copier, builder, trip, &[], |this, copier, builder, state, end| {
            [end].into_iter().chain(this.scalar_up_to(copier, builder, trip, end, state)).collect()
        })
    }

    /// The loop as it was written runs twice, before the trips that pass the guard and after them. `middle` takes
    /// the number of the first of those, with the carried values, and their end. It gives the same for where it stops.
    pub(super) fn between_borders(
        &mut self,
        copier: &mut Copier<'_>,
        builder: &mut Builder,
        trip: &Rc<Trip<'a>>,
        tests: &[Test],
        middle: impl FnOnce(&mut Self, &mut Copier<'_>, &mut Builder, &[Value], Value) -> Values,
    ) -> Values {
        let args = copier.args(builder, trip.inst);
        let count = trip.count(builder, &args);
        let (is_long, types) = (
            builder.compare_with(Compare::Ge, count, FEWEST_TRIPS),
            [Scalar::Bool, Scalar::I64, Scalar::I64].map(Type::from),
        );
        let test = |builder: &mut Builder| guard(trip, tests, copier, builder, count, 1);
        let verdict = builder.choose(is_long, &types, test, |builder| builder.placeholders(&types));
        let (first, end) = (builder.select(verdict[0], verdict[1], count), verdict[2]);
        let start: Values = [first, builder.int(0)].into_iter().chain(args[3..].iter().copied()).collect();
        builder.block(&builder.function.types(&args[3..]), |builder, after| {
            builder.repeat(&start, |builder, again, params| {
                builder.function[again].bounds.is_short = true;
                let (stop, state) = (params[0], &params[1..]);
                let mut carried =
                    self.as_remainder(true, |this| this.scalar_up_to(copier, builder, trip, stop, state));
                let is_over = builder.compare(Compare::Eq, stop, count);
                builder.when(is_over, |builder| builder.leave(after, &carried));
                carried.insert(0, stop);
                self.unguarded.push(trip.clone());
                let mut next = middle(self, copier, builder, &carried, end);
                self.unguarded.pop();
                next.insert(0, count);
                builder.leave(again, &next);
            });
        })
    }
}
