//! What one trip of a loop does, as a flat list, and which of its tests a guard can make instead.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use treadle_ir::{Binary, Exit, Function, Inst, Op, Piece, Region, Scalar, Value};
use treadle_opt::{Inside, Root, SparseMap, SparseSet, displaced, only_computes};

use super::Nest;
use super::interior::{Margin, Outcome};
use super::linear::Polynomial;

/// An index that may be as negative as this probably means to count from the end.
const FROM_THE_END: i128 = -16;

pub(super) struct Trip<'a> {
    pub(super) nest: &'a Nest<'a>,
    pub(super) function: &'a Function,
    pub(super) inst: Inst,
    pub(super) body: Region,
    pub(super) step: i64,
    pub(super) inside: Inside,
    /// What follows a branch out of the loop is not among them.
    pub(super) actions: Vec<Action>,
    /// For each such branch, the arm that stays in the loop, which does nothing.
    pub(super) exits: SparseMap<Inst, Option<usize>>,
    /// Values of the body that a guard can compute, since they are the same on every trip.
    invariant: SparseSet<Value>,
    /// The `Index`es and `Check`s that the guard takes over.
    pub(super) guarded: SparseSet<Inst>,
    /// What holds away from the ends of the loop, and where that is.
    pub(super) outcomes: SparseMap<Inst, Option<Outcome>>,
    pub(super) margins: Vec<Margin>,
    /// Strides that the guard expects to be the size of an element.
    pub(super) unit_strides: Vec<(Value, u32)>,
    /// Each carried value that gains the same on every trip, with its initial value and that gain.
    pub(super) counters: Vec<(Value, [Value; 2])>,
    pub(super) polynomials: RefCell<FxHashMap<Value, Polynomial>>,
}

/// How the trips that pass the guard are to run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Goal {
    Gangs,
    Scalar,
}

/// An instruction in the body, at any depth.
#[derive(Clone, Copy)]
pub(super) struct Action {
    pub(super) inst: Inst,
    /// The position in the body of the instruction that it is, or is in.
    pub(super) statement: usize,
    /// Whether a branch may skip it.
    pub(super) is_conditional: bool,
    /// The position in the list of the outermost inner loop around it.
    pub(super) inner_loop: Option<usize>,
}

impl<'a> Trip<'a> {
    pub(super) fn new(
        nest: &'a Nest<'a>,
        inst: Inst,
        body: Region,
        goal: Goal,
    ) -> Result<Self, &'static str> {
        let function = nest.function;
        let step = function.as_int(function[inst].args[2]).filter(|step| step.abs() < 1 << 20);
        let mut trip = Self {
            nest,
            function,
            inst,
            body,
            step: step.ok_or("its step is not a constant")? as i64,
            inside: Inside::new(function, body),
            actions: Vec::new(),
            exits: SparseMap::default(),
            invariant: SparseSet::default(),
            guarded: SparseSet::default(),
            outcomes: SparseMap::default(),
            margins: Vec::new(),
            unit_strides: Vec::new(),
            counters: Vec::new(),
            polynomials: RefCell::default(),
        };
        // Gangs would run on to such an end, without the failure that leads there if the tail has it.
        let ends_by_failing = function[body].exit == Exit::Unreachable;
        if (!trip.find_exits() || ends_by_failing) && goal == Goal::Gangs {
            return Err("it may end early");
        }
        trip.list(body, Action { inst, statement: 0, is_conditional: false, inner_loop: None });
        trip.find_invariants();
        trip.counters = (0..trip.carried().len()).filter_map(|position| trip.counter(position)).collect();
        trip.choose_guarded(goal);
        if goal == Goal::Gangs {
            trip.guess_strides();
        }
        Ok(trip)
    }

    pub(super) fn index(&self) -> Value {
        self.function[self.body].params[0]
    }

    pub(super) fn carried(&self) -> &'a [Value] {
        &self.function[self.body].params[1..]
    }

    /// What the carried value at a position may be on the next trip.
    pub(super) fn next(&self, position: usize) -> impl Iterator<Item = Value> {
        self.nest.leavers[self.body].iter().map(move |&leaver| self.function[leaver].exit.values()[position])
    }

    pub(super) fn is_invariant(&self, value: Value) -> bool {
        !self.inside.contains(value) || self.invariant.contains(value)
    }

    /// Whether an instruction reads or writes memory that other trips can reach.
    pub(super) fn is_shared_access(&self, inst: Inst) -> bool {
        let data = &self.function[inst];
        let is_own = |root: &Root| match *root {
            Root::Made(made) => {
                matches!(self.function[made].op, Op::Private { .. })
                    && self.inside.contains(self.function[made].results[0])
            }
            other => other == Root::Data,
        };
        data.op.is_access() && !self.nest.roots.of(data.args[0]).iter().all(is_own)
    }

    pub(super) fn is_shared_store(&self, inst: Inst) -> bool {
        self.function[inst].op == Op::Store && self.is_shared_access(inst)
    }

    /// Whether an operation may touch memory, or the world, in ways that its operands do not show.
    pub(super) fn is_opaque(&self, op: Op) -> bool {
        match op {
            Op::Call(callee) => !only_computes(&self.nest.context.kernel.module, callee),
            Op::Load | Op::Store | Op::Index { .. } | Op::Check(_) | Op::Private { .. } => false,
            _ => !op.is_pure() && op.regions().is_empty(),
        }
    }

    /// Whether an instruction still tests something, once the guard has passed.
    pub(super) fn may_fail(&self, inst: Inst) -> bool {
        (self.function[inst].op.is_check() && !self.guarded.contains(inst)) || self.exits[inst].is_some()
    }

    /// If nobody sees the memory after an error, and every failure reads alike, their order cannot be told.
    pub(super) fn may_fail_in_any_order(&self) -> bool {
        let (function, context) = (self.function, self.nest.context);
        let stores = self.actions.iter().filter(|action| self.is_shared_store(action.inst));
        let mut written = stores.flat_map(|action| self.nest.roots.of(function[action.inst].args[0]));
        let failing = self.actions.iter().filter(|action| self.may_fail(action.inst));
        let mut messages = failing.map(|action| match function[action.inst].op {
            Op::Check(message) => Some(&context.kernel.module.messages[message]),
            _ => None,
        });
        let first = messages.next().flatten();
        first.is_some_and(|first| first.pieces.iter().all(|piece| matches!(piece, Piece::Text(_))))
            && messages.all(|other| other == first)
            && written.all(|&root| context.memory().is_unseen_after_failure(function, root))
    }

    /// The first position in the list that may run after a shared store of the same trip.
    pub(super) fn after_first_store(&self) -> usize {
        let first = self.actions.iter().position(|action| self.is_shared_store(action.inst));
        first.map_or(self.actions.len(), |first| self.actions[first].inner_loop.unwrap_or(first))
    }

    /// Whether a statement of the body may go on to the next trip, skipping those after it.
    pub(super) fn continues(&self, inst: Inst) -> bool {
        let mut continues = false;
        for region in self.function[inst].op.regions() {
            self.function.walk_regions(region, &mut |inner| {
                continues |= self.nest.leavers[self.body].contains(&inner)
            });
        }
        continues
    }

    pub(super) fn has_exits(&self) -> bool {
        self.exits.any(Option::is_some)
    }

    /// Whether a gang would find out that it reads what is not there, on a trip that the loop never gets to.
    pub(super) fn may_read_ahead(&self) -> bool {
        let is_unchecked = |op| matches!(op, Op::Index { checked: false, .. });
        !self.function[self.body].bounds.is_blind && !self.function.contains(self.body, &is_unchecked)
    }

    /// Says whether each way out of the loop is a plain branch. Gangs then run ahead of it, so they must not loop.
    fn find_exits(&mut self) -> bool {
        let (function, inner, mut is_plain) = (self.function, self.function.regions_in(self.body), true);
        let leaves =
            |arm: Region| matches!(function[arm].exit, Exit::Leave(target, _) if !inner.contains(target));
        let mut pending = vec![self.body];
        while let Some(region) = pending.pop() {
            is_plain &= !leaves(region);
            for &inst in &function[region].insts {
                let arms = function[inst].op.regions();
                let is_idle = |arm: Region| function[arm].insts.is_empty() && self.nest.leavers[arm] == [arm];
                let is_exit =
                    |arm: Region| leaves(arm) && !function.contains(arm, &|op| !op.regions().is_empty());
                self.exits[inst] =
                    (0..2).find(|&side| arms.len() == 2 && is_idle(arms[side]) && is_exit(arms[1 - side]));
                pending.extend(arms.into_iter().filter(|_| self.exits[inst].is_none()));
            }
        }
        is_plain
            && !self.nest.leavers[self.body].is_empty()
            && !(self.has_exits() && function.has_loop(self.body))
    }

    /// Gives whether what follows the region may be skipped from within it.
    fn list(&mut self, region: Region, mut place: Action) -> bool {
        let function = self.function;
        let mut jumps = matches!(function[region].exit, Exit::Leave(target, _) if target != region);
        for (position, &inst) in function[region].insts.iter().enumerate() {
            place.statement = if region == self.body { position } else { place.statement };
            let (op, mut inner) = (function[inst].op, Action { inst, ..place });
            self.actions.push(inner);
            inner.is_conditional |= matches!(op, Op::If(..));
            if op.is_loop() {
                inner.inner_loop.get_or_insert(self.actions.len() - 1);
            }
            let is_exit = self.exits[inst].is_some();
            for nested in op.regions().into_iter().filter(|_| !is_exit) {
                let has_jumped = self.list(nested, inner);
                jumps |= has_jumped;
                place.is_conditional |= has_jumped;
            }
        }
        jumps
    }

    fn find_invariants(&mut self) {
        let function = self.function;
        let all = self.actions.iter().map(|action| &function[action.inst]);
        let written: Vec<_> =
            all.clone().filter(|data| data.op == Op::Store).map(|data| data.args[0]).collect();
        // A load may rely on a check before it.
        let mut may_load = !all.clone().any(|data| self.is_opaque(data.op));
        for (action, data) in self.actions.iter().zip(all) {
            may_load &= !matches!(data.op, Op::Check(_)) && self.exits[action.inst].is_none();
            let can_move = match data.op {
                Op::Load => {
                    let is_kept =
                        !written.iter().any(|&other| self.nest.roots.may_alias(data.args[0], other));
                    may_load && is_kept && !action.is_conditional && action.inner_loop.is_none()
                }
                op => op.is_repeatable(),
            };
            if can_move && data.args.iter().all(|&arg| self.is_invariant(arg)) {
                self.invariant.insert(data.results[0]);
            }
        }
    }

    fn counter(&self, position: usize) -> Option<(Value, [Value; 2])> {
        let (counter, next) = (self.carried()[position], self.next(position).next()?);
        let gain = self.function.addend(next, counter).filter(|&gain| !self.inside.contains(gain))?;
        let is_counter =
            self.function.scalar(counter) == Scalar::I64 && self.next(position).all(|other| other == next);
        is_counter.then_some((counter, [self.function[self.inst].args[3 + position], gain]))
    }

    /// A test that the gangs can make for themselves stays there if the guard might refuse a correct loop for it.
    fn choose_guarded(&mut self, goal: Goal) {
        let (function, late) =
            (self.function, if goal == Goal::Gangs { self.after_first_store() } else { 0 });
        let mut places_store = SparseSet::default();
        for data in self.actions.iter().rev().map(|action| &function[action.inst]) {
            match data.op {
                Op::Store => places_store.extend([data.args[1]]),
                Op::Binary(_) if places_store.contains(data.results[0]) => {
                    places_store.extend(data.args.iter().copied())
                }
                _ => {}
            }
        }
        for (position, action) in self.actions.clone().into_iter().enumerate() {
            let data = &function[action.inst];
            self.assume_interior(action.inst);
            let is_guarded = match (data.op, &data.args[..]) {
                (Op::Check(_), &[condition, ..]) if self.is_assumed_true(condition) => {
                    self.outcomes[action.inst] = Some(Outcome::Truth(true));
                    true
                }
                (Op::Check(_), &[condition, ..]) => {
                    // Under a branch it may be a `raise`, or meant to fail.
                    let is_needed =
                        goal == Goal::Gangs && position >= late && function.as_constant(condition).is_none();
                    self.is_invariant(condition) && (is_needed || !action.is_conditional)
                }
                (Op::Index { checked, .. }, &[index, extent]) if self.is_invariant(extent) => {
                    let wraps = !self.is_invariant(index)
                        && (FROM_THE_END..0).contains(&self.nest.range(index).low)
                        && !self.assume_natural(index);
                    let is_needed = (checked && position >= late) || places_store.contains(data.results[0]);
                    // A branch may be there to keep the index in bounds.
                    let is_margin = is_needed && action.is_conditional && self.assume_within(action.inst);
                    is_margin
                        || ((is_needed || !(action.is_conditional || wraps))
                            && self.linear(index).is_some_and(|form| self.is_exact(&form)))
                }
                _ => false,
            };
            self.guarded.extend(is_guarded.then_some(action.inst));
        }
    }

    /// The last stride of an array of unknown layout is most often the size of an element.
    fn guess_strides(&mut self) {
        let function = self.function;
        for action in &self.actions {
            let Some(bytes) = function.accessed(action.inst).map(|ty| ty.scalar.bytes()) else { continue };
            let (offset, _) = displaced(function, function[action.inst].args[1]);
            let last = match function.producer(offset) {
                Some((Op::Binary(Binary::Add), &[_, last])) => last,
                _ => offset,
            };
            let Some((Op::Binary(Binary::Mul), &[index, stride])) = function.producer(last) else { continue };
            let range = self.nest.range(stride);
            let is_open = function.as_constant(stride).is_none()
                && !matches!(function.producer(stride), Some((Op::Binary(Binary::Mul), _)))
                && (range.low..=range.high).contains(&bytes.into())
                && !self.unit_strides.iter().any(|&(known, _)| known == stride);
            let moves = self.linear(index).is_some_and(|form| !form.step.is_zero());
            if is_open && moves && self.is_invariant(stride) {
                self.unit_strides.push((stride, bytes));
            }
        }
        // They are found again in order, so that a long chain of indices is followed a link at a time.
        self.polynomials.take();
        for action in
            self.actions.iter().filter(|action| matches!(function[action.inst].op, Op::Index { .. }))
        {
            self.linear(function[action.inst].args[0]);
        }
    }
}
