//! For a loop whose trips mostly do nothing, such as one that keeps the elements that pass a test. Gangs *sift*
//! each strip for the trips that may do something, and only those run, with no branch left to mispredict.

mod flags;
mod probe;

use treadle_ir::{Exit, Inst, Op, Region, Scalar, Value};
use treadle_opt::{SparseMap, SparseSet};

pub(super) use self::flags::for_each_active;
use super::carried::Carried;
use super::dependence::Test;
use super::split::{MOST_TESTS, Split};
use super::trip::{Action, Trip};

/// A larger body would take too long to compile twice, and would hide a misprediction.
pub(super) const LARGEST_BODY: usize = 600;

/// Where a trip is found to be *active*: about to do something, or to decide by what an earlier one may change.
#[derive(Default)]
pub(super) struct Sieve {
    active_arms: SparseSet<Region>,
    active_after: SparseSet<Inst>,
    /// Loads and calls whose results only active trips need.
    skipped: SparseSet<Inst>,
    /// Loads that stay inside their arrays, even on the trips that would not make them.
    harmless: SparseSet<Inst>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Knowledge {
    /// Gangs can compute it from the number of the trip, even on a path that the trip does not take.
    #[default]
    Counted,
    /// Gangs can compute it.
    Loaded,
    /// It is what the trip started with, at this position of the carried values.
    Kept(usize),
    Unknown,
}

impl Knowledge {
    fn is_early(self) -> bool {
        self <= Self::Loaded
    }

    /// Of a value that is computed from both.
    fn and(self, other: Self) -> Self {
        Some(self.max(other)).filter(|both| both.is_early()).unwrap_or(Self::Unknown)
    }
}

impl Split {
    /// The whole body is the tail. `None` if every trip is active, or if the data does not say which are.
    pub(super) fn sifted(trip: &Trip<'_>) -> Option<Self> {
        let function = trip.function;
        (!trip.has_exits() || trip.may_read_ahead()).then_some(())?;
        let is_counter = |value: &Value| trip.counters.iter().any(|(counter, _)| counter == value);
        let kind = |value| if is_counter(value) { Carried::Counter } else { Carried::InTail };
        let carried: Vec<Carried> = trip.carried().iter().map(kind).collect();
        let (sieve, knowledge, tests, ways_out) = Default::default();
        let mut finder =
            Finder { trip, carried: &carried, sieve, knowledge, tests, ways_out, asks_data: false };
        for (position, &value) in trip.carried().iter().enumerate().filter(|(_, value)| !is_counter(value)) {
            finder.knowledge[value] = Knowledge::Kept(position);
        }
        (finder.may_idle(trip.body) && finder.asks_data && finder.tests.len() <= MOST_TESTS).then_some(())?;
        let Finder { sieve, tests, .. } = finder;
        Some(Self {
            carried,
            is_in_tail: vec![true; function[trip.body].insts.len()],
            saved: Vec::new(),
            recomputed: SparseSet::default(),
            tests,
            replays: true,
            gives_up: false,
            sieve: Some(sieve),
        })
    }
}

struct Finder<'a> {
    trip: &'a Trip<'a>,
    carried: &'a [Carried],
    sieve: Sieve,
    knowledge: SparseMap<Value, Knowledge>,
    tests: Vec<Test>,
    /// The regions whose exits an idle trip may take, each with its target, which is not yet finished.
    ways_out: Vec<(Region, Region)>,
    asks_data: bool,
}

impl Finder<'_> {
    /// Whether a trip can get through the region, or out of it, and not be active.
    fn may_idle(&mut self, region: Region) -> bool {
        let function = self.trip.function;
        let (mut last_way_out, mut needed_tests) = (None, self.tests.len());
        let passes = function[region].insts.iter().all(|&inst| {
            let ways_out = self.ways_out.len();
            let passes = self.may_pass(inst);
            if self.ways_out.len() > ways_out {
                (last_way_out, needed_tests) = (Some(inst), self.tests.len());
            }
            passes
        });
        if passes && let Some(target) = self.idle_target(region) {
            self.ways_out.push((region, target));
            return true;
        }
        self.tests.truncate(needed_tests);
        self.sieve.active_after.extend(last_way_out);
        last_way_out.is_some()
    }

    /// Where the region's exit goes, unless that ends the loop or changes what it carries.
    fn idle_target(&self, region: Region) -> Option<Region> {
        let Exit::Leave(target, values) = &self.trip.function[region].exit else { return None };
        let is_kept = |(position, &value): (usize, &Value)| {
            self.carried[position] == Carried::Counter || self.knowledge[value] == Knowledge::Kept(position)
        };
        let is_idle = match *target == self.trip.body {
            true => values.iter().enumerate().all(is_kept),
            false => {
                self.trip.actions.iter().any(|it| self.trip.function[it.inst].op.regions().contains(target))
            }
        };
        is_idle.then_some(*target)
    }

    /// Whether a trip can get to the next instruction and not be active.
    fn may_pass(&mut self, inst: Inst) -> bool {
        let (trip, data) = (self.trip, &self.trip.function[inst]);
        let operands = data.args.iter().fold(Knowledge::Counted, |all, &arg| all.and(self.knowledge[arg]));
        let result = match data.op {
            Op::If(..) | Op::Block(_) => return operands.is_early() && self.may_join(inst, operands),
            Op::Check(_) => {
                let condition = data.args[0];
                return self.knowledge[condition].is_early()
                    && trip.function.as_constant(condition).is_none();
            }
            op if op.is_check() && !operands.is_early() => return false,
            op if op.is_check() && !trip.guarded.contains(inst) => Knowledge::Loaded,
            op if op.is_repeatable() => operands,
            Op::Load if operands.is_early() && self.may_load(inst) => {
                if operands == Knowledge::Counted {
                    self.keep_inside(inst);
                }
                Knowledge::Loaded
            }
            Op::Call(_) if trip.is_opaque(data.op) => return false,
            Op::Call(_) if operands.is_early() => Knowledge::Loaded,
            Op::Load | Op::Call(_) => {
                self.sieve.skipped.insert(inst);
                Knowledge::Unknown
            }
            _ => return false,
        };
        data.results.iter().for_each(|&value| self.knowledge[value] = result);
        true
    }

    fn may_join(&mut self, inst: Inst, condition: Knowledge) -> bool {
        let function = self.trip.function;
        let (regions, mut has_idle_way) = (function[inst].op.regions(), false);
        for &region in &regions {
            match self.may_idle(region) {
                true => has_idle_way = true,
                false => _ = self.sieve.active_arms.insert(region),
            }
        }
        let varies = |&value: &Value| !self.trip.is_invariant(value);
        self.asks_data |=
            has_idle_way && condition == Knowledge::Loaded && function[inst].args.iter().any(varies);
        let arriving: Vec<_> = self.ways_out.extract_if(.., |(_, target)| regions.contains(target)).collect();
        for (position, &result) in function[inst].results.iter().enumerate() {
            let all =
                arriving.iter().map(|&(leaver, _)| self.knowledge[function[leaver].exit.values()[position]]);
            let joined = all.reduce(|x, y| if x == y { x } else { x.and(y) }).unwrap_or_default();
            self.knowledge[result] = if joined.is_early() { Knowledge::Loaded } else { joined };
        }
        !arriving.is_empty()
    }

    /// Has the guard test that a load is harmless, if a branch may skip it and the guard can.
    fn keep_inside(&mut self, inst: Inst) {
        let trip = self.trip;
        let is_skipped = trip.actions.iter().any(|action| action.inst == inst && action.is_conditional);
        let is_whole = |buffer| trip.nest.context.kernel.is_whole(trip.function, buffer);
        let footprint = trip.footprint(inst).filter(|it| it.offset.spreads.is_empty() && is_whole(it.buffer));
        if let Some(footprint) = footprint.filter(|it| is_skipped && trip.is_invariant(it.buffer)) {
            self.sieve.harmless.insert(inst);
            self.tests.push(Test::Inside(Box::new(footprint)));
        }
    }

    /// Whether no earlier trip of a strip changes what a load reads, once the guard has made the tests that
    /// this adds.
    fn may_load(&mut self, inst: Inst) -> bool {
        let (trip, function) = (self.trip, self.trip.function);
        let Some(&load) = trip.actions.iter().find(|action| action.inst == inst) else { return false };
        let buffer = function[inst].args[0];
        let may_reach = |&other: &Value| {
            function.scalar(other) == Scalar::Ptr && trip.nest.roots.may_alias(buffer, other)
        };
        let test = |&other: &Action| match (function[other.inst].op, &function[other.inst].args[..]) {
            // The race checker's gangs find each other by what they store.
            (Op::Store, _) if trip.nest.context.kernel.is_shadow(function, buffer) => None,
            (Op::Store, &[target, ..]) => {
                trip.test([load, other], true).ok().filter(|test| test.is_none() || target != buffer)
            }
            (Op::Native(_) | Op::Atomic(_), args) => (!args.iter().any(may_reach)).then_some(None),
            (Op::Allocate { .. } | Op::Mark | Op::Collect | Op::Print(_), _) => Some(None),
            (op, _) => (!trip.is_opaque(op)).then_some(None),
        };
        let Some(tests) = trip.actions.iter().map(test).collect::<Option<Vec<_>>>() else { return false };
        for test in tests.into_iter().flatten() {
            self.tests.extend((!self.tests.contains(&test)).then_some(test));
        }
        true
    }
}
