//! Moves out of loops the branching computations that they repeat, such as `exp(-rate * dt)`. A code generator
//! moves only straight code.

use cranelift_entity::{EntitySet, SecondaryMap, packed_option::PackedOption};
use treadle_ir::{Function, Inst, Op, Region, Scalar, Value, Values};

use crate::{Builder, Copier, Inside, Memory, Roots, Rule, keep, only_computes, rewrite};

/// Less than this is not worth a register throughout the loop.
const SMALLEST: usize = 4;

pub fn hoist_repeated_work(function: Function, memory: Memory<'_>) -> Function {
    let mut hoister = Hoister {
        memory,
        roots: None,
        plans: SecondaryMap::new(),
        moved: EntitySet::new(),
        copies: SecondaryMap::new(),
    };
    function.walk(function.body, &mut |inst| hoister.plan(&function, inst));
    if hoister.moved.is_empty() { function } else { rewrite(&function, &mut hoister) }
}

struct Hoister<'a> {
    memory: Memory<'a>,
    roots: Option<Roots>,
    /// For each loop, the computations that go in front of it, in order with all that they need.
    plans: SecondaryMap<Inst, Vec<Inst>>,
    /// Those computations. What they need stays in the loop too, where other passes look for it.
    moved: EntitySet<Inst>,
    copies: SecondaryMap<Value, PackedOption<Value>>,
}

impl Hoister<'_> {
    fn plan(&mut self, function: &Function, inst: Inst) {
        let (Op::For(body) | Op::Loop(body)) = function[inst].op else { return };
        if function[body].is_cold || function.contains(body, &Op::is_collective) {
            return;
        }
        let (inside, mut steady, mut found) = (Inside::new(function, body), EntitySet::new(), Vec::new());
        let written = self.written(function, body);
        self.find(function, body, &mut |this, inst| {
            let is_steady = |&value: &Value| !inside.contains(value) || steady.contains(value);
            let data = &function[inst];
            let can_move = data.args.iter().all(is_steady)
                && match data.op {
                    Op::Load => {
                        written.as_ref().is_some_and(|written| this.is_unchanged(function, inst, written))
                    }
                    Op::If(..) | Op::Block(_) => this.is_closed(function, inst, &is_steady),
                    op => op.is_repeatable() || this.computes(op),
                };
            if can_move {
                steady.extend(data.results.iter().copied());
                found.push(inst);
            }
            can_move
        });
        let (mut needed, mut plan) = (EntitySet::<Value>::new(), Vec::new());
        for inst in found.into_iter().rev().filter(|&inst| !self.moved.contains(inst)).collect::<Vec<_>>() {
            let data = &function[inst];
            let branches = !data.op.regions().is_empty();
            let size: usize = data.op.regions().into_iter().map(|region| function.size(region)).sum();
            let is_call = |op| matches!(op, Op::Call(_));
            let calls =
                is_call(data.op) || data.op.regions().iter().any(|&arm| function.contains(arm, &is_call));
            let is_worth = size >= SMALLEST || calls;
            if is_worth || data.results.iter().any(|&result| needed.contains(result)) {
                self.moved.extend((is_worth || branches).then_some(inst));
                needed.extend(operands(function, inst));
                plan.push(inst);
            }
        }
        plan.reverse();
        self.plans[inst] = plan;
    }

    /// Visits the instructions that are not cold, but not those inside one that `takes`.
    fn find(&mut self, function: &Function, region: Region, takes: &mut dyn FnMut(&mut Self, Inst) -> bool) {
        for &inst in function[region].insts.iter().filter(|_| !function[region].is_cold) {
            if !takes(self, inst) {
                function[inst].op.regions().into_iter().for_each(|nested| self.find(function, nested, takes));
            }
        }
    }

    fn computes(&self, op: Op) -> bool {
        op.is_pure() || matches!(op, Op::Call(callee) if only_computes(self.memory.module, callee))
    }

    /// Whether a branch only computes, from steady values and its own.
    fn is_closed(&self, function: &Function, inst: Inst, is_steady: &dyn Fn(&Value) -> bool) -> bool {
        let is_felt = |op| !self.computes(op) && !matches!(op, Op::If(..) | Op::Block(_));
        let regions = function[inst].op.regions();
        if regions.iter().any(|&region| function.contains(region, &is_felt) || function.jumps_out(region)) {
            return false;
        }
        let own: Vec<Inside> = regions.iter().map(|&region| Inside::new(function, region)).collect();
        let is_own = |&value: &Value| own.iter().any(|inside| inside.contains(value));
        operands(function, inst).iter().all(|value| is_steady(value) || is_own(value))
    }

    /// The buffers that a loop stores to, if it changes memory in no other way.
    fn written(&self, function: &Function, body: Region) -> Option<Vec<Value>> {
        let (mut buffers, mut is_plain) = (Vec::new(), true);
        function.walk(body, &mut |inst| match function[inst].op {
            Op::Store if !buffers.contains(&function[inst].args[0]) => buffers.push(function[inst].args[0]),
            Op::Store | Op::Load => {}
            op => is_plain &= self.computes(op) || op.is_check() || !op.regions().is_empty(),
        });
        is_plain.then_some(buffers)
    }

    /// Whether a load reads a number from a whole array, which is none of those `written`.
    fn is_unchanged(&mut self, function: &Function, load: Inst, written: &[Value]) -> bool {
        let (buffer, ty) = (function[load].args[0], function.ty(function[load].results[0]));
        let roots = self.roots.get_or_insert_with(|| Roots::new(function, self.memory.are_words_apart));
        self.memory.kernel.is_whole(function, buffer)
            && !ty.is_vector()
            && ty.scalar != Scalar::Ptr
            && !written.iter().any(|&target| roots.may_alias(buffer, target))
    }

    /// Emits an instruction where the program might not have run it.
    fn speculate(&self, copier: &mut Copier<'_>, builder: &mut Builder, inst: Inst) -> Values {
        let (data, args) = (&copier.source[inst], copier.args(builder, inst));
        match data.op {
            Op::Index { .. } => builder.wrap_index(args[0], args[1]).alone(),
            Op::Load => {
                let ty = [copier.source.ty(data.results[0])];
                let is_inside = self.memory.kernel.holds(builder, args[0], args[1], ty[0].scalar.bytes());
                let load = |builder: &mut Builder| builder.emit(Op::Load, &args, &ty);
                builder
                    .choose(is_inside.expect("a whole array"), &ty, load, |builder| builder.placeholders(&ty))
            }
            _ => copier.copy(builder, &mut keep, inst),
        }
    }
}

/// All the values that an instruction uses, with those inside it.
fn operands(function: &Function, inst: Inst) -> Vec<Value> {
    let mut values = function[inst].args.to_vec();
    for region in function[inst].op.regions() {
        function.walk(region, &mut |inner| values.extend(&function[inner].args));
        function.walk_regions(region, &mut |inner| values.extend(function[inner].exit.values()));
    }
    values
}

impl Rule for Hoister<'_> {
    fn replace(&mut self, copier: &mut Copier<'_>, builder: &mut Builder, inst: Inst) -> Option<Values> {
        let source = copier.source;
        if self.moved.contains(inst) {
            return source[inst].results.iter().map(|&result| self.copies[result].expand()).collect();
        }
        for early in std::mem::take(&mut self.plans[inst]) {
            let results = self.speculate(copier, builder, early);
            copier.bind(builder, &source[early].results, &results);
            source[early]
                .results
                .iter()
                .zip(results)
                .for_each(|(&result, copy)| self.copies[result] = copy.into());
        }
        None
    }
}
