//! Gives each access a buffer in a known address space, which OpenCL needs and the others run faster for.
//!
//! A pointer that passes through a branch or a loop becomes the number of its *root*: an array, a table, or
//! local or private memory. An access then chooses among the roots that can reach it.

use std::collections::BTreeSet;

use treadle_ir::{Ambient, Binary, Compare, Constant, Function, Inst, InstData, Op, Scalar, Value, Values};
use treadle_opt::{Builder, Copier, Rule};

use crate::flow::{Analysis, Solution};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Space {
    Global,
    Local,
    Private,
    Constant,
}

impl Space {
    fn of_root(op: Op) -> Option<Self> {
        match op {
            Op::Ambient(Ambient::Word(_)) => Some(Self::Global),
            Op::Local(_) => Some(Self::Local),
            Op::Private { .. } => Some(Self::Private),
            Op::Data(_) => Some(Self::Constant),
            _ => None,
        }
    }

    /// That of a resolved pointer.
    pub(crate) fn of(function: &Function, pointer: Value) -> Self {
        let root = function.producer(roots(function, pointer)[0]);
        root.and_then(|(op, _)| Self::of_root(op)).expect("a resolved pointer is a choice of roots")
    }
}

/// What a resolved pointer chooses from.
pub(crate) fn roots(function: &Function, pointer: Value) -> Vec<Value> {
    match function.producer(pointer) {
        Some((Op::Select, &[_, x, y])) => [roots(function, x), roots(function, y)].concat(),
        _ => vec![pointer],
    }
}

/// Afterwards a pointer is a root, or a `Select` of pointers in one space. Private memory comes first.
pub(crate) fn resolve(function: &Function) -> Function {
    let (mut builder, params) = Builder::with_params(function);
    let mut rule = Resolve { reaching: Solution::new(function, Reaching(function)), roots: Vec::new() };
    function.walk(function.body, &mut |inst| {
        let data = &function[inst];
        if let Some(space) = root_space(function, data) {
            let copy = builder.emit(data.op, &[], &[Scalar::Ptr.into()])[0];
            rule.roots.push(Root { original: data.results[0], copy, space });
        }
    });
    let results =
        Copier::new(function).inline(&mut builder, &mut rule, function.body, &params, &function.results);
    builder.leave(builder.function.body, &results);
    builder.finish()
}

fn root_space(function: &Function, data: &InstData) -> Option<Space> {
    Space::of_root(data.op).filter(|_| function.scalar(data.results[0]) == Scalar::Ptr)
}

/// The roots that a pointer may be.
struct Reaching<'a>(&'a Function);

impl Analysis for Reaching<'_> {
    type Fact = BTreeSet<Value>;

    fn given(&self, _: Option<Constant>) -> Self::Fact {
        BTreeSet::new()
    }

    fn computed(&self, inst: &InstData, args: &[Self::Fact]) -> Self::Fact {
        match inst.op {
            Op::Select => &args[1] | &args[2],
            _ => root_space(self.0, inst).map(|_| inst.results[0]).into_iter().collect(),
        }
    }

    fn union(x: &Self::Fact, y: &Self::Fact) -> Self::Fact {
        x | y
    }
}

#[derive(Clone, Copy)]
struct Root {
    original: Value,
    copy: Value,
    space: Space,
}

struct Resolve<'a> {
    reaching: Solution<'a, Reaching<'a>>,
    roots: Vec<Root>,
}

impl Rule for Resolve<'_> {
    fn replace(&mut self, copier: &mut Copier<'_>, builder: &mut Builder, inst: Inst) -> Option<Values> {
        let (source, data) = (copier.source, &copier.source[inst]);
        let is_pointer =
            |value: Option<&Value>| value.is_some_and(|&value| source.scalar(value) == Scalar::Ptr);
        if root_space(source, data).is_some() {
            let number = builder.number(Scalar::U32, self.root(data.results[0]).0);
            return Some(number.alone());
        }
        if data.op == Op::Select && is_pointer(data.results.first()) {
            let args = copier.args(builder, inst);
            let [x, y] = [args[1], args[2]].map(|pointer| builder.cast(pointer, Scalar::U32));
            return Some(builder.select(args[0], x, y).alone());
        }
        (data.op.regions().is_empty() && is_pointer(data.args.first())).then_some(())?;
        let mut choices: Vec<_> =
            self.reaching.of(data.args[0]).into_iter().map(|root| self.root(root)).collect();
        choices.sort_by_key(|&(number, root)| (root.space, number));
        choices.dedup_by_key(|&mut (number, _)| number);
        let mut args = copier.args(builder, inst);
        args[0] = builder.cast(args[0], Scalar::U32);
        Some(dispatch(builder, source, data, &args, &choices))
    }

    fn carrier(&self, joined: Value) -> Option<Scalar> {
        self.reaching.function().scalar(joined).eq(&Scalar::Ptr).then_some(Scalar::U32)
    }
}

impl Resolve<'_> {
    /// A root and its number, which those that are the same buffer share.
    fn root(&self, original: Value) -> (i128, Root) {
        let root = *self.roots.iter().find(|root| root.original == original).expect("every root is listed");
        (self.roots.iter().take_while(|other| other.copy != root.copy).count() as i128, root)
    }
}

/// Emits `inst` once for each space among the choices. The first of `args` is the number of the root.
fn dispatch(
    builder: &mut Builder,
    source: &Function,
    inst: &InstData,
    args: &[Value],
    choices: &[(i128, Root)],
) -> Values {
    let types = source.types(&inst.results);
    let Some(&(_, first)) = choices.first() else {
        // Only a variable that was never assigned has no root, and the front end checks for that.
        return builder.placeholders(&types);
    };
    let (here, others) = choices.split_at(choices.partition_point(|(_, root)| root.space == first.space));
    let (mut pointer, mut is_here) = (first.copy, builder.number(Scalar::Bool, 0));
    for &(number, root) in here {
        let is_this = builder.compare_with(Compare::Eq, args[0], number);
        pointer = builder.select(is_this, root.copy, pointer);
        is_here = builder.binary(Binary::Or, is_here, is_this);
    }
    let in_this_space = |builder: &mut Builder| match (inst.op, first.space) {
        (Op::Atomic(op), Space::Private) => {
            builder.update_unshared(op, &[&[pointer], &args[1..]].concat(), types[0].scalar).alone()
        }
        // Addresses only tell whether two views overlap, and real ones in different spaces may be equal.
        (Op::Bitcast, Space::Local | Space::Private | Space::Constant) => {
            let number = builder.cast(args[0], Scalar::I64);
            let start = builder.binary_with(Binary::Shl, number, 32);
            builder.binary_with(Binary::Add, start, 1 << 62).alone()
        }
        (op, _) => builder.emit(op, &[&[pointer], &args[1..]].concat(), &types),
    };
    if others.is_empty() {
        return in_this_space(builder);
    }
    builder.choose(is_here, &types, in_this_space, |builder| dispatch(builder, source, inst, args, others))
}
