//! Cuts a large function into pieces. A code generator's time grows faster than a function's size, and most
//! calls of a large function take few of its branches.

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use treadle_ir::{Exit, FuncId, Function, Inlining, Inst, Module, Op, Region, Scalar, Value, Values};

use crate::{Builder, Copier, Rule, keep, rewrite};

/// A function of this many instructions is left whole, and so is a nest of loops.
const LARGEST_FUNCTION: usize = 3000;
/// A piece ends with the loop that makes it this large.
const USUAL_PIECE: usize = 1000;
const SMALLEST_PIECE: usize = 60;

/// Moves the loops of lowered scalar code into functions of their own, if it is large. Gives those.
pub fn outline_loops(function: &mut Function, module: &mut Module) -> Vec<FuncId> {
    let mut planner = Planner { function, module, stretches: FxHashMap::default() };
    if planner.size(&function[function.body].insts) <= LARGEST_FUNCTION {
        return Vec::new();
    }
    planner.plan(function.body);
    let (stretches, uses) = (planner.stretches, function.use_counts());
    let mut outliner = Outliner { module, stretches, uses, moved: FxHashMap::default(), pieces: Vec::new() };
    *function = rewrite(function, &mut outliner);
    outliner.pieces
}

struct Planner<'a> {
    function: &'a Function,
    module: &'a Module,
    /// The instructions of each piece, by the first of them.
    stretches: FxHashMap<Inst, Vec<Inst>>,
}

impl Planner<'_> {
    fn plan(&mut self, region: Region) {
        let (function, mut stretch, mut total) = (self.function, Vec::new(), 0);
        for &inst in &function[region].insts {
            let (size, op) = (self.size(&[inst]), function[inst].op);
            let has_loop = op.regions().into_iter().any(|inner| function.has_loop(inner));
            let is_choice = matches!(op, Op::If(..)) && has_loop && size > 2 * SMALLEST_PIECE;
            let can_move = size <= LARGEST_FUNCTION && !is_choice && is_closed(function, inst);
            if can_move {
                stretch.push(inst);
                total += size;
            } else {
                op.regions().into_iter().for_each(|inner| self.plan(inner));
            }
            if !can_move || has_loop && total >= USUAL_PIECE {
                self.add(std::mem::take(&mut stretch));
                total = 0;
            }
        }
        self.add(stretch);
    }

    /// Code with no loop would not repay the call.
    fn add(&mut self, stretch: Vec<Inst>) {
        let is_loop = |&inst: &Inst| matches!(self.function[inst].op, Op::Loop(_));
        if self.size(&stretch) >= SMALLEST_PIECE && with_nested(self.function, &stretch).iter().any(is_loop) {
            self.stretches.insert(stretch[0], stretch);
        }
    }

    /// With all that will be inlined.
    fn size(&self, insts: &[Inst]) -> usize {
        let size = |inst: Inst| match self.function[inst].op {
            Op::Call(id)
                if let callee @ Function { inlining: Inlining::Always, .. } = &self.module.functions[id] =>
            {
                callee.size(callee.body)
            }
            _ => 1,
        };
        with_nested(self.function, insts).into_iter().map(size).sum()
    }
}

struct Outliner<'a> {
    module: &'a mut Module,
    stretches: FxHashMap<Inst, Vec<Inst>>,
    uses: SecondaryMap<Value, u32>,
    /// What stands for the results of the instructions that are now in pieces.
    moved: FxHashMap<Inst, Values>,
    pieces: Vec<FuncId>,
}

impl Rule for Outliner<'_> {
    fn replace(&mut self, copier: &mut Copier<'_>, builder: &mut Builder, inst: Inst) -> Option<Values> {
        if let Some(stretch) = self.stretches.remove(&inst) {
            self.outline(copier, builder, &stretch);
        }
        self.moved.remove(&inst)
    }
}

impl Outliner<'_> {
    fn outline(&mut self, copier: &Copier<'_>, builder: &mut Builder, stretch: &[Inst]) {
        let source = copier.source;
        let (mut inputs, mut inside) = (Vec::new(), FxHashSet::default());
        for inst in with_nested(source, stretch) {
            inputs.extend(&source[inst].args);
            inside.extend(source[inst].results.iter().copied());
            for region in source[inst].op.regions() {
                inputs.extend(source[region].exit.values());
                inside.extend(source[region].params.iter().copied());
            }
        }
        inputs.iter().for_each(|&value| self.uses[value] -= u32::from(inside.contains(&value)));
        inputs.retain(|&value| !inside.contains(&value) && source.as_constant(value).is_none());
        inputs.sort_unstable();
        inputs.dedup();
        let results = stretch.iter().flat_map(|&inst| &source[inst].results).copied();
        let outputs: Values =
            results.filter(|&value| self.uses[value] > 0 && named(source, value).is_none()).collect();

        let (mut inner, mut inner_copier, mut args) =
            (Builder::new(source), Copier::new(source), Values::new());
        let types = source.types(&outputs);
        (inner.function.results, inner.function.inlining) = (types.to_vec(), Inlining::Deferred);
        for value in inputs {
            let copy = match named(source, value) {
                Some(op) => inner.compute(op, &[], source.ty(value)),
                None => {
                    args.push(copier.value(builder, value));
                    inner.function.add_param(inner.function.body, source.ty(value))
                }
            };
            inner_copier.bind(&mut inner, &[value], &[copy]);
        }
        inner_copier.copy_all(&mut inner, &mut keep, stretch);
        if !inner.has_ended() {
            let results: Values =
                outputs.iter().map(|&value| inner_copier.value(&mut inner, value)).collect();
            inner.leave(inner.function.body, &results);
        }
        let id = self.module.functions.push(inner.finish());
        self.pieces.push(id);

        let given: FxHashMap<_, _> =
            outputs.into_iter().zip(builder.emit(Op::Call(id), &args, &types)).collect();
        for &inst in stretch {
            let result = |&value: &Value| match (given.get(&value), named(source, value)) {
                (Some(&result), _) => result,
                (_, Some(op)) => builder.compute(op, &[], source.ty(value)),
                _ => builder.placeholders(&[source.ty(value)])[0],
            };
            self.moved.insert(inst, source[inst].results.iter().map(result).collect());
        }
    }
}

/// What gives a value in any function. An argument's buffer is known to be apart from the others only by this.
fn named(function: &Function, value: Value) -> Option<Op> {
    function.producer(value).map(|(op, _)| op).filter(|op| matches!(op, Op::Ambient(_) | Op::Data(_)))
}

/// Whether an instruction would do the same in another function.
fn is_closed(function: &Function, inst: Inst) -> bool {
    let all = with_nested(function, &[inst]);
    let regions: FxHashSet<_> = all.iter().flat_map(|&inst| function[inst].op.regions()).collect();
    let leaves = |region: Region| matches!(function[region].exit, Exit::Leave(target, _) if !regions.contains(&target));
    let gives_buffer = function.types(&function[inst].results).contains(&Scalar::Ptr.into());
    all.iter().all(|&inst| match function[inst].op {
        Op::Get(_) | Op::Set(_) => false,
        Op::Stack(_) => !gives_buffer,
        op => !op.regions().into_iter().any(leaves),
    })
}

fn with_nested(function: &Function, insts: &[Inst]) -> Vec<Inst> {
    let mut all = insts.to_vec();
    for region in insts.iter().flat_map(|&inst| function[inst].op.regions()) {
        function.walk(region, &mut |inst| all.push(inst));
    }
    all
}
