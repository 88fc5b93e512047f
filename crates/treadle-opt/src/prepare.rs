//! The work that every launch of a kernel shares: fusing multiply-adds and inlining.

use cranelift_entity::{EntitySet, SecondaryMap};
use treadle_ir::{
    Argument, Binary, Exception, FuncId, Function, Inlining, Inst, Kernel, Message, MessageId, Module, Op,
    Piece, Scalar, Unary, Value, Values,
};

use crate::{Builder, Copier, Rule, rewrite};

/// A function of more instructions than this is really called.
const LARGEST_INLINED: usize = 8_000;
/// A function stops inlining when it has made this many values.
const LARGEST_CALLER: usize = 40_000;

/// A kernel with its calls inlined.
pub struct Prepared {
    pub entry: Function,
    /// The functions that are still called, from `entry` or from each other.
    pub called: Vec<FuncId>,
    pub module: Module,
    /// The message of a failed `Index`. Its values are the index, the axis and the extent, all `I64`.
    pub index_error: MessageId,
    pub rank: usize,
    pub arguments: Vec<Argument>,
}

/// Multiply-adds are fused here, if `fuse` is set, so that every later form of the kernel rounds alike.
pub fn prepare(kernel: &Kernel, fuse: bool) -> Prepared {
    let mut module = kernel.module.clone();
    for id in callees_first(&module, kernel.entry) {
        let source = &module.functions[id];
        let uses = (fuse && !source.is_library).then(|| count_uses(source));
        module.functions[id] = rewrite(source, &mut Inline { module: &module, uses });
    }
    let mut called = callees_first(&module, kernel.entry);
    called.pop();
    // Once more: inlining has turned parameters into constants, and early returns into guards.
    let entry = rewrite(&module.functions[kernel.entry], &mut Keep);
    let index_error = module.messages.push(index_error());
    Prepared { entry, called, module, index_error, rank: kernel.rank, arguments: kernel.arguments.clone() }
}

fn index_error() -> Message {
    let texts = ["index ", " is out of bounds for axis ", " with size "];
    Message {
        exception: Some(Exception::Builtin("IndexError".into())),
        pieces: texts
            .into_iter()
            .flat_map(|text| [Piece::Text(text.into()), Piece::Number(Scalar::I64)])
            .collect(),
    }
}

/// `root` and all that it calls, each after its own callees.
fn callees_first(module: &Module, root: FuncId) -> Vec<FuncId> {
    let (mut order, mut seen, mut stack) = (Vec::new(), EntitySet::new(), vec![(root, false)]);
    while let Some((id, is_done)) = stack.pop() {
        if is_done {
            order.push(id);
        } else if seen.insert(id) {
            stack.push((id, true));
            let function = &module.functions[id];
            function.walk(function.body, &mut |inst| {
                if let Op::Call(callee) = function[inst].op {
                    stack.push((callee, false));
                }
            });
        }
    }
    order
}

fn count_uses(function: &Function) -> SecondaryMap<Value, u32> {
    let mut uses = SecondaryMap::new();
    function.walk_regions(function.body, &mut |region| {
        let args = function[region].insts.iter().flat_map(|&inst| &function[inst].args);
        args.chain(function[region].exit.values()).for_each(|&arg| uses[arg] += 1);
    });
    uses
}

struct Keep;

impl Rule for Keep {
    fn replace(&mut self, _: &mut Copier<'_>, _: &mut Builder, _: Inst) -> Option<Values> {
        None
    }
}

struct Inline<'a> {
    module: &'a Module,
    /// How often each value is used, if multiply-adds are to be fused.
    uses: Option<SecondaryMap<Value, u32>>,
}

impl Rule for Inline<'_> {
    fn replace(&mut self, copier: &mut Copier<'_>, builder: &mut Builder, inst: Inst) -> Option<Values> {
        match copier.source[inst].op {
            Op::Call(callee) => {
                let callee = &self.module.functions[callee];
                let fits = builder.function.value_count() < LARGEST_CALLER
                    && callee.size(callee.body) < LARGEST_INLINED;
                if callee.inlining == Inlining::Never {
                    builder.mark_cold();
                }
                if callee.inlining == Inlining::Never || !fits {
                    return None;
                }
                let args = copier.args(builder, inst);
                let mut inner = Copier::new(callee);
                inner.span = callee.is_library.then_some(builder.span);
                Some(inner.inline(builder, &mut Keep, callee.body, &args, &callee.results))
            }
            Op::Binary(op @ (Binary::Add | Binary::Sub)) => self.fuse(copier, builder, inst, op),
            _ => None,
        }
    }
}

impl Inline<'_> {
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
