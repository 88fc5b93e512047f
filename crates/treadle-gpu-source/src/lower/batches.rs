//! Makes one test of the checks in a stretch of code that only computes and loads.
//!
//! A branch for each would keep the loads apart, so that a GPU waited for them one after another, and would
//! have a CPU's vectoriser make a mask for each. If the one test fails, cold code makes the checks in their
//! order. That is also where negative indices wrap.

use cranelift_entity::{EntitySet, SecondaryMap};
use treadle_ir::{Binary, Function, Inst, Op, Scalar, Value, Values};
use treadle_opt::usual::{is_check, is_harmless, usual_case};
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
