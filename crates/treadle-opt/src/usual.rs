//! What a check amounts to when nothing is amiss, for passes that make one test of several.

use treadle_ir::{Binary, Exit, Function, Inst, Op, Region, Value, Values};

use crate::{Builder, Copier, keep};

/// Whether a check has nothing to do but give some `results`, which this adds.
pub fn usual_case(copier: &mut Copier<'_>, builder: &mut Builder, inst: Inst, results: &mut Values) -> Value {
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

/// Whether it has a usual case.
pub fn is_check(function: &Function, inst: Inst) -> bool {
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

/// Whether it may run before the checks that precede it. A division may rely on a check of its divisor.
pub fn is_harmless(op: Op) -> bool {
    op.is_pure() && !matches!(op, Op::Binary(Binary::Quotient | Binary::FloorDiv | Binary::Mod))
}
