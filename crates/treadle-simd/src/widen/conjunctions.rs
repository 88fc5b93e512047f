//! Makes one branch of two that hold the same code, as those of `if 0 <= x < n` do. A gang pays for a test, a mask
//! and a blend at each.

use treadle_ir::{Ambient, Binary, Exit, Function, Inst, Op, Region, Values};
use treadle_opt::{Builder, Copier, Rule, rewrite};

use crate::Context;
use crate::cost::work;

/// What the second condition may cost, now that the first does not spare it.
const CONDITION_WORK: f64 = 12.0;

/// `None` if there are no such branches.
pub(super) fn merge(function: &Function, lane_id: Ambient, context: Context<'_>) -> Option<Function> {
    let mut pairs = Vec::new();
    function.walk(function.body, &mut |inst| pairs.extend(inner_branch(function, inst).map(|it| [inst, it])));
    (!pairs.is_empty()).then_some(())?;
    let shapes = context.shapes(function, lane_id);
    pairs.retain(|pair| pair.iter().all(|&inst| shapes.is_varying(function[inst].args[0])));
    pairs.sort();
    (!pairs.is_empty()).then(|| rewrite(function, &mut Merge(&pairs)))
}

/// The `If` that is all that this one does, if nothing tells their false conditions apart.
fn inner_branch(function: &Function, inst: Inst) -> Option<Inst> {
    let Op::If(then, otherwise) = function[inst].op else { return None };
    let (&inner, condition) = function[then].insts.split_last()?;
    let Op::If(body, inner_otherwise) = function[inner].op else { return None };
    let skips = |arm: Region| match &function[arm].exit {
        Exit::Leave(target, values) if *target == arm && function[arm].insts.is_empty() => Some(values),
        _ => None,
    };
    let cost = |&inst: &Inst| Some(function[inst].op).filter(|op| op.is_pure()).map(work);
    let is_same = skips(otherwise)? == skips(inner_otherwise)?
        && function[then].exit == Exit::Leave(then, function[inner].results.clone())
        && condition.iter().map(cost).sum::<Option<f64>>()? <= CONDITION_WORK;
    (is_same && !function.jumps_out(body) && !function[body].is_cold).then_some(inner)
}

struct Merge<'a>(&'a [[Inst; 2]]);

impl Merge<'_> {
    fn inner(&self, inst: Inst) -> Option<Inst> {
        Some(self.0[self.0.binary_search_by_key(&inst, |pair| pair[0]).ok()?][1])
    }
}

impl Rule for Merge<'_> {
    fn replace(&mut self, copier: &mut Copier<'_>, builder: &mut Builder, mut inst: Inst) -> Option<Values> {
        self.inner(inst)?;
        let source = copier.source;
        let mut condition = copier.value(builder, source[inst].args[0]);
        while let Some(inner) = self.inner(inst) {
            let insts = &source[source[inst].op.regions()[0]].insts;
            copier.copy_all(builder, self, &insts[..insts.len() - 1]);
            let also = copier.value(builder, source[inner].args[0]);
            (condition, inst) = (builder.binary(Binary::And, condition, also), inner);
        }
        let (arms, types) = (source[inst].op.regions(), source.types(&source[inst].results));
        Some(copier.copy_if(builder, self, condition, [arms[0], arms[1]], &types))
    }
}
