//! Cuts a large function into *pieces*, each of which is compiled when it is first reached. A code generator's
//! time grows faster than a function's size, and most calls of a large function take few of its branches.

mod frame;
mod mover;

use cranelift_entity::EntitySet;
use treadle_ir::{FuncId, Function, Inlining, Inst, Module, Op, Region};

/// Scalar code of this many instructions keeps its loops, and a nest of this many is left whole.
const LARGEST_NEST: usize = 3000;
/// A function of more is cut wherever it must be, at some cost to its speed.
const LARGEST_FUNCTION: usize = 12_000;
const USUAL_PIECE: usize = 1000;
const SMALLEST_PIECE: usize = 60;
/// What is left of a function, or a piece, may still be large, if it moves very many values.
const MOST_ROUNDS: u32 = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Goal {
    Loops,
    Everything,
}

/// Cuts a lowered function if it is large, and gives the pieces that this adds to `module`.
pub fn outline(function: &mut Function, module: &mut Module, is_scalar: bool) -> Vec<FuncId> {
    let mut pieces = Vec::new();
    if is_scalar && size(function, module, &function[function.body].insts) > LARGEST_NEST {
        cut(function, module, Goal::Loops, MOST_ROUNDS, &mut pieces);
    }
    shrink(function, module, MOST_ROUNDS, &mut pieces);
    pieces
}

fn shrink(function: &mut Function, module: &mut Module, rounds: u32, pieces: &mut Vec<FuncId>) {
    for left in (0..rounds).rev() {
        if size(function, module, &function[function.body].insts) <= LARGEST_FUNCTION {
            return;
        }
        cut(function, module, Goal::Everything, left, pieces);
    }
}

fn cut(function: &mut Function, module: &mut Module, goal: Goal, rounds: u32, pieces: &mut Vec<FuncId>) {
    let mut planner = Planner { function, module, goal, plan: Plan::default() };
    if !planner.region(function.body) {
        return;
    }
    let (plan, first) = (planner.plan, module.functions.next_key());
    *function = mover::move_out(function, &plan, module);
    for id in module.functions.keys_from(first) {
        let mut piece = std::mem::replace(&mut module.functions[id], Function::new(""));
        shrink(&mut piece, module, rounds, pieces);
        module.functions[id] = piece;
        pieces.push(id);
    }
}

#[derive(Default)]
struct Plan {
    /// The instructions of each piece, which are neighbours.
    stretches: Vec<Vec<Inst>>,
    /// The branches and loops that have pieces in them.
    opened: EntitySet<Inst>,
}

struct Planner<'a> {
    function: &'a Function,
    module: &'a Module,
    goal: Goal,
    plan: Plan,
}

impl Planner<'_> {
    /// Says whether it found any pieces.
    fn region(&mut self, region: Region) -> bool {
        let (function, before) = (self.function, self.plan.stretches.len());
        let (mut stretch, mut total) = (Vec::new(), 0);
        for &inst in &function[region].insts {
            let (size, op) = (size(function, self.module, &[inst]), function[inst].op);
            let has_loop = op.regions().into_iter().any(|inner| function.has_loop(inner));
            let is_choice = self.goal == Goal::Loops && matches!(op, Op::If(..)) && has_loop;
            let can_move =
                op.regions().is_empty() || size <= if is_choice { 2 * SMALLEST_PIECE } else { LARGEST_NEST };
            if can_move {
                stretch.push(inst);
                total += size;
            } else if op.regions().into_iter().filter(|&inner| self.region(inner)).count() > 0 {
                self.plan.opened.insert(inst);
            }
            if !can_move || total >= USUAL_PIECE && (has_loop || self.goal == Goal::Everything) {
                self.add(std::mem::take(&mut stretch), std::mem::take(&mut total));
            }
        }
        self.add(stretch, total);
        self.plan.stretches.len() > before
    }

    fn add(&mut self, stretch: Vec<Inst>, size: usize) {
        let is_loop = |&inst: &Inst| self.function[inst].op.is_loop();
        let repays_call =
            self.goal == Goal::Everything || with_nested(self.function, &stretch).iter().any(is_loop);
        if size >= SMALLEST_PIECE && repays_call {
            self.plan.stretches.push(stretch);
        }
    }
}

/// With all that will be inlined, and with long lists of operands, which become instructions too.
fn size(function: &Function, module: &Module, insts: &[Inst]) -> usize {
    let own = |inst: Inst| match function[inst].op {
        Op::Call(id) if let callee @ Function { inlining: Inlining::Always, .. } = &module.functions[id] => {
            callee.size(callee.body)
        }
        _ => 1 + mover::operands(function, inst).count() / 8,
    };
    with_nested(function, insts).into_iter().map(own).sum()
}

fn with_nested(function: &Function, insts: &[Inst]) -> Vec<Inst> {
    let mut all = insts.to_vec();
    for region in insts.iter().flat_map(|&inst| function[inst].op.regions()) {
        function.walk(region, &mut |inst| all.push(inst));
    }
    all
}
