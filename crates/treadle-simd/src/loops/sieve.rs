//! For a loop whose trips mostly do nothing, such as one that keeps the elements that pass a test. Gangs *sift*
//! each strip for the trips that may do something, and only those run, with no branch left to mispredict.

use cranelift_entity::{EntitySet, SecondaryMap};
use treadle_ir::{Binary, Compare, Exit, Inst, LoopBounds, Op, Region, Scalar, Unary, Value, Values};
use treadle_opt::{Builder, Copier, Rule};

use super::carried::Carried;
use super::dependence::Test;
use super::split::{MOST_TESTS, Split};
use super::trip::{Action, Trip};

/// A larger body would take too long to compile twice, and would hide a misprediction.
pub(super) const LARGEST_BODY: usize = 600;
/// The flags that are read at once.
const GROUP: u32 = 64;

/// Where a trip is found to be *active*: about to do something, or to decide by what an earlier one may change.
#[derive(Default)]
pub(super) struct Sieve {
    active_arms: EntitySet<Region>,
    active_after: EntitySet<Inst>,
    /// Loads and calls whose results only active trips need.
    skipped: EntitySet<Inst>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Knowledge {
    /// Gangs can compute it from the number of the trip.
    #[default]
    Counted,
    /// Gangs can compute it, from memory.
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
        let mut finder = Finder { trip, carried: &carried, sieve, knowledge, tests, ways_out, asks_data: false };
        for (position, &value) in trip.carried().iter().enumerate().filter(|(_, value)| !is_counter(value)) {
            finder.knowledge[value] = Knowledge::Kept(position);
        }
        (finder.may_idle(trip.body) && finder.asks_data && finder.tests.len() <= MOST_TESTS).then_some(())?;
        let Finder { sieve, tests, .. } = finder;
        Some(Self {
            carried,
            is_in_tail: vec![true; function[trip.body].insts.len()],
            saved: Vec::new(),
            recomputed: EntitySet::new(),
            tests,
            replays: true,
            sieve: Some(sieve),
        })
    }
}

struct Finder<'a> {
    trip: &'a Trip<'a>,
    carried: &'a [Carried],
    sieve: Sieve,
    knowledge: SecondaryMap<Value, Knowledge>,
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
            false => self.trip.actions.iter().any(|it| self.trip.function[it.inst].op.regions().contains(target)),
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
                return self.knowledge[condition].is_early() && trip.function.as_constant(condition).is_none();
            }
            op if op.is_check() && !operands.is_early() => return false,
            op if op.is_repeatable() => operands,
            Op::Load if operands.is_early() && self.may_load(inst) => {
                if trip.is_invariant(data.results[0]) { operands } else { Knowledge::Loaded }
            }
            Op::Call(_) if trip.is_opaque(data.op) => return false,
            Op::Call(_) if operands.is_early() => operands,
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
        self.asks_data |= has_idle_way && condition == Knowledge::Loaded;
        let arriving: Vec<_> = self.ways_out.extract_if(.., |(_, target)| regions.contains(target)).collect();
        for (position, &result) in function[inst].results.iter().enumerate() {
            let all = arriving.iter().map(|&(leaver, _)| self.knowledge[function[leaver].exit.values()[position]]);
            let joined = all.reduce(|x, y| if x == y { x } else { x.and(y) }).unwrap_or_default();
            self.knowledge[result] = if joined.is_early() { joined.and(condition) } else { joined };
        }
        !arriving.is_empty()
    }

    /// Whether no earlier trip of a strip changes what a load reads, once the guard has made the tests that
    /// this adds.
    fn may_load(&mut self, inst: Inst) -> bool {
        let (trip, function) = (self.trip, self.trip.function);
        let Some(&load) = trip.actions.iter().find(|action| action.inst == inst) else { return false };
        let buffer = function[inst].args[0];
        let may_reach =
            |&other: &Value| function.scalar(other) == Scalar::Ptr && trip.nest.roots.may_alias(buffer, other);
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

impl Sieve {
    /// Emits as much of a trip as tells whether it is active.
    pub(super) fn is_active(
        &self,
        trip: &Trip<'_>,
        copier: &mut Copier<'_>,
        builder: &mut Builder,
        params: &[Value],
    ) -> Value {
        builder.block(&[Scalar::Bool.into()], |builder, verdict| {
            let (types, no) = (trip.function.types(trip.carried()), builder.number(Scalar::Bool, 0));
            copier.inline(builder, &mut Probe { sieve: self, trip, verdict }, trip.body, params, &types);
            builder.leave(verdict, &[no]);
        })[0]
    }
}

struct Probe<'a> {
    sieve: &'a Sieve,
    trip: &'a Trip<'a>,
    verdict: Region,
}

impl Rule for Probe<'_> {
    fn replace(&mut self, copier: &mut Copier<'_>, builder: &mut Builder, inst: Inst) -> Option<Values> {
        let (source, verdict, yes) = (copier.source, self.verdict, builder.number(Scalar::Bool, 1));
        let (arms, types) = (source[inst].op.regions(), source.types(&source[inst].results));
        let results = match arms.iter().position(|&arm| self.sieve.active_arms.contains(arm)) {
            Some(side) => {
                let condition = copier.value(builder, source[inst].args[0]);
                let is_taken = if side == 0 { condition } else { builder.not(condition) };
                builder.when(is_taken, |builder| builder.leave(verdict, &[yes]));
                copier.inline(builder, self, arms[1 - side], &[], &types)
            }
            None if self.sieve.skipped.contains(inst) => builder.placeholders(&types),
            None => {
                let known = self.trip.assumed(copier, builder, inst);
                known.unwrap_or_else(|| copier.copy(builder, self, inst))
            }
        };
        if self.sieve.active_after.contains(inst) {
            builder.leave(verdict, &[yes]);
        }
        Some(results)
    }
}

/// Runs `trip` for each of the first `length` places whose flag is set. It takes the place and the carried
/// values, and gives the next ones. Gives how many places there were, and the last carried values.
pub(super) fn for_each_active(
    builder: &mut Builder,
    flags: Value,
    length: Value,
    carried: &[Value],
    bounds: LoopBounds,
    trip: impl FnOnce(&mut Builder, Value, &[Value]) -> Values,
) -> (Value, Values) {
    let (zero, one, group) = (builder.int(0), builder.int(1), builder.int(GROUP.into()));
    let results = builder.count(&[&[zero, length, group, zero], carried].concat(), bounds, |builder, params| {
        let bytes = builder.load(flags, params[0], Scalar::U8.lanes(GROUP));
        let are_set = builder.compare_with(Compare::Ne, bytes, 0);
        let bits = builder.compute(Op::MaskBits, &[are_set], Scalar::U64.into());
        // The flags past the end are those of an earlier strip.
        let (end, all) = (builder.binary(Binary::Add, params[0], group), builder.number(Scalar::U64, u64::MAX.into()));
        let excess = builder.binary(Binary::Sub, end, length);
        let excess = builder.binary(Binary::Max, excess, zero);
        let excess = builder.cast(excess, Scalar::U64);
        let are_fresh = builder.binary(Binary::Shr, all, excess);
        let bits = builder.binary(Binary::And, bits, are_fresh);
        let count = builder.unary(Unary::CountOnes, bits);
        let count = builder.cast(count, Scalar::I64);
        let mut next = builder.count(&[&[zero, count, one, bits], &params[2..]].concat(), bounds, |builder, inner| {
            let lowest = builder.unary(Unary::TrailingZeros, inner[1]);
            let lowest = builder.cast(lowest, Scalar::I64);
            let place = builder.binary(Binary::Add, params[0], lowest);
            let below = builder.binary_with(Binary::Sub, inner[1], 1);
            let rest = builder.binary(Binary::And, inner[1], below);
            [rest].into_iter().chain(trip(builder, place, &inner[2..])).collect()
        });
        next[0] = builder.binary(Binary::Add, params[1], count);
        next
    });
    (results[0], results[1..].into())
}
