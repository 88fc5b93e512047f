//! Where each buffer may have come from, and so which buffers may be the same memory.

use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;
use treadle_ir::{Ambient, Contents, Function, Inst, LocalId, Op, Region, Scalar, Value, Values};

use crate::replace;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    Word(u32),
    /// Memory that this instruction makes.
    Made(Inst),
    Local(LocalId),
    Data,
    /// A parameter, which is older than all that the function makes.
    Passed,
    Unknown,
}

pub struct Roots {
    roots: SecondaryMap<Value, SmallVec<[Root; 2]>>,
    are_words_apart: bool,
    /// The buffers that are surely read from the header of a container, and so hold its items.
    items: EntitySet<Value>,
    /// Memory that the function makes, and stores a buffer of in other than an argument.
    stored: EntitySet<Inst>,
}

impl Roots {
    /// `are_words_apart` if no argument that is written overlaps another.
    pub fn new(function: &Function, are_words_apart: bool) -> Self {
        let is_buffer = |value: &&Value| function.scalar(**value) == Scalar::Ptr;
        let mut pending: Vec<_> =
            function.params().iter().filter(is_buffer).map(|&param| (param, Root::Passed)).collect();
        function.walk(function.body, &mut |inst| {
            let root = match function[inst].op {
                Op::Ambient(Ambient::Word(word)) => Root::Word(word),
                Op::Allocate { .. } | Op::Private { .. } | Op::Stack(_) => Root::Made(inst),
                Op::Local(id) => Root::Local(id),
                Op::Data(_) => Root::Data,
                Op::Select | Op::If(..) | Op::Block(_) | Op::For(_) => return,
                _ => Root::Unknown,
            };
            pending.extend(function[inst].results.iter().filter(is_buffer).map(|&result| (result, root)));
        });
        let mut onward = SecondaryMap::<Value, Values>::new();
        for_each_flow(function, function.body, &function.leavers(), |from, to| {
            onward[from].extend(is_buffer(&&to).then_some(to))
        });
        let mut roots = SecondaryMap::<Value, SmallVec<[Root; 2]>>::new();
        while let Some((value, root)) = pending.pop() {
            if !roots[value].contains(&root) {
                roots[value].push(root);
                pending.extend(onward[value].iter().map(|&next| (next, root)));
            }
        }
        let (mut items, mut stored) = (EntitySet::new(), EntitySet::new());
        let made = |root: &Root| if let Root::Made(inst) = *root { Some(inst) } else { None };
        let is_header =
            |inst: Inst| matches!(function[inst].op, Op::Allocate { contents: Contents::Header, .. });
        function.walk(function.body, &mut |inst| match (function[inst].op, &function[inst].args[..]) {
            (Op::Load, &[buffer, _])
                if roots[buffer].iter().all(|root| made(root).is_some_and(is_header)) =>
            {
                items.insert(function[inst].results[0]);
            }
            (Op::Store, &[buffer, _, value]) if function.as_word(buffer).is_none() => {
                stored.extend(roots[value].iter().filter_map(made))
            }
            _ => {}
        });
        Self { roots, are_words_apart, items, stored }
    }

    /// A null buffer has none.
    pub fn of(&self, buffer: Value) -> &[Root] {
        &self.roots[buffer]
    }

    /// Whether a write through one of two buffers may be seen through the other.
    pub fn may_alias(&self, x: Value, y: Value) -> bool {
        use Root::*;
        let meet = |x: Root, y: Root| match (x, y) {
            (Data, _) | (_, Data) => false,
            (Unknown, _) | (_, Unknown) | (Passed, Word(_) | Local(_)) | (Word(_) | Local(_), Passed) => true,
            (Word(_), Word(_)) => x == y || !self.are_words_apart,
            _ => x == y,
        };
        let is_array = |root: &Root| match *root {
            Made(inst) => !self.stored.contains(inst),
            Word(_) | Local(_) | Data => true,
            Passed | Unknown => false,
        };
        let are_apart = |items, other| self.items.contains(items) && self.of(other).iter().all(is_array);
        !are_apart(x, y)
            && !are_apart(y, x)
            && self.of(x).iter().any(|&x| self.of(y).iter().any(|&y| meet(x, y)))
    }
}

/// Visits each pair of values, below `region`, of which the second may be a copy of the first.
pub fn for_each_flow(
    function: &Function,
    region: Region,
    leavers: &SecondaryMap<Region, Vec<Region>>,
    mut visit: impl FnMut(Value, Value),
) {
    function.walk(region, &mut |inst| {
        let data = &function[inst];
        let mut pair = |from: &[Value], to: &[Value]| from.iter().zip(to).for_each(|(&x, &y)| visit(x, y));
        if data.op == Op::Select {
            data.args[1..].iter().for_each(|&side| pair(&[side], &data.results));
        }
        for region in data.op.regions() {
            let carried = &function[region].params[data.op.index_params()..];
            pair(&data.args[data.op.control_args()..], carried);
            pair(carried, &data.results);
            let joined = if carried.is_empty() { &data.results[..] } else { carried };
            leavers[region].iter().for_each(|&leaver| pair(function[leaver].exit.values(), joined));
        }
    });
}

/// Gives each `MayAlias` its answer.
pub fn resolve_aliases(function: Function, are_words_apart: bool) -> Function {
    if !function.contains(function.body, &|op| op == Op::MayAlias) {
        return function;
    }
    let roots = Roots::new(&function, are_words_apart);
    replace(&function, |_, builder, inst| {
        let data = &function[inst];
        let answer = (data.op == Op::MayAlias).then(|| roots.may_alias(data.args[0], data.args[1]))?;
        Some(builder.number(Scalar::Bool, answer.into()).alone())
    })
}
