//! Keeps in registers the elements that a loop comes back to: one that stays in its place, as in `out[i] += ...`,
//! and one that the last trip wrote, as in `a[j] = f(a[j - 1])`.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;
use treadle_ir::{Binary, Compare, Function, Inst, Op, Region, Scalar, Value, Values};

use crate::fold::split_offset;
use crate::{
    Builder, Copier, Inside, Memory, Roots, Rule, displaced, keep_in_registers, only_computes, rewrite,
};

/// More elements than this would not stay in registers.
const MOST_ELEMENTS: usize = 12;
/// An address is followed this far back.
const DEPTH: u32 = 12;

pub fn promote_elements(function: &Function, memory: Memory<'_>) -> Function {
    let roots = Roots::new(function, memory.are_words_apart);
    keep_in_registers(rewrite(function, &mut Promote { memory, roots, redirected: SecondaryMap::new() }))
}

struct Promote<'a> {
    memory: Memory<'a>,
    roots: Roots,
    /// For the accesses of the loops that are being copied.
    redirected: SecondaryMap<Inst, Option<Slot>>,
}

/// Private memory that stands for an element.
#[derive(Clone, Copy)]
struct Slot {
    value: Value,
    /// Set once the loop has stored there, if it may not.
    flag: Option<Value>,
    /// Whether stores also go to the array.
    writes_through: bool,
}

struct Element {
    /// These three are computed in front of the loop.
    buffer: Value,
    offset: Value,
    exists: Value,
    scalar: Scalar,
    accesses: Vec<Inst>,
    writes: Writes,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Writes {
    /// If there are any, they stay where they are.
    InPlace,
    OnEveryTrip,
    Sometimes,
}

impl Rule for Promote<'_> {
    fn replace(&mut self, copier: &mut Copier<'_>, builder: &mut Builder, inst: Inst) -> Option<Values> {
        let (source, start) = (copier.source, builder.int(0));
        if let Some(Slot { value, flag, writes_through }) = self.redirected[inst] {
            let Some(&stored) = source[inst].args.get(2) else {
                return Some(builder.emit(Op::Load, &[value, start], &source.types(&source[inst].results)));
            };
            let (stored, one) = (copier.value(builder, stored), builder.number(Scalar::U32, 1));
            builder.store(value, start, stored);
            flag.inspect(|&flag| builder.store(flag, start, one));
            return (!writes_through).then(Values::new);
        }
        let Op::For(body) = source[inst].op else { return None };
        let looped = Looped::new(self, copier, inst, body)?;
        let elements = Some(looped.elements(builder)).filter(|elements| !elements.is_empty())?;
        let (args, types) = (copier.args(builder, inst), source.types(&source[inst].results));
        let has_trips =
            builder.compare(if looped.rises { Compare::Lt } else { Compare::Gt }, args[0], args[1]);
        let run = |builder: &mut Builder| {
            let slots: Vec<Slot> = elements.iter().map(|element| element.open(builder)).collect();
            let accesses = || {
                elements
                    .iter()
                    .zip(&slots)
                    .flat_map(|(element, &slot)| element.accesses.iter().map(move |&inst| (inst, slot)))
            };
            accesses().for_each(|(access, slot)| self.redirected[access] = Some(slot));
            let results = copier.copy(builder, self, inst);
            accesses().for_each(|(access, _)| self.redirected[access] = None);
            elements.iter().zip(&slots).for_each(|(element, &slot)| element.close(builder, slot));
            results
        };
        Some(builder.choose(has_trips, &types, run, |_| args[3..].into()))
    }
}

impl Element {
    fn open(&self, builder: &mut Builder) -> Slot {
        let (start, ty) = (builder.int(0), [self.scalar.into()]);
        let load = |builder: &mut Builder| builder.emit(Op::Load, &[self.buffer, self.offset], &ty);
        let first = builder.choose(self.exists, &ty, load, |builder| builder.placeholders(&ty))[0];
        let unset = builder.number(Scalar::U32, 0);
        let mut holding = |value| {
            let private = Op::Private { item_bytes: builder.ty(value).scalar.bytes(), count: 1 };
            let slot = builder.emit(private, &[], &[Scalar::Ptr.into()])[0];
            builder.store(slot, start, value);
            slot
        };
        let flag = (self.writes == Writes::Sometimes).then(|| holding(unset));
        Slot { value: holding(first), flag, writes_through: self.writes == Writes::InPlace }
    }

    fn close(&self, builder: &mut Builder, slot: Slot) {
        let start = builder.int(0);
        let flag = slot.flag.map(|flag| builder.load(flag, start, Scalar::U32));
        let is_due = match flag {
            Some(flag) => builder.compare_with(Compare::Ne, flag, 0),
            None => builder.number(Scalar::Bool, (!slot.writes_through).into()),
        };
        builder.when(is_due, |builder| {
            let value = builder.load(slot.value, start, self.scalar);
            builder.store(self.buffer, self.offset, value);
        });
    }
}

/// A `For` whose accesses are all in sight.
struct Looped<'a> {
    rule: &'a Promote<'a>,
    copier: &'a Copier<'a>,
    inst: Inst,
    body: Region,
    rises: bool,
    inside: Inside,
    accesses: Vec<Inst>,
    /// The statements that the first trip runs, unless an index before them is out of bounds.
    certain: EntitySet<Inst>,
    may_fail: bool,
    may_end_early: bool,
}

impl<'a> Looped<'a> {
    fn new(rule: &'a Promote<'a>, copier: &'a Copier<'a>, inst: Inst, body: Region) -> Option<Self> {
        let source = copier.source;
        let step = source.as_int(source[inst].args[2]).or(source[body].bounds.is_rising.then_some(1))?;
        let (mut accesses, mut is_plain, mut may_fail) = (Vec::new(), true, false);
        source.walk(body, &mut |inner| match source[inner].op {
            Op::Load | Op::Store => accesses.push(inner),
            Op::Call(callee) => is_plain &= only_computes(rule.memory.module, callee),
            op if op.is_check() => may_fail = true,
            op => is_plain &= op.is_pure() || !op.regions().is_empty() || matches!(op, Op::Private { .. }),
        });
        (is_plain && !accesses.is_empty()).then_some(())?;
        let is_straight = |&&inner: &&Inst| {
            let may_stop = |region| {
                source.jumps_out(region) || source.contains(region, &|op| matches!(op, Op::Check(_)))
            };
            !matches!(source[inner].op, Op::Check(_)) && !source[inner].op.regions().into_iter().any(may_stop)
        };
        let mut certain = EntitySet::new();
        certain.extend(source[body].insts.iter().take_while(is_straight).copied());
        let (inside, may_end_early) = (Inside::new(source, body), source.jumps_out(body));
        Some(Self {
            rule,
            copier,
            inst,
            body,
            rises: step > 0,
            inside,
            accesses,
            certain,
            may_fail,
            may_end_early,
        })
    }

    fn elements(&self, builder: &mut Builder) -> Vec<Element> {
        let source = self.copier.source;
        let buffer = |inst: Inst| source[inst].args[0];
        let mut buffers: Vec<Value> = self.accesses.iter().map(|&inst| buffer(inst)).collect();
        buffers.retain(|&array| !matches!(source.producer(array), Some((Op::Local(_) | Op::Data(_), _))));
        buffers.sort_unstable();
        buffers.dedup();
        let (mut written, mut read) = (Vec::new(), Vec::new());
        for array in buffers {
            let near = self.accesses.iter().filter(|&&inst| self.rule.roots.may_alias(array, buffer(inst)));
            let (own, others): (Vec<Inst>, Vec<Inst>) = near.partition(|&&inst| buffer(inst) == array);
            let stores = |insts: &[Inst]| insts.iter().filter(|&&inst| source[inst].op == Op::Store).count();
            match (stores(&own), stores(&others)) {
                // A code generator moves the other loads by itself.
                (0, 0) => read.extend(
                    self.places(builder, &own)
                        .0
                        .into_iter()
                        .filter(|element| builder.function.as_int(element.exists).is_none()),
                ),
                (count @ 1.., 0) => match self.places(builder, &own) {
                    (elements, true) => written.extend(
                        elements.into_iter().filter_map(|element| self.written(element, others.is_empty())),
                    ),
                    _ => written.extend((count == 1).then(|| self.recurrence(builder, &own)).flatten()),
                },
                _ => {}
            }
        }
        written.extend(read);
        written.truncate(MOST_ELEMENTS);
        written
    }

    /// The fixed places among the accesses to one buffer, and whether they are all there is, and apart.
    fn places(&self, builder: &mut Builder, accesses: &[Inst]) -> (Vec<Element>, bool) {
        let (mut elements, mut is_all) = (Vec::<Element>::new(), true);
        for &inst in accesses {
            let Some(new) = self.element(builder, inst, None) else {
                is_all = false;
                continue;
            };
            let split = |offset| split_offset(&builder.function, offset);
            let is_apart = |other: &Element| {
                let ((root, here), (other_root, there)) = (split(new.offset), split(other.offset));
                root == other_root
                    && here.abs_diff(there) >= new.scalar.bytes().max(other.scalar.bytes()).into()
            };
            match elements.iter().position(|other| other.offset == new.offset && other.scalar == new.scalar) {
                Some(known) => {
                    // Views of different lengths may share it.
                    let known = &mut elements[known];
                    known.exists = builder.binary(Binary::Or, known.exists, new.exists);
                    known.accesses.push(inst);
                }
                None => {
                    is_all &= elements.iter().all(is_apart);
                    elements.push(new);
                }
            }
        }
        (elements, is_all)
    }

    /// Decides where an element's stores go. `is_alone` if no other buffer can see them.
    fn written(&self, mut element: Element, is_alone: bool) -> Option<Element> {
        let source = self.copier.source;
        let stores: Vec<Inst> =
            element.accesses.iter().copied().filter(|&inst| source[inst].op == Op::Store).collect();
        let roots = self.rule.roots.of(source[*stores.first()?].args[0]);
        let is_unseen = roots.iter().all(|&root| self.rule.memory.is_unseen_after_failure(source, root));
        if is_alone && !self.may_end_early && (is_unseen || !self.may_fail) {
            element.writes = if stores.iter().any(|&store| self.certain.contains(store)) {
                Writes::OnEveryTrip
            } else {
                Writes::Sometimes
            };
        }
        (element.writes != Writes::InPlace || element.accesses.len() > stores.len()).then_some(element)
    }

    /// The loads that read what the loop's one store wrote on the trip before.
    fn recurrence(&self, builder: &mut Builder, accesses: &[Inst]) -> Option<Element> {
        let source = self.copier.source;
        let statements = &source[self.body].insts;
        let position = accesses.iter().position(|&inst| source[inst].op == Op::Store)?;
        let store = accesses[position];
        (statements.contains(&store)
            && self.rule.redirected[store].is_none()
            && self.copier.leavers(self.body) == [self.body])
        .then_some(())?;
        let (root, at) = displaced(source, source[store].args[1]);
        let gain = self.gain(root, DEPTH)?.checked_mul(source.as_int(source[self.inst].args[2])?)?;
        let is_last_written = |&&load: &&Inst| {
            let (other, there) = displaced(source, source[load].args[1]);
            other == root && i128::from(at - there) == gain && source.accessed(load) == source.accessed(store)
        };
        let loads: Vec<Inst> = accesses[..position].iter().filter(is_last_written).copied().collect();
        let mut element = self.element(builder, *loads.first()?, Some(source[self.inst].args[0]))?;
        element.accesses = [&loads[..], &[store]].concat();
        (gain.abs() >= element.scalar.bytes().into()).then_some(element)
    }

    /// What a value gains when the loop's index gains one, if that is a constant.
    fn gain(&self, value: Value, depth: u32) -> Option<i128> {
        let source = self.copier.source;
        if !self.inside.contains(value) || value == source[self.body].params[0] {
            return Some(self.inside.contains(value).into());
        }
        let ((op, args), depth) = (source.producer(value)?, depth.checked_sub(1)?);
        let gains: Vec<i128> = args.iter().map(|&arg| self.gain(arg, depth)).collect::<Option<_>>()?;
        match op {
            Op::Binary(Binary::Add) => gains[0].checked_add(gains[1]),
            _ if gains.iter().all(|&gain| gain == 0) && op.is_repeatable() => Some(0),
            Op::Binary(Binary::Mul) => gains[0].checked_mul(source.as_int(args[1])?),
            _ => None,
        }
    }

    /// The place of an access: on every trip, or on the first if the loop's `start` is given.
    fn element(&self, builder: &mut Builder, inst: Inst, start: Option<Value>) -> Option<Element> {
        let source = self.copier.source;
        self.rule.redirected[inst].is_none().then_some(())?;
        let mut known = FxHashMap::default();
        known.extend(start.map(|start| (source[self.body].params[0], self.copier.value(builder, start))));
        let mut exists = builder.number(Scalar::Bool, 1);
        let buffer = self.hoist(builder, source[inst].args[0], &mut known, &mut exists, DEPTH)?;
        let offset = self.hoist(builder, source[inst].args[1], &mut known, &mut exists, DEPTH)?;
        let scalar = source.accessed(inst)?.scalar;
        if !self.certain.contains(inst) {
            // A check may have been dropped because of a branch around it.
            let is_inside = self.rule.memory.kernel.holds(builder, buffer, offset, scalar.bytes())?;
            exists = builder.binary(Binary::And, exists, is_inside);
        }
        Some(Element { buffer, offset, exists, scalar, accesses: vec![inst], writes: Writes::InPlace })
    }

    /// Computes a value in front of the loop, and adds to `exists` that its indices are in bounds.
    fn hoist(
        &self,
        builder: &mut Builder,
        value: Value,
        known: &mut FxHashMap<Value, Value>,
        exists: &mut Value,
        depth: u32,
    ) -> Option<Value> {
        if let Some(copy) = (!self.inside.contains(value))
            .then(|| self.copier.value(builder, value))
            .or(known.get(&value).copied())
        {
            return Some(copy);
        }
        let (op, args) = self.copier.source.producer(value).filter(|(op, _)| op.is_repeatable())?;
        let args: Values = args
            .iter()
            .map(|&arg| self.hoist(builder, arg, known, exists, depth.checked_sub(1)?))
            .collect::<Option<_>>()?;
        let copy = match op {
            Op::Index { .. } => {
                let position = builder.wrap_index(args[0], args[1]);
                let is_inside = builder.is_within(position, args[1]);
                *exists = builder.binary(Binary::And, *exists, is_inside);
                position
            }
            _ => builder.compute(op, &args, self.copier.source.ty(value)),
        };
        known.insert(value, copy);
        Some(copy)
    }
}
