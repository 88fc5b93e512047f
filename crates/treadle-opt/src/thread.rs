//! Makes two plain branches of `if a and b`, where `b` reads memory and so could not become a select. What `a`
//! says then holds in the body, and what `b` loaded is still at hand there.

use treadle_ir::{Exit, Function, Inst, Op, Region, Unary, Value};

/// Edits the function in place.
pub(crate) fn thread_conditions(function: &mut Function) {
    let (uses, mut regions) = (function.use_counts(), Vec::new());
    function.walk_regions(function.body, &mut |region| regions.push(region));
    while let Some(region) = regions.pop() {
        for position in (0..function[region].insts.len()).rev() {
            if let Some(arm) = thread(function, region, position, &|value| uses[value] == 1) {
                regions.push(arm);
            }
        }
    }
}

/// Moves a branch into the `If` at `position` that computes its condition, and gives the arm that it went to.
fn thread(
    function: &mut Function,
    region: Region,
    position: usize,
    is_used_once: &dyn Fn(Value) -> bool,
) -> Option<Region> {
    let insts = &function[region].insts[position..];
    let first = insts[0];
    let (Op::If(then, otherwise), &[computed]) = (function[first].op, &function[first].results[..]) else {
        return None;
    };
    let is_negation =
        |&&inst: &&Inst| function[inst].op == Op::Unary(Unary::Not) && function[inst].args[0] == computed;
    let negation = insts.get(1).filter(is_negation).copied();
    let second = *insts.get(1 + usize::from(negation.is_some()))?;
    let Op::If(on_true, on_false) = function[second].op else { return None };
    let condition = negation.map_or(computed, |negation| function[negation].results[0]);
    (function[second].args[0] == condition && is_used_once(condition) && is_used_once(computed))
        .then_some(())?;

    let own_value = |arm: Region| match &function[arm].exit {
        Exit::Leave(target, values) if *target == arm && !is_left_early(function, arm) => Some(values[0]),
        _ => None,
    };
    let arms = [(then, own_value(then)?), (otherwise, own_value(otherwise)?)];
    let decided = arms.iter().position(|&(_, value)| function.as_constant(value).is_some())?;
    let ((decided, truth), (open, value)) = (arms[decided], arms[1 - decided]);
    let taken = if (function.as_int(truth) == Some(1)) != negation.is_some() { on_true } else { on_false };
    function[taken].insts.is_empty().then_some(())?;

    function[decided].exit = match function[taken].exit.clone() {
        Exit::Leave(target, values) if target == taken => Exit::Leave(decided, values),
        exit => exit,
    };
    let (types, span) = (function.types(&function[second].results), function[second].span);
    let inner = if negation.is_some() { Op::If(on_false, on_true) } else { Op::If(on_true, on_false) };
    let results = function.append(open, inner, &[value], &types, span);
    function[open].exit = Exit::Leave(open, results);
    (function[second].op, function[second].args) = (function[first].op, function[first].args.clone());
    function[region].insts.drain(position..=position + usize::from(negation.is_some()));
    Some(open)
}

fn is_left_early(function: &Function, arm: Region) -> bool {
    let mut is_left = false;
    function.walk_regions(arm, &mut |inner| {
        is_left |= inner != arm && matches!(function[inner].exit, Exit::Leave(target, _) if target == arm)
    });
    is_left
}
