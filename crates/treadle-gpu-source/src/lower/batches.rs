//! Makes one test of the checks in a stretch of code that only computes and loads.
//!
//! A branch for each would keep the loads apart, so that a GPU waited for them one after another, and would
//! have a CPU's vectoriser make a mask for each. If the one test fails, cold code makes the checks in their
//! order. That is also where negative indices wrap.

use cranelift_entity::{EntitySet, SecondaryMap};
use treadle_ir::{Binary, Exit, Function, Inst, Op, Region, Scalar, Value, Values};
use treadle_opt::{Builder, Copier, Stretch, keep, replace};

/// More would keep too many indices in registers.
const MOST_CHECKS: usize = 16;

/// Instructions in a row, from a check on.
#[derive(Clone, Default)]
struct Batch {
    /// Those that are safe whether or not the checks pass.
    early: Vec<Inst>,
    checks: Vec<Inst>,
    late: Vec<Inst>,
}

pub(super) fn lower(function: &Function) -> Function {
    let (mut batches, mut members) = (SecondaryMap::<Inst, Option<Batch>>::new(), EntitySet::new());
    function.walk_regions(function.body, &mut |region| {
        let mut rest = &function[region].insts[..];
        while let Some(start) = rest.iter().position(|&inst| is_check(function, inst)) {
            let batch = Batch::gather(function, &rest[start..]);
            let (own, after) =
                rest[start..].split_at(batch.early.len() + batch.checks.len() + batch.late.len());
            members.extend(own.iter().copied());
            (batches[own[0]], rest) = (Some(batch), after);
        }
    });
    replace(function, |copier, builder, inst| {
        batches[inst].iter().for_each(|batch| batch.emit(copier, builder));
        members.contains(inst).then(Values::new)
    })
}

impl Batch {
    fn gather(function: &Function, insts: &[Inst]) -> Self {
        let (mut batch, mut late_values) = (Self::default(), EntitySet::<Value>::new());
        for &inst in insts {
            let data = &function[inst];
            let is_late =
                || Stretch::new(function, &[inst], None).inputs().any(|it| late_values.contains(it));
            if is_harmless(data.op) && !is_late() {
                batch.early.push(inst);
                continue;
            } else if data.op.is_pure() || data.op == Op::Load {
                batch.late.push(inst);
            } else if is_check(function, inst) && !is_late() && batch.checks.len() < MOST_CHECKS {
                batch.checks.push(inst);
            } else {
                break;
            }
            late_values.extend(data.results.iter().copied());
        }
        batch
    }

    fn emit(&self, copier: &mut Copier<'_>, builder: &mut Builder) {
        let source = copier.source;
        copier.copy_all(builder, &mut keep, &self.early);
        let (mut all_pass, mut usual) = (builder.number(Scalar::Bool, 1), Values::new());
        for &inst in &self.checks {
            let passes = usual_case(copier, builder, inst, &mut usual);
            all_pass = builder.binary(Binary::And, all_pass, passes);
        }
        let results: Values = self.checks.iter().flat_map(|&inst| &source[inst].results).copied().collect();
        let in_order = |builder: &mut Builder| {
            builder.mark_cold();
            copier.copy_all(builder, &mut keep, &self.checks);
            let found = results.iter().filter(|_| !builder.has_ended()).copied().collect::<Values>();
            found.into_iter().map(|result| copier.value(builder, result)).collect()
        };
        let copies = builder.choose(all_pass, &source.types(&results), |_| usual, in_order);
        if !builder.has_ended() {
            copier.bind(builder, &results, &copies);
            copier.copy_all(builder, &mut keep, &self.late);
        }
    }
}

/// Whether a check has nothing to do but give some `results`, which this adds.
fn usual_case(copier: &mut Copier<'_>, builder: &mut Builder, inst: Inst, results: &mut Values) -> Value {
    let (source, args) = (copier.source, copier.args(builder, inst));
    match (source[inst].op, usual_arm(source, inst)) {
        (Op::If(then, _), Some(arm)) => {
            copier.copy_all(builder, &mut keep, &source[arm].insts);
            source[arm].exit.values().iter().for_each(|&value| results.push(copier.value(builder, value)));
            if arm == then { args[0] } else { builder.not(args[0]) }
        }
        (Op::Index { .. }, _) => {
            results.push(args[0]);
            builder.is_within(args[0], args[1])
        }
        _ => args[0],
    }
}

fn is_check(function: &Function, inst: Inst) -> bool {
    function[inst].op.is_check() || usual_arm(function, inst).is_some()
}

/// The arm of an `If` that only computes, if the other is cold or only checks.
fn usual_arm(function: &Function, inst: Inst) -> Option<Region> {
    let Op::If(then, otherwise) = function[inst].op else { return None };
    let stays = |arm: Region| !matches!(function[arm].exit, Exit::Leave(target, _) if target != arm);
    let is_usual = |arm: Region| {
        stays(arm)
            && function[arm].exit != Exit::Unreachable
            && function[arm].insts.iter().all(|&inst| is_harmless(function[inst].op))
    };
    let is_rare = |arm: Region| {
        let mut effects = function[arm].insts.iter().filter(|&&inst| !function[inst].op.is_pure()).peekable();
        stays(arm)
            && (function[arm].is_cold || (function[inst].results.is_empty() && effects.peek().is_some()))
            && effects.all(|&inst| is_check(function, inst))
    };
    let arms = [(then, otherwise), (otherwise, then)];
    arms.into_iter().find(|&(usual, rare)| is_usual(usual) && is_rare(rare)).map(|(usual, _)| usual)
}

/// A division may rely on a check of its divisor.
fn is_harmless(op: Op) -> bool {
    op.is_pure() && !matches!(op, Op::Binary(Binary::Quotient | Binary::FloorDiv | Binary::Mod))
}
