//! Keeps in a register an element that a loop updates on every trip, as in `out[i] += ...` or the state of
//! a random generator. It is read once before the loop and written once after it.

use treadle_ir::{Compare, Exit, FuncId, Function, Inst, Module, Op, Region, Scalar, Type, Value, Values};

use crate::{Builder, Copier, Inside, Roots, Rule, displaced, rewrite};

/// More elements than this would not stay in registers.
const MOST_ELEMENTS: usize = 8;

/// `are_words_apart` if no argument that is written overlaps another.
pub fn promote_elements(function: &Function, module: &Module, are_words_apart: bool) -> Function {
    rewrite(function, &mut Promote { module, roots: Roots::new(function, are_words_apart), open: Vec::new() })
}

struct Element {
    buffer: Value,
    offset: Value,
    ty: Type,
    accesses: Vec<Inst>,
    /// What it holds at the current point.
    value: Value,
}

struct Promote<'a> {
    module: &'a Module,
    roots: Roots,
    /// The elements of the loops that are being copied.
    open: Vec<Element>,
}

impl Rule for Promote<'_> {
    fn replace(&mut self, copier: &mut Copier<'_>, builder: &mut Builder, inst: Inst) -> Option<Values> {
        let source = copier.source;
        if let Some(element) = self.open.iter_mut().find(|element| element.accesses.contains(&inst)) {
            source[inst].args.get(2).inspect(|&&stored| element.value = copier.value(builder, stored));
            return Some(Values::from_elem(element.value, source[inst].results.len()));
        }
        let Op::For(body) = source[inst].op else { return None };
        let elements = Some(elements(copier, builder, body, self.module, &self.roots)?)
            .filter(|elements| (1..=MOST_ELEMENTS).contains(&elements.len()))?;
        let (args, types) = (copier.args(builder, inst), source.types(&source[inst].results));
        let has_trips = builder.compare(Compare::Lt, args[0], args[1]);
        let run = |builder: &mut Builder| {
            let (first, mut args) = (self.open.len(), args.clone());
            args.extend(
                elements.iter().map(|element| builder.load(element.buffer, element.offset, element.ty)),
            );
            self.open.extend(elements);
            let mut results = builder.count(&args, source[body].bounds, |builder, params| {
                let (params, values) = params.split_at(1 + types.len());
                self.open[first..].iter_mut().zip(values).for_each(|(element, &value)| element.value = value);
                let mut next = copier.inline(builder, self, body, params, &types);
                next.extend(self.open[first..].iter().map(|element| element.value));
                next
            });
            for (element, value) in self.open.drain(first..).zip(results.drain(types.len()..)) {
                builder.store(element.buffer, element.offset, value);
            }
            results
        };
        Some(builder.choose(has_trips, &types, run, |_| args[3..].into()))
    }
}

/// The elements of each array that the loop touches only at fixed places, and writes there on every trip.
fn elements(
    copier: &Copier<'_>,
    builder: &mut Builder,
    body: Region,
    module: &Module,
    roots: &Roots,
) -> Option<Vec<Element>> {
    let source = copier.source;
    let (mut inner, mut accesses, mut is_plain) =
        (Vec::new(), Vec::new(), source[body].bounds.is_rising && copier.leavers(body) == [body]);
    source.walk_regions(body, &mut |region| {
        inner.push(region);
        is_plain &= matches!(source[region].exit, Exit::Leave(target, _) if inner.contains(&target));
    });
    source.walk(body, &mut |inst| match source[inst].op {
        Op::Load | Op::Store => accesses.push(inst),
        Op::Call(callee) => is_plain &= only_computes(module, callee),
        // What can fail must leave memory as the source says, and what synchronises must see it so.
        op => is_plain &= op.is_pure() || !op.regions().is_empty(),
    });
    is_plain.then_some(())?;

    let inside = Inside::new(source, body);
    let buffer = |inst: Inst| source[inst].args[0];
    let mut written: Vec<Value> =
        accesses.iter().filter(|&&inst| source[inst].op == Op::Store).map(|&inst| buffer(inst)).collect();
    written.sort_unstable();
    written.dedup();
    let of_array = |array: Value| {
        let is_alone =
            accesses.iter().all(|&inst| buffer(inst) == array || !roots.may_alias(array, buffer(inst)));
        (is_alone && !matches!(source.producer(array), Some((Op::Local(_), _)))).then_some(())?;
        let mut elements = Vec::<Element>::new();
        for &inst in accesses.iter().filter(|&&inst| buffer(inst) == array) {
            let data = &source[inst];
            source[body].insts.contains(&inst).then_some(())?;
            let (buffer, offset) =
                (inside.hoist(copier, builder, data.args[0])?, inside.hoist(copier, builder, data.args[1])?);
            let ty = source.accessed(inst)?;
            let is_apart = |other: &Element| {
                let ((root, here), (other_root, there)) =
                    (displaced(&builder.function, offset), displaced(&builder.function, other.offset));
                root == other_root
                    && (here - there).unsigned_abs() >= ty.scalar.bytes().max(other.ty.scalar.bytes()).into()
            };
            match elements.iter().position(|other| other.offset == offset && other.ty == ty) {
                Some(known) => elements[known].accesses.push(inst),
                None if elements.iter().all(is_apart) => {
                    elements.push(Element { buffer, offset, ty, accesses: vec![inst], value: offset })
                }
                None => return None,
            }
        }
        elements.retain(|element| element.accesses.iter().any(|&inst| source[inst].op == Op::Store));
        Some(elements)
    };
    Some(written.into_iter().filter_map(of_array).flatten().collect())
}

/// Whether a function cannot reach an array, as the rare paths of maths functions cannot.
pub fn only_computes(module: &Module, id: FuncId) -> bool {
    let function = &module.functions[id];
    let takes_buffer = function.params().iter().any(|&param| function.scalar(param) == Scalar::Ptr);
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
    function.is_library && !takes_buffer && !function.contains(function.body, &has_effect)
}
