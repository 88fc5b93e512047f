//! `prange` and `pndindex` as sweeps.
//!
//! A variable that the body assigns is a reduction, or else each iteration's own. One of those has no value
//! where an iteration starts, nor after the loop: reading it there makes the loop serial.

use ruff_python_ast::StmtFor;
use ruff_text_size::Ranged;
use treadle_ir::{Amount, Op, Remark, Scalar, SweepId};

use super::iteration::box_extents;
use super::loops::LoopLabels;
use super::streams::Fork;
use super::sweeps::Outside;
use super::{Flow, Lowering, Stop, typing};
use crate::effects::changes_shared;
use crate::lessons::{Lesson, Revision, Site};
use crate::syntax::{assigned_in, assigned_names};
use crate::updates::Survey;
use crate::value::{Part, Static, Ty, Value};

/// The dimensions that a sweep can have.
const RANKS: std::ops::RangeInclusive<usize> = 1..=3;

pub(super) struct ParallelLoop<'a> {
    pub syntax: &'a StmtFor,
    pub site: Site,
    iterable: &'a Value,
    fork: Option<Fork>,
}

impl Lowering<'_, '_> {
    /// Whether an earlier walk found that this loop must run in order, which `explain()` then says.
    pub(super) fn is_serial(&mut self, syntax: &StmtFor) -> bool {
        let reason = self.lessons(self.site(syntax.range)).iter().find_map(|lesson| match lesson {
            Lesson::Serial(reason) => Some(format!("this loop is not parallel: {reason}")),
            _ => None,
        });
        let Some(text) = reason else { return false };
        self.compiler.remarks.insert(Remark { span: super::span(&self.function, syntax.iter.range()), text });
        true
    }

    pub(super) fn make_serial(&self, site: Site, reason: String) -> Stop {
        self.revise(site, Lesson::Serial(reason.clone())).err().unwrap_or_else(|| typing(reason))
    }

    /// The loop, but for its `else`.
    pub(super) fn parallel_loop(&mut self, syntax: &StmtFor, iterable: &Value, is_coarse: bool) -> Flow<()> {
        let (site, survey) = (self.site(syntax.range), Survey::of(syntax));
        if survey.leaves {
            return Err(self.make_serial(site, "a `break` or a `return` may end it".into()));
        }
        if let Some(name) = self.function.definition.shared.first() {
            return Err(self.make_serial(site, format!("an inner function may assign `{name}`")));
        }
        let assigned = [assigned_in(&syntax.target), assigned_names(&syntax.body)].concat();
        if let Some(name) = survey.scratch().find(|name| !assigned.contains(name)) {
            return Err(
                self.make_serial(site, format!("its iterations write and read the same items of `{name}`"))
            );
        }
        let reductions = self.reductions(site, &survey, &assigned)?;
        let private = Ty::Static(Static::Private(site));
        for slot in self.slots(&assigned) {
            if reductions.iter().all(|reduction| reduction.slot != slot) {
                self.variables[slot] = Value::empty(Ty::Conflict([private.clone(), private.clone()].into()));
            }
        }
        let count = self.iteration_count(iterable)?;
        self.note(Amount::Iterations, &[count]);
        let parallel = ParallelLoop { syntax, site, iterable, fork: self.fork_stream(site, count)? };
        if !reductions.is_empty() {
            self.reduced_names = reductions.iter().map(|it| (it.name.clone(), site)).collect();
            let ended = self.reduce(&parallel, count, &reductions);
            self.reduced_names.clear();
            return ended;
        }
        let extents = box_extents(&self.ir, iterable).filter(|extents| RANKS.contains(&extents.len()));
        let sweep =
            self.sweep(syntax, extents.as_deref().unwrap_or(&[count]), |this, outside, indices| {
                let Some(extents) = &extents else {
                    return this.iteration(&parallel, outside, indices[0], None);
                };
                let extents = this.import(outside, &Value::int_tuple(extents.iter().copied())).parts;
                let axes = indices.iter().zip(extents).skip(1);
                let position =
                    axes.fold(indices[0], |row, (&index, extent)| this.ir.advance(index, row, extent));
                this.iteration(&parallel, outside, position, Some(Value::int_tuple(indices.iter().copied())))
            })?;
        self.compiler.module.sweeps[sweep].is_coarse = is_coarse;
        self.check_sharing(site, sweep)
    }

    /// Runs the body for the item at `position`, which the caller may have at hand.
    pub(super) fn iteration(
        &mut self,
        parallel: &ParallelLoop,
        outside: &Outside,
        position: Part,
        item: Option<Value>,
    ) -> Flow<()> {
        let iterable = self.import(outside, parallel.iterable);
        let item = item.map_or_else(|| self.item_at(&iterable, position), Ok)?;
        let index = if item.ty.scalar() == Some(Scalar::I64) { item.parts[0] } else { position };
        self.ir.emit(Op::Iteration, &[index], &[]);
        if let Some(fork) = &parallel.fork {
            self.start_stream(fork, outside, position)?;
        }
        let ended = self.block(|this, end| {
            this.assign(&parallel.syntax.target, item)?;
            this.loop_body(&parallel.syntax.body, LoopLabels { on_break: end, on_continue: end })
        });
        (self.options.stream, self.stream) = (None, None);
        match ended {
            Err(Stop::Revise(revision)) if let Revision::Provide(stream) = *revision => {
                Err(Revision::Learn(parallel.site, Lesson::Draws(stream)).into())
            }
            _ => ended,
        }
    }

    pub(super) fn check_sharing(&self, site: Site, sweep: SweepId) -> Flow<()> {
        let module = &self.compiler.module;
        let calls = |name| crate::effects::calls_native(module, &module.sweeps[sweep], name);
        if treadle_ir::FOREIGN_NATIVES.into_iter().any(calls) {
            return Err(self.make_serial(site, "it draws from a `Generator`".into()));
        }
        if changes_shared(module, &module.sweeps[sweep]) {
            return Err(self.make_serial(site, "it changes a list or a set from outside it".into()));
        }
        Ok(())
    }
}
