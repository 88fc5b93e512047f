//! Puts a barrier where a jump past barriers lands.
//!
//! If single work-items can also jump there, PoCL (3.1 and 7.1) sends the whole group the way of its first.

use cranelift_entity::EntitySet;
use treadle_ir::{Exit, Function, Inst, Op, Region, Scope, Values};
use treadle_opt::{Builder, Copier, Rule};

/// The whole group must get to each barrier of `function`, or none of it.
pub(super) fn lower(function: Function) -> Function {
    if !function.contains(function.body, &Op::is_collective) {
        return function;
    }
    let mut builder = Builder::new(&function);
    Copier::new(&function).inline(&mut builder, &mut Rejoin, function.body, &[], &[]);
    rejoin(&mut builder, &function, function.body);
    builder.leave(builder.function.body, &[]);
    builder.finish()
}

struct Rejoin;

impl Rule for Rejoin {
    fn replace(&mut self, copier: &mut Copier<'_>, builder: &mut Builder, inst: Inst) -> Option<Values> {
        let Op::Block(body) = copier.source[inst].op else { return None };
        let results = copier.copy(builder, self, inst);
        rejoin(builder, copier.source, body);
        Some(results)
    }
}

/// Emits what follows `block`.
fn rejoin(builder: &mut Builder, function: &Function, block: Region) {
    let (mut inside, mut all_arrive) = (EntitySet::new(), true);
    function.walk_regions(block, &mut |region| {
        inside.insert(region);
        all_arrive &= !matches!(function[region].exit, Exit::Leave(target, _) if !inside.contains(target));
    });
    let (mut has_jumped, mut skips_barrier) = (false, false);
    for op in function[block].insts.iter().map(|&inst| function[inst].op) {
        for nested in op.regions() {
            function.walk_regions(nested, &mut |region| {
                has_jumped |= matches!(function[region].exit, Exit::Leave(target, _) if target == block);
            });
        }
        let waits = op.regions().into_iter().any(|nested| function.contains(nested, &Op::is_collective));
        skips_barrier |= has_jumped && (waits || op.is_collective());
    }
    if skips_barrier && all_arrive && !builder.has_ended() {
        builder.emit(Op::Barrier(Scope::Group), &[], &[]);
    }
}
