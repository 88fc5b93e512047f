//! Replaces a load by the value that was last loaded from the same place, or stored there. A small temporary
//! array then often has no reader left, and goes.

use cranelift_entity::{EntitySet, SecondaryMap, packed_option::PackedOption};
use treadle_ir::{Function, Inst, Module, Op, Region, Value, Values};

use crate::fold::split_offset;
use crate::{Root, Roots, only_computes, replace};

/// Older places are forgotten.
const MOST_PLACES: usize = 64;

/// Only right where no other thread writes what this one reads.
pub fn forward_loads(function: &Function, module: &Module, are_words_apart: bool) -> Function {
    let roots = Roots::new(function, are_words_apart);
    let mut finder =
        Finder { function, module, roots: &roots, same: SecondaryMap::new(), overwritten: EntitySet::new() };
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

#[derive(Clone, Copy, PartialEq)]
struct Place {
    buffer: Value,
    offset: Value,
    value: Value,
}

struct Finder<'a> {
    function: &'a Function,
    module: &'a Module,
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
            let (Op::Load | Op::Store, Some(&value)) = (data.op, data.results.first().or(data.args.get(2)))
            else {
                continue;
            };
            let place = Place { buffer: data.args[0], offset: data.args[1], value };
            let is_same = |other: &&Place| {
                Place { value, ..**other } == place && function.ty(other.value) == function.ty(value)
            };
            match known.iter().find(is_same) {
                Some(earlier) if data.op == Op::Load => self.same[value] = earlier.value.into(),
                _ => known.push(place),
            }
            known.drain(..known.len().saturating_sub(MOST_PLACES));
        }
        let is_felt = |&&inst: &&Inst| {
            !function[inst].op.is_pure()
                && function[inst].results.first().is_none_or(|&result| self.same[result].is_none())
        };
        let felt: Vec<Inst> = function[region].insts.iter().filter(is_felt).copied().collect();
        let place = |inst: Inst| {
            (function[inst].op == Op::Store).then(|| (&function[inst].args[..2], function.accessed(inst)))
        };
        self.overwritten.extend(
            felt.windows(2)
                .filter(|pair| place(pair[0]).is_some() && place(pair[0]) == place(pair[1]))
                .map(|pair| pair[0]),
        );
    }

    /// Drops the places that an instruction may write, or one inside it.
    fn forget(&self, inst: Inst, known: &mut Vec<Place>) {
        let (function, data) = (self.function, &self.function[inst]);
        match data.op {
            _ if known.is_empty() => {}
            Op::Store => known.retain(|place| !self.may_overwrite(&data.args, place)),
            Op::Load
            | Op::Index { .. }
            | Op::Check(_)
            | Op::Print(_)
            | Op::Private { .. }
            | Op::Allocate { .. } => {}
            Op::Call(callee) if only_computes(self.module, callee) => {}
            op if op.is_pure() => {}
            op if op.regions().is_empty() => known.clear(),
            op => op
                .regions()
                .into_iter()
                .flat_map(|region| &function[region].insts)
                .for_each(|&inner| self.forget(inner, known)),
        }
    }

    fn may_overwrite(&self, store: &[Value], place: &Place) -> bool {
        let function = self.function;
        let [(root, at), (other_root, other_at)] =
            [store[1], place.offset].map(|it| split_offset(function, it));
        let [bytes, other_bytes] =
            [store[2], place.value].map(|value| i128::from(function.scalar(value).bytes()));
        let is_beside = store[0] == place.buffer
            && root == other_root
            && (at + bytes <= other_at || other_at + other_bytes <= at);
        !is_beside && self.roots.may_alias(store[0], place.buffer)
    }
}
