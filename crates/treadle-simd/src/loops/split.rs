//! Divides the statements of a loop's body between the gangs and the scalar tail.

use treadle_ir::{Inst, LoopBounds, Op, Scalar, Value};
use treadle_opt::{SparseMap, SparseSet};

use super::carried::{Carried, Chain, Fold};
use super::dependence::{Conflict, Test};
use super::linear::terms;
use super::sieve::Sieve;
use super::trip::{Action, Trip};

/// A guard makes at most this many tests of memory.
pub(super) const MOST_TESTS: usize = 24;
/// Each takes a strip's worth of the stack.
const MOST_SAVED: usize = 32;
const MOST_ACCESSES: usize = 300;

pub(super) struct Split {
    pub(super) carried: Vec<Carried>,
    /// For each statement.
    pub(super) is_in_tail: Vec<bool>,
    /// What the gangs save for the tail, and what that computes again.
    pub(super) saved: Vec<Value>,
    pub(super) recomputed: SparseSet<Inst>,
    pub(super) tests: Vec<Test>,
    /// Whether a gang that fails a check leaves its trips to the scalar loop, rather than report it.
    pub(super) replays: bool,
    /// Whether it does so too when it has looped for long, since one trip may never end while an earlier one is
    /// about to fail.
    pub(super) gives_up: bool,
    pub(super) sieve: Option<Sieve>,
}

/// For each statement, the values of the body that it uses, and for each of those the statement that defines it.
struct Uses {
    operands: Vec<Vec<Value>>,
    definers: SparseMap<Value, Option<usize>>,
    /// Whether it holds an access, and a call or a `Check` that may fail.
    accesses: Vec<bool>,
    checks: Vec<bool>,
    /// For each carried value.
    chains: Vec<Chain>,
}

impl Split {
    pub(super) fn new(trip: &Trip<'_>) -> Result<Self, &'static str> {
        let function = trip.function;
        let statements = &function[trip.body].insts;
        let accesses: Vec<Action> =
            trip.actions.iter().copied().filter(|action| trip.is_shared_access(action.inst)).collect();
        if accesses.len() > MOST_ACCESSES {
            return Err("its body is too large");
        }
        let (carried, chains) = trip.classify();
        let mut uses = Uses {
            operands: vec![Vec::new(); statements.len()],
            definers: SparseMap::default(),
            accesses: vec![false; statements.len()],
            checks: vec![false; statements.len()],
            chains,
        };
        for action in &trip.actions {
            let data = &function[action.inst];
            uses.accesses[action.statement] |= data.op.is_access();
            uses.checks[action.statement] |=
                trip.is_opaque(data.op) || (matches!(data.op, Op::Check(_)) && trip.may_fail(action.inst));
            let exits = data.op.regions().into_iter().flat_map(|region| function[region].exit.values());
            uses.operands[action.statement]
                .extend(data.args.iter().chain(exits).filter(|&&value| trip.inside.contains(value)));
            data.results.iter().for_each(|&result| uses.definers[result] = Some(action.statement));
        }
        let mut split = Self {
            carried,
            is_in_tail: vec![false; statements.len()],
            saved: Vec::new(),
            recomputed: SparseSet::default(),
            tests: Vec::new(),
            replays: true,
            gives_up: false,
            sieve: None,
        };
        let is_opaque = |action: &&Action| trip.is_opaque(function[action.inst].op);
        if trip.actions.iter().any(|action| is_opaque(&action)) {
            split.defer(trip.actions.iter().filter(is_opaque).chain(&accesses));
        }
        split.close(trip, &uses);
        if !split.keep_stores(trip, &accesses) {
            split.defer(accesses.iter().filter(|action| trip.is_shared_store(action.inst)));
            split.close(trip, &uses);
            while let Err(load) = split.test_across(trip, &accesses) {
                split.defer([&load]);
                split.close(trip, &uses);
            }
        }
        // Only a gang can hand an exit to the scalar loop, and only if what it read ahead was there.
        if trip.has_exits() && (split.has_tail() || !split.replays || !trip.may_read_ahead()) {
            return Err("it may end early");
        }
        split.gives_up = split.may_hide_failure(trip);
        split.find_saved(trip, &uses)?;
        let is_work = |action: &Action| {
            let data = &function[action.inst];
            let is_needed =
                data.op == Op::Store || data.results.iter().any(|result| split.saved.contains(result));
            is_needed && !split.is_in_tail[action.statement]
        };
        let has_work = trip.actions.iter().any(is_work) || !split.reductions().is_empty() || trip.has_exits();
        if has_work && split.tests.len() <= MOST_TESTS {
            Ok(split)
        } else {
            Err("each trip depends on the last")
        }
    }

    /// Those that the gangs fill for the tail.
    pub(super) fn buffer_count(&self) -> usize {
        self.saved.len() + usize::from(self.sieve.is_some())
    }

    pub(super) fn has_tail(&self) -> bool {
        self.is_in_tail.contains(&true) || self.carried.contains(&Carried::InTail)
    }

    /// Each with the positions of its variables among the carried values. The trip that breaks ties has none.
    pub(super) fn reductions(&self) -> Vec<(Fold, Vec<Option<usize>>)> {
        let group = |(key, kind): (usize, &Carried)| {
            let Carried::Reduction(fold) = *kind else { return None };
            let trip = matches!(fold, Fold::Replace { breaks_ties: true, .. }).then_some(None);
            let followers =
                (0..self.carried.len()).filter(|&other| self.carried[other] == Carried::Follower(key));
            Some((fold, [Some(key)].into_iter().chain(trip).chain(followers.map(Some)).collect()))
        };
        self.carried.iter().enumerate().filter_map(group).collect()
    }

    pub(super) fn variables(&self) -> Vec<Option<usize>> {
        self.reductions().into_iter().flat_map(|(_, group)| group).collect()
    }

    pub(super) fn carried_in_tail(&self, trip: &Trip<'_>) -> Vec<Value> {
        let pairs = trip.carried().iter().zip(&self.carried);
        pairs.filter(|(_, kind)| **kind == Carried::InTail).map(|(&value, _)| value).collect()
    }

    fn defer<'a>(&mut self, actions: impl IntoIterator<Item = &'a Action>) {
        actions.into_iter().for_each(|action| self.is_in_tail[action.statement] = true);
    }

    /// Moves to the tail all that depends on it.
    fn close(&mut self, trip: &Trip<'_>, uses: &Uses) {
        let statements = &trip.function[trip.body].insts;
        let first_jump = statements.iter().position(|&inst| trip.continues(inst)).unwrap_or(statements.len());
        while self.has_tail() {
            let (before, in_tail) = (self.carried.clone(), self.carried_in_tail(trip));
            let is_late = |is_in_tail: &[bool], value: &Value| {
                in_tail.contains(value)
                    || uses.definers[*value].is_some_and(|statement| is_in_tail[statement])
            };
            // An access may have lost its own check because of an earlier one.
            let mut follows_late_check = false;
            for (statement, operands) in uses.operands.iter().enumerate() {
                self.is_in_tail[statement] |= statement >= first_jump
                    || (follows_late_check && uses.accesses[statement])
                    || operands.iter().any(|value| is_late(&self.is_in_tail, value));
                follows_late_check |= self.is_in_tail[statement] && uses.checks[statement];
            }
            for (kind, chain) in self.carried.iter_mut().zip(&uses.chains) {
                let in_tail =
                    uses.operands.iter().zip(&self.is_in_tail).filter(|(_, is_in_tail)| **is_in_tail);
                if *kind == Carried::Last
                    || in_tail.flat_map(|(operands, _)| operands).any(|&value| chain.values.contains(value))
                {
                    *kind = Carried::InTail;
                }
            }
            for (follower, &kind) in before.iter().enumerate() {
                if let Carried::Follower(key) = kind
                    && [key, follower].iter().any(|&at| self.carried[at] == Carried::InTail)
                {
                    (self.carried[key], self.carried[follower]) = (Carried::InTail, Carried::InTail);
                }
            }
            if self.carried == before {
                break;
            }
        }
    }

    /// The bounds of an action that is a loop in the gangs, and polls.
    fn long_loop(&self, trip: &Trip<'_>, action: &Action) -> Option<LoopBounds> {
        let (Op::For(body) | Op::Loop(body)) = trip.function[action.inst].op else { return None };
        Some(trip.function[body].bounds)
            .filter(|bounds| !bounds.is_short && !self.is_in_tail[action.statement])
    }

    /// Whether a lane that never left a loop would keep an earlier one from failing.
    fn may_hide_failure(&self, trip: &Trip<'_>) -> bool {
        let is_endless = |action| self.long_loop(trip, action).is_some_and(|bounds| !bounds.is_one_pass);
        let Some(first) = trip.actions.iter().position(is_endless) else { return false };
        let is_hidden = |(position, action): (usize, &Action)| {
            (position > first || self.is_in_tail[action.statement])
                && (trip.may_fail(action.inst) || trip.is_opaque(trip.function[action.inst].op))
        };
        !trip.function[trip.body].bounds.is_independent && trip.actions.iter().enumerate().any(is_hidden)
    }

    /// Whether the gangs can do all the loop's accesses. If so, notes what that needs.
    fn keep_stores(&mut self, trip: &Trip<'_>, accesses: &[Action]) -> bool {
        let function = trip.function;
        let is_felt = |action: &Action| trip.may_fail(action.inst) || trip.is_shared_access(action.inst);
        if trip.actions.iter().any(|action| self.is_in_tail[action.statement] && is_felt(action)) {
            return false;
        }
        let is_independent = function[trip.body].bounds.is_independent;
        let replays =
            !trip.actions[trip.after_first_store()..].iter().any(|action| trip.may_fail(action.inst));
        if !(replays || is_independent || trip.may_fail_in_any_order()) {
            return false;
        }
        // A gang can give up only before it has stored.
        let is_late = |action| self.long_loop(trip, action).is_some();
        if self.may_hide_failure(trip)
            && (!replays || trip.actions[trip.after_first_store()..].iter().any(is_late))
        {
            return false;
        }
        let mut tests = Vec::new();
        for (position, &first) in accesses.iter().enumerate().filter(|_| !is_independent) {
            for &second in &accesses[position..] {
                match trip.test([first, second], false) {
                    Ok(test) => tests.extend(test.filter(|test| !tests.contains(test))),
                    Err(Conflict) => return false,
                }
            }
        }
        (self.tests, self.replays) = (tests, replays);
        true
    }

    /// Tests the gangs' loads against the tail's stores. Gives a load that must wait for them.
    fn test_across(&mut self, trip: &Trip<'_>, accesses: &[Action]) -> Result<(), Action> {
        self.tests.clear();
        let is_independent = trip.function[trip.body].bounds.is_independent;
        for &load in accesses.iter().filter(|action| !self.is_in_tail[action.statement]) {
            for &store in accesses.iter().filter(|action| trip.is_shared_store(action.inst)) {
                let buffers = [load, store].map(|action| trip.function[action.inst].args[0]);
                let test = match (load.statement < store.statement, is_independent) {
                    (true, true) => None,
                    (true, false) => trip.test([load, store], true).map_err(|Conflict| load)?,
                    (false, _) if !trip.nest.roots.may_alias(buffers[0], buffers[1]) => None,
                    (false, _) => match trip.test([load, store], true) {
                        Ok(Some(test @ Test::Distinct(_))) => Some(test),
                        _ => return Err(load),
                    },
                };
                self.tests.extend(test.filter(|test| !self.tests.contains(test)));
            }
        }
        Ok(())
    }

    fn find_saved(&mut self, trip: &Trip<'_>, uses: &Uses) -> Result<(), &'static str> {
        let function = trip.function;
        let mut is_cheap = SparseSet::default();
        is_cheap.extend(trip.counters.iter().map(|&(counter, _)| counter).chain([trip.index()]));
        for &inst in &function[trip.body].insts {
            let data = &function[inst];
            let is_arithmetic =
                data.op.is_pure() || (trip.guarded.contains(inst) && !data.results.is_empty());
            let is_light = |&value: &Value| trip.is_invariant(value) || !function.scalar(value).is_float();
            let is_known = |&value: &Value| !trip.inside.contains(value) || is_cheap.contains(value);
            let reloads = data.op == Op::Load && trip.is_invariant(data.results[0]);
            if (is_arithmetic || reloads)
                && data.results.iter().all(is_light)
                && data.args.iter().all(is_known)
            {
                self.recomputed.insert(inst);
                is_cheap.insert(data.results[0]);
            }
        }
        let in_tail = uses.operands.iter().zip(&self.is_in_tail).filter(|(_, is_in_tail)| **is_in_tail);
        let exits = function[trip.body]
            .exit
            .values()
            .iter()
            .zip(&self.carried)
            .filter(|(_, kind)| **kind == Carried::InTail);
        let mut needed: Vec<Value> = in_tail
            .flat_map(|(operands, _)| operands)
            .chain(exits.map(|(value, _)| value))
            .copied()
            .collect();
        let has_late_loop = trip.actions.iter().any(|action| {
            self.is_in_tail[action.statement] && matches!(function[action.inst].op, Op::For(_))
        });
        while let Some(value) = needed.pop() {
            let is_early = uses.definers[value].is_some_and(|statement| !self.is_in_tail[statement]);
            if is_early && !is_cheap.contains(value) && !self.saved.contains(&value) {
                self.saved.push(value);
                // The guard of an inner loop computes a sum again from its terms.
                needed.extend(terms(function, value).filter(|_| has_late_loop).unwrap_or_default());
            }
        }
        let saves_buffer = self.saved.iter().any(|&value| function.scalar(value) == Scalar::Ptr);
        if saves_buffer || self.saved.len() > MOST_SAVED {
            Err("each trip depends on the last")
        } else {
            Ok(())
        }
    }
}
