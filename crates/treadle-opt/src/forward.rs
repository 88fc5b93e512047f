//! Replaces a load by the value that was last loaded from the same place, or stored there. A store then often has no
//! reader left, and goes, as does a small temporary array.

use cranelift_entity::{EntitySet, SecondaryMap, packed_option::PackedOption};
use treadle_ir::{Function, Inst, Op, Region, Value, Values};

use crate::fold::split_offset;
use crate::{Memory, Root, Roots, only_computes, replace};

/// Older places are forgotten.
const MOST_PLACES: usize = 64;

/// Only right where no other thread writes what this one reads.
pub fn forward_loads(function: &Function, memory: Memory<'_>) -> Function {
    let roots = Roots::new(function, memory.are_words_apart);
    let mut finder =
        Finder { function, memory, roots: &roots, same: SecondaryMap::new(), overwritten: EntitySet::new() };
    finder.region(function.body, &mut Vec::new());
    let Finder { same, overwritten, .. } = finder;

    let mut is_read = EntitySet::new();
    let mut read = |values: &[Value]| {
        let made = values.iter().flat_map(|&value| roots.of(value));
        is_read.extend(made.filter_map(|&root| if let Root::Made(inst) = root { Some(inst) } else { None }));
    };
    function.walk_regions(function.body, &mut |region| read(function[region].exit.values()));
    function.walk(function.body, &mut |inst| match function[inst].op {
        Op::Store => read(&function[inst].args[2..]),
        Op::Load if same[function[inst].results[0]].is_some() => {}
        _ => read(&function[inst].args),
    });
    let is_unread = |root: &Root| matches!(*root, Root::Made(inst) if !is_read.contains(inst));
    replace(function, |copier, builder, inst| match function[inst].op {
        Op::Load => Some(copier.value(builder, same[function[inst].results[0]].expand()?).alone()),
        Op::Store => (overwritten.contains(inst) || roots.of(function[inst].args[0]).iter().all(is_unread))
            .then(Values::new),
        _ => None,
    })
}

#[derive(Clone, Copy)]
struct Place {
    buffer: Value,
    offset: Value,
    value: Value,
}

struct Finder<'a> {
    function: &'a Function,
    memory: Memory<'a>,
    roots: &'a Roots,
    /// For the result of a load, an earlier value that it equals.
    same: SecondaryMap<Value, PackedOption<Value>>,
    /// The stores whose place is written again before anything can see it.
    overwritten: EntitySet<Inst>,
}

impl Finder<'_> {
    fn region(&mut self, region: Region, known: &mut Vec<Place>) {
        let function = self.function;
        for &inst in &function[region].insts {
            let data = &function[inst];
            let at_entry = data.op.regions().first().map(|_| known.clone());
            self.forget(inst, known);
            for nested in data.op.regions() {
                self.region(
                    nested,
                    &mut at_entry.clone().filter(|_| !data.op.is_loop()).unwrap_or_else(|| known.clone()),
                );
            }
            if !matches!(data.op, Op::Load | Op::Store) {
                continue;
            }
            let place @ Place { value, .. } = self.place(inst);
            match known.iter().find(|&&other| self.is_same(other, place)) {
                Some(earlier) if data.op == Op::Load => self.same[value] = earlier.value.into(),
                _ => known.push(place),
            }
            known.drain(..known.len().saturating_sub(MOST_PLACES));
        }
        self.find_overwritten(region);
    }

    fn find_overwritten(&mut self, region: Region) {
        let (function, mut later) = (self.function, Vec::new());
        for &inst in function[region].insts.iter().rev() {
            match function[inst].op {
                Op::Store if later.iter().any(|&other| self.is_same(other, self.place(inst))) => {
                    self.overwritten.insert(inst);
                }
                Op::Store => later.extend(Some(self.place(inst)).filter(|_| later.len() < MOST_PLACES)),
                Op::Load if self.same[function[inst].results[0]].is_some() => {}
                Op::Load => later.retain(|&place| !self.may_meet(self.place(inst), place)),
                op if op.is_check() => later.retain(|place: &Place| {
                    let is_unseen = |&root: &Root| self.memory.is_unseen_after_failure(function, root);
                    self.roots.of(place.buffer).iter().all(is_unseen)
                }),
                op if op.is_pure() => {}
                _ => later.clear(),
            }
        }
    }

    fn place(&self, access: Inst) -> Place {
        let data = &self.function[access];
        let value = data.results.first().copied().unwrap_or_else(|| data.args[2]);
        Place { buffer: data.args[0], offset: data.args[1], value }
    }

    fn is_same(&self, x: Place, y: Place) -> bool {
        (x.buffer, x.offset, self.function.ty(x.value)) == (y.buffer, y.offset, self.function.ty(y.value))
    }

    /// Drops the places that an instruction may write, or one inside it.
    fn forget(&self, inst: Inst, known: &mut Vec<Place>) {
        let (function, data) = (self.function, &self.function[inst]);
        match data.op {
            _ if known.is_empty() => {}
            Op::Store => known.retain(|place| !self.may_meet(self.place(inst), *place)),
            Op::Load
            | Op::Index { .. }
            | Op::Check(_)
            | Op::Print(_)
            | Op::Private { .. }
            | Op::Allocate { .. } => {}
            Op::Call(callee) if only_computes(self.memory.module, callee) => {}
            op if op.is_pure() => {}
            op if op.regions().is_empty() => known.clear(),
            op => op
                .regions()
                .into_iter()
                .flat_map(|region| &function[region].insts)
                .for_each(|&inner| self.forget(inner, known)),
        }
    }

    fn may_meet(&self, x: Place, y: Place) -> bool {
        let [(root, at), (other_root, other_at)] = [x, y].map(|it| split_offset(self.function, it.offset));
        let [bytes, other_bytes] = [x, y].map(|it| i128::from(self.function.scalar(it.value).bytes()));
        let is_beside = x.buffer == y.buffer
            && root == other_root
            && (at + bytes <= other_at || other_at + other_bytes <= at);
        !is_beside && (x.buffer == y.buffer || self.roots.may_alias(x.buffer, y.buffer))
    }
}
