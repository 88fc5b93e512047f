//! Which functions call which, and what a call may do.

use cranelift_entity::EntitySet;
use treadle_ir::{FuncId, Function, Inst, Module, Op, Scalar};

/// The functions that one calls, and perhaps those that it launches.
pub(crate) fn callees(module: &Module, id: FuncId, follows_launches: bool) -> Vec<FuncId> {
    let (function, mut found) = (&module.functions[id], Vec::new());
    function.walk(function.body, &mut |inst| {
        let op = function[inst].op;
        found.extend(module.callee(op).filter(|_| follows_launches || matches!(op, Op::Call(_))));
    });
    found
}

/// `root` and all that it reaches, each after its own callees unless they recurse.
pub(crate) fn callees_first(
    module: &Module,
    root: FuncId,
    skipped: &EntitySet<FuncId>,
    follows_launches: bool,
) -> Vec<FuncId> {
    let (mut order, mut seen, mut stack) = (Vec::new(), skipped.clone(), vec![(root, false)]);
    while let Some((id, is_done)) = stack.pop() {
        if is_done {
            order.push(id);
        } else if seen.insert(id) {
            stack.push((id, true));
            stack.extend(callees(module, id, follows_launches).into_iter().map(|callee| (callee, false)));
        }
    }
    order
}

/// Whether `test` holds for an instruction of a function, or of one that it calls.
pub fn reaches(module: &Module, root: FuncId, test: &impl Fn(&Function, Inst) -> bool) -> bool {
    let (mut seen, mut pending, mut is_found) = (EntitySet::new(), vec![root], false);
    while let Some(id) = pending.pop().filter(|_| !is_found) {
        if seen.insert(id) {
            let function = &module.functions[id];
            function.walk(function.body, &mut |inst| {
                is_found |= test(function, inst);
                if let Op::Call(callee) = function[inst].op {
                    pending.push(callee);
                }
            });
        }
    }
    is_found
}

/// Whether a buffer that is passed to `callee` may outlive the call.
pub(crate) fn may_keep(module: &Module, callee: FuncId) -> bool {
    let stores_buffer = |function: &Function, inst: Inst| {
        function[inst].op == Op::Store && function.scalar(function[inst].args[2]) == Scalar::Ptr
    };
    module.functions[callee].results.contains(&Scalar::Ptr.into()) || reaches(module, callee, &stores_buffer)
}

/// Whether an operation takes memory from the heap.
pub fn allocates(module: &Module, op: Op) -> bool {
    match op {
        Op::Call(callee) => {
            reaches(module, callee, &|function, inst| matches!(function[inst].op, Op::Allocate { .. }))
        }
        _ => matches!(op, Op::Allocate { .. }),
    }
}

/// Whether a function cannot reach an array, as the rare paths of maths functions cannot.
pub fn only_computes(module: &Module, id: FuncId) -> bool {
    let function = &module.functions[id];
    let has_effect = |op: Op| {
        matches!(
            op,
            Op::Ambient(_)
                | Op::Call(_)
                | Op::Native(_)
                | Op::Allocate { .. }
                | Op::Launch(_)
                | Op::Check(_)
                | Op::Print(_)
        )
    };
    function.is_library
        && !function.has_buffer(function.params())
        && !function.contains(function.body, &has_effect)
}
