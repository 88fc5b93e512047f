//! The work that every launch of a kernel shares: fusing multiply-adds and inlining.

use std::ops::Range;

use cranelift_entity::{EntitySet, SecondaryMap};
use treadle_ir::{
    Binary, Exception, FuncId, Function, Inlining, Inst, Kernel, LoopBounds, Message, Module, Op, Piece,
    Scalar, Unary, Value, Values,
};

use crate::calls::{callees, callees_first};
use crate::thread::thread_conditions;
use crate::{Builder, Copier, Messages, Prepared, Rule, keep, replace, resolve_aliases, rewrite};

/// A function of more instructions than this is really called.
const LARGEST_INLINED: usize = 8_000;
/// A function stops inlining when it has made this many values.
const LARGEST_CALLER: usize = 40_000;

/// A function of fewer is inlined into itself, once.
const LARGEST_UNFOLDED: usize = 60;

/// Multiply-adds are fused here, if `fuse` is set, so that every later form of the kernel rounds alike.
pub fn prepare(kernel: &Kernel, fuse: bool) -> Prepared {
    inline_all(kernel.clone(), fuse, false)
}

/// As [`prepare`], for a routine or a part of one. Rare paths that take a buffer are left out of `called`, to be
/// compiled when they are first taken. A routine keeps its launches and its `MayAlias`es, and gets one dimension.
pub fn prepare_for_host(kernel: Kernel, fuse: bool) -> Prepared {
    inline_all(kernel, fuse, true)
}

fn inline_all(kernel: Kernel, fuse: bool, defers: bool) -> Prepared {
    let Kernel { mut module, entry, rank, arguments, .. } = kernel;
    let is_rare = |(_, function): &(FuncId, &Function)| {
        function.inlining == Inlining::Never && function.has_buffer(function.params())
    };
    let mut deferred = EntitySet::new();
    deferred.extend(module.functions.iter().filter(|it| defers && is_rare(it)).map(|it| it.0));
    // The part that a rare path becomes is nothing but a call of it.
    if defers {
        for id in callees(&module, entry, false) {
            module.functions[id].inlining = Inlining::Always;
            deferred.remove(id);
        }
    }
    let (mut finished, lowers_launches) = (EntitySet::new(), rank > 0);
    for id in callees_first(&module, entry, &deferred, lowers_launches) {
        let source = &module.functions[id];
        let uses = (fuse && !source.is_library && !source.is_strict).then(|| source.use_counts());
        let mut inlined =
            rewrite(source, &mut Inline { module: &module, finished: &finished, lowers_launches, uses });
        thread_conditions(&mut inlined);
        module.functions.set(id, inlined);
        finished.insert(id);
        let function = &module.functions[id];
        if function.contains(function.body, &|op| op == Op::Call(id))
            && function.size(function.body) < LARGEST_UNFOLDED
        {
            let unfold = &mut Inline { module: &module, finished: &finished, lowers_launches, uses: None };
            module.functions[id] = rewrite(function, unfold);
        }
    }
    let mut called = callees_first(&module, entry, &deferred, false);
    called.pop();
    for &id in &called {
        let function = std::mem::replace(&mut module.functions[id], Function::new(""));
        module.functions[id] = resolve_aliases(function, false);
        if module.functions[id].inlining == Inlining::Always {
            module.functions[id].inlining = Inlining::Budgeted;
        }
    }
    // Once more: inlining has turned parameters into constants, and early returns into guards.
    let entry = replace(&module.functions[entry], keep);
    let entry = if rank > 0 { resolve_aliases(entry, false) } else { entry };
    // A routine's parts are described by functions that it does not call.
    for unused in module.functions.keys().filter(|id| !defers && !called.contains(id)) {
        module.functions.set(unused, Function::new(""));
    }
    let mut add = |class, text, scalar| module.messages.push(message(class, text, scalar));
    let messages = Messages {
        index: add("IndexError", "index {} is out of bounds for axis {} with size {}", Scalar::I64),
        barrier: add(
            "RuntimeError",
            "work-items of one group wait at different barriers: line {} and line {}",
            Scalar::I32,
        ),
        misaligned: add(
            "ValueError",
            "an atomic operation needs an element that is aligned to its size",
            Scalar::I64,
        ),
    };
    let (is_parallel, shadow_words) = (rank > 0, 0..0);
    Prepared {
        entry,
        called,
        is_coarse: false,
        module,
        messages,
        rank: rank.max(1),
        is_parallel,
        arguments,
        shadow_words,
    }
}

/// `text` has `{}` for each number.
fn message(class: &str, text: &str, scalar: Scalar) -> Message {
    let pieces = text.split("{}").flat_map(|text| [Piece::Number(scalar), Piece::Text(text.into())]).skip(1);
    Message { exception: Some(Exception::Builtin(class.into())), pieces: pieces.collect() }
}

struct Inline<'a> {
    module: &'a Module,
    /// The functions that have had their own calls inlined. Any other is deferred, or recursive.
    finished: &'a EntitySet<FuncId>,
    lowers_launches: bool,
    /// How often each value is used, if multiply-adds are to be fused.
    uses: Option<SecondaryMap<Value, u32>>,
}

impl Rule for Inline<'_> {
    fn replace(&mut self, copier: &mut Copier<'_>, builder: &mut Builder, inst: Inst) -> Option<Values> {
        match copier.source[inst].op {
            Op::Call(callee) => {
                let args = copier.args(builder, inst);
                Some(self.call(builder, callee, &args))
            }
            Op::Launch(sweep) if self.lowers_launches => {
                let (sweep, mut args) = (&self.module.sweeps[sweep], copier.args(builder, inst));
                self.nest(builder, sweep.function, &mut args, 0..sweep.rank);
                Some(Values::new())
            }
            Op::Iteration => Some(Values::new()),
            Op::Binary(op @ (Binary::Add | Binary::Sub)) => self.fuse(copier, builder, inst, op),
            _ => None,
        }
    }
}

impl Inline<'_> {
    fn call(&self, builder: &mut Builder, id: FuncId, args: &[Value]) -> Values {
        let callee = &self.module.functions[id];
        let fits =
            || builder.function.value_count() < LARGEST_CALLER && callee.size(callee.body) < LARGEST_INLINED;
        let is_wanted = match callee.inlining {
            Inlining::Budgeted => fits(),
            inlining => inlining == Inlining::Always,
        };
        if callee.inlining == Inlining::Never && builder.region != builder.function.body {
            builder.mark_cold();
        }
        if !self.finished.contains(id) || !(is_wanted || callee.contains(callee.body, &Op::needs_inlining)) {
            return builder.emit(Op::Call(id), args, &callee.results);
        }
        let mut inner = Copier::for_call(callee, self.module, builder.span);
        inner.inline(builder, &mut keep, callee.body, args, &callee.results)
    }

    /// Loops over these dimensions of a sweep, putting each index in the place of its size.
    fn nest(&self, builder: &mut Builder, id: FuncId, args: &mut [Value], mut dimensions: Range<usize>) {
        let Some(dimension) = dimensions.next() else { return drop(self.call(builder, id, args)) };
        let range = [builder.int(0), args[dimension], builder.int(1)];
        builder.count(
            &range,
            LoopBounds { is_independent: true, ..LoopBounds::default() },
            |builder, index| {
                args[dimension] = index[0];
                self.nest(builder, id, args, dimensions);
                Values::new()
            },
        );
    }

    /// Fuses a float sum with a product that has no other use.
    fn fuse(&self, copier: &Copier<'_>, builder: &mut Builder, inst: Inst, op: Binary) -> Option<Values> {
        let (source, uses) = (copier.source, self.uses.as_ref()?);
        let terms = &source[inst].args;
        let (side, factors) =
            terms.iter().enumerate().find_map(|(side, &term)| match source.producer(term)? {
                (Op::Binary(Binary::Mul), factors) if uses[term] == 1 && source.scalar(term).is_float() => {
                    Some((side, factors))
                }
                _ => None,
            })?;
        let mut args = [factors[0], factors[1], terms[1 - side]].map(|arg| copier.value(builder, arg));
        if op == Binary::Sub {
            let negated = if side == 0 { 2 } else { 0 };
            args[negated] = builder.unary(Unary::Neg, args[negated]);
        }
        Some(builder.emit(Op::Fma, &args, &[source.ty(terms[0])]))
    }
}
