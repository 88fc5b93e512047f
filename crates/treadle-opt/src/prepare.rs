//! The work that every launch of a kernel shares: fusing multiply-adds and inlining.

use cranelift_entity::{EntitySet, SecondaryMap};
use treadle_ir::{
    Argument, Binary, Exception, FuncId, Function, Inlining, Inst, Kernel, LocalMemory, Message, MessageId,
    Module, Op, Piece, Scalar, Unary, Value, Values,
};

use crate::{Builder, Copier, Rule, keep, replace, rewrite};

/// A function of more instructions than this is really called.
const LARGEST_INLINED: usize = 8_000;
/// A function stops inlining when it has made this many values.
const LARGEST_CALLER: usize = 40_000;

/// A kernel with its calls inlined.
#[derive(Clone)]
pub struct Prepared {
    pub entry: Function,
    /// The functions that are still called, from `entry` or from each other.
    pub called: Vec<FuncId>,
    pub module: Module,
    pub messages: Messages,
    pub rank: usize,
    pub arguments: Vec<Argument>,
}

/// The messages of the checks that passes add.
#[derive(Clone, Copy)]
pub struct Messages {
    /// Takes the index, the axis and the extent, all `I64`.
    pub index: MessageId,
    /// Takes two line numbers, both `I32`.
    pub barrier: MessageId,
    pub misaligned: MessageId,
}

impl Prepared {
    /// The entry, and all that it calls.
    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        self.called.iter().map(|&id| &self.module.functions[id]).chain([&self.entry])
    }

    /// The total of the arrays that each work-item has to itself.
    pub fn private_bytes(&self) -> u64 {
        let mut total = 0;
        self.entry.walk(self.entry.body, &mut |inst| {
            if let Op::Private { item_bytes, count } = self.entry[inst].op {
                total += u64::from(item_bytes) * u64::from(count);
            }
        });
        total
    }

    /// The total of those that a group shares, in a launch with these words.
    pub fn local_bytes(&self, words: &[u64]) -> u64 {
        let bytes = self.module.locals.values().map(|&local| match local {
            LocalMemory::Bytes(bytes) => bytes,
            LocalMemory::Argument { word } => words[word as usize],
        });
        bytes.fold(0, u64::saturating_add)
    }

    /// Each argument, with the number of its first word.
    pub fn argument_words(&self) -> impl Iterator<Item = (u32, Argument)> {
        self.arguments.iter().scan(0, |next, &argument| {
            Some((std::mem::replace(next, *next + argument.words().count() as u32), argument))
        })
    }
}

/// Multiply-adds are fused here, if `fuse` is set, so that every later form of the kernel rounds alike.
pub fn prepare(kernel: &Kernel, fuse: bool) -> Prepared {
    let mut module = kernel.module.clone();
    for id in callees_first(&module, kernel.entry) {
        let source = &module.functions[id];
        let uses = (fuse && !source.is_library).then(|| source.use_counts());
        module.functions[id] = rewrite(source, &mut Inline { module: &module, uses });
    }
    let mut called = callees_first(&module, kernel.entry);
    called.pop();
    // Once more: inlining has turned parameters into constants, and early returns into guards.
    let entry = replace(&module.functions[kernel.entry], keep);
    for (_, unused) in module.functions.iter_mut().filter(|(id, _)| !called.contains(id)) {
        *unused = Function::new("");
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
    Prepared { entry, called, module, messages, rank: kernel.rank, arguments: kernel.arguments.clone() }
}

/// `text` has `{}` for each number.
fn message(class: &str, text: &str, scalar: Scalar) -> Message {
    let pieces = text.split("{}").flat_map(|text| [Piece::Number(scalar), Piece::Text(text.into())]).skip(1);
    Message { exception: Some(Exception::Builtin(class.into())), pieces: pieces.collect() }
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
                // A vectoriser must see every place where work-items meet.
                let meets = |op: Op| {
                    op.is_collective()
                        || matches!(op, Op::Atomic(_) | Op::Fence | Op::Local(_) | Op::Private { .. })
                };
                if (callee.inlining == Inlining::Never || !fits) && !callee.contains(callee.body, &meets) {
                    return None;
                }
                let args = copier.args(builder, inst);
                let mut inner = Copier::new(callee);
                inner.span = callee.is_library.then_some(builder.span);
                Some(inner.inline(builder, &mut keep, callee.body, &args, &callee.results))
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
