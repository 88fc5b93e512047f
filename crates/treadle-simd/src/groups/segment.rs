//! Builds one segment, and brings it the values of earlier ones: by computing them again, by a parameter
//! if the whole group shares them, or else through local memory.

use rustc_hash::FxHashMap;
use treadle_ir::{
    Binary, Compare, Def, Exit, Function, Inst, LocalId, LocalMemory, Op, Region, Scalar, Value, Values,
};
use treadle_opt::{Builder, Copier, Rule, Stretch};

use super::cut::{Cutter, Table};

/// A value is computed again if that takes at most this many operations.
const RECOMPUTED_OPERATIONS: u32 = 24;

/// What a segment does for the part of the spine that follows it.
#[derive(Clone, Copy)]
pub(super) enum Ending<'a> {
    Plain,
    /// Work-items whose condition is `waits_if` wait for the second arm of a branch.
    Fork {
        condition: Value,
        waits_if: bool,
        until: i32,
    },
    /// Gives a loop's carried values their initial ones.
    Enter(&'a [Value], &'a [Value]),
    Exit(Region),
}

pub(super) struct Segment<'c, 'a> {
    cutter: &'c mut Cutter<'a>,
    /// The driver's values that it takes.
    args: Values,
    /// The body of the segment, which a work-item leaves when it starts to wait.
    end: Option<Region>,
}

impl<'a> Cutter<'a> {
    fn allocate(&mut self, bytes: u32, is_shared: bool) -> LocalId {
        let count = if is_shared { 1 } else { self.group.items() as u64 };
        self.module.locals.push(LocalMemory::Bytes(u64::from(bytes) * count))
    }

    pub(super) fn table(&mut self, builder: &mut Builder, table: Table) -> Value {
        let id =
            self.tables[table as usize].unwrap_or_else(|| self.allocate(4, matches!(table, Table::IsActive)));
        builder.local(*self.tables[table as usize].insert(id))
    }

    fn own_offset(&self, builder: &mut Builder, bytes: u32, is_shared: bool) -> Value {
        let number = if is_shared { builder.int(0) } else { self.group.number(builder, self.fastest) };
        builder.binary_with(Binary::Mul, number, bytes.into())
    }

    /// The buffer, the offset and the type in which a value is saved.
    fn slot(&mut self, builder: &mut Builder, value: Value) -> (Value, Value, Scalar) {
        // A mask is as wide as the commonest data.
        let stored =
            Some(self.source.scalar(value)).filter(|&scalar| scalar != Scalar::Bool).unwrap_or(Scalar::I32);
        let is_shared = self.spine.shapes.is_uniform(value);
        let id = self.slots[value].expand().unwrap_or_else(|| self.allocate(stored.bytes(), is_shared));
        self.slots[value] = id.into();
        let buffer = builder.local(id);
        (buffer, self.own_offset(builder, stored.bytes(), is_shared), stored)
    }

    fn save(&mut self, builder: &mut Builder, value: Value, copy: Value) {
        if self.needs.saved.contains(value) {
            let (buffer, offset, stored) = self.slot(builder, value);
            let copy = if stored == Scalar::Ptr { copy } else { builder.cast(copy, stored) };
            builder.store(buffer, offset, copy);
        }
    }

    pub(super) fn can_recompute(&self, value: Value) -> bool {
        self.spend(value, RECOMPUTED_OPERATIONS).is_some()
    }

    /// What remains of `budget` after computing `value` from things that the whole group shares.
    fn spend(&self, value: Value, budget: u32) -> Option<u32> {
        match (self.in_driver[value], self.source.def(value), self.source.producer(value)) {
            (Some(_), ..) | (_, Def::Constant(_), _) => Some(budget),
            (_, _, Some((op, args))) if op.is_repeatable() => {
                let cost = u32::from(!args.is_empty());
                args.iter().try_fold(budget.checked_sub(cost)?, |budget, &arg| self.spend(arg, budget))
            }
            _ => self.spine.shapes.is_uniform(value).then_some(budget),
        }
    }

    /// Emits an earlier value of the source. `bring` does so for one of the driver.
    fn recover(
        &mut self,
        builder: &mut Builder,
        value: Value,
        bring: &mut dyn FnMut(&mut Builder, Value, Value) -> Value,
        done: &mut FxHashMap<Value, Value>,
    ) -> Value {
        let source = self.source;
        if let Some(copy) = source
            .as_constant(value)
            .map(|constant| builder.constant(constant, 1))
            .or(done.get(&value).copied())
        {
            return copy;
        }
        let is_arithmetic = |&(op, _): &(Op, _)| op.is_repeatable() && self.can_recompute(value);
        let copy = if let Some((part, initial)) = self.in_driver[value] {
            let part = bring(builder, value, part);
            let initial = initial.map(|initial| self.recover(builder, initial, bring, done));
            initial.map_or(part, |initial| builder.binary(Binary::Add, initial, part))
        } else if let Some((op, args)) = source.producer(value).filter(is_arithmetic) {
            let args: Values = args.iter().map(|&arg| self.recover(builder, arg, bring, done)).collect();
            let op = if let Op::Index { axis, .. } = op { Op::Index { axis, checked: false } } else { op };
            builder.compute(op, &args, source.ty(value))
        } else {
            self.found.saved.insert(value);
            let (buffer, offset, stored) = self.slot(builder, value);
            let saved = builder.load(buffer, offset, stored);
            builder.cast(saved, source.scalar(value))
        };
        done.insert(value, copy);
        copy
    }

    /// A value that the whole group shares, in the driver.
    pub(super) fn driver_value(&mut self, driver: &mut Builder, value: Value) -> Value {
        self.recover(driver, value, &mut |_, _, part| part, &mut FxHashMap::default())
    }

    /// Calls a new segment, for the work-items that are active at `place`, or for all.
    pub(super) fn sweep(
        &mut self,
        driver: &mut Builder,
        place: Option<i32>,
        fill: impl FnOnce(&mut Segment<'_, 'a>, &mut Builder),
    ) {
        let mut builder = Builder::new(&Function::new("segment"));
        builder.span = driver.span;
        let mut segment = Segment { cutter: self, args: Values::new(), end: None };
        let is_active = match place {
            Some(place) => segment.is_active(&mut builder, place),
            None => builder.number(Scalar::Bool, 1),
        };
        builder.when(is_active, |builder| {
            builder.block(&[], |builder, end| {
                segment.end = Some(end);
                fill(&mut segment, builder);
                builder.leave(end, &[]);
            });
        });
        builder.leave(builder.function.body, &[]);
        let (function, args) = (builder.finish(), segment.args);
        if function.contains(function.body, &|op| {
            !op.is_pure() && !matches!(op, Op::Load | Op::If(..) | Op::Block(_))
        }) {
            driver.emit(Op::Call(self.module.functions.push(function)), &args, &[]);
        }
    }

    /// Calls a segment made of `insts`, which start at `place`.
    pub(super) fn segment(&mut self, driver: &mut Builder, place: i32, insts: &[Inst], ending: Ending<'a>) {
        let source = self.source;
        let mut copier = self.copier.take().unwrap_or_else(|| Copier::new(source));
        self.sweep(driver, Some(place), |segment, builder| {
            segment.import(&mut copier, builder, insts, ending);
            for &inst in insts {
                copier.copy_all(builder, segment, &[inst]);
                if builder.has_ended() {
                    return;
                }
                for &result in &source[inst].results {
                    let copy = copier.value(builder, result);
                    segment.cutter.save(builder, result, copy);
                }
            }
            segment.finish(&copier, builder, ending);
        });
        self.copier = Some(copier);
    }
}

impl Segment<'_, '_> {
    fn place(&mut self, builder: &mut Builder, table: Table) -> (Value, Value) {
        (
            self.cutter.table(builder, table),
            self.cutter.own_offset(builder, 4, matches!(table, Table::IsActive)),
        )
    }

    pub(super) fn get(&mut self, builder: &mut Builder, table: Table) -> Value {
        let (buffer, offset) = self.place(builder, table);
        builder.load(buffer, offset, Scalar::I32)
    }

    pub(super) fn set(&mut self, builder: &mut Builder, table: Table, number: i32) {
        let ((buffer, offset), number) =
            (self.place(builder, table), builder.number(Scalar::I32, number.into()));
        builder.store(buffer, offset, number);
    }

    pub(super) fn is_active(&mut self, builder: &mut Builder, place: i32) -> Value {
        if self.cutter.waiting_until <= place {
            return builder.number(Scalar::Bool, 1);
        }
        let mark = self.get(builder, Table::Marks);
        builder.compare_with(Compare::Le, mark, place.into())
    }

    fn wait_until(&mut self, builder: &mut Builder, place: i32) {
        self.cutter.found.marks = true;
        self.cutter.marks.push(place);
        self.cutter.waiting_until = self.cutter.waiting_until.max(place);
        self.set(builder, Table::Marks, place);
    }

    /// Defines the earlier values that the segment uses, before it overwrites any of their slots.
    fn import(&mut self, copier: &mut Copier<'_>, builder: &mut Builder, insts: &[Inst], ending: Ending<'_>) {
        let source = self.cutter.source;
        let stretch = Stretch::new(source, insts, None);
        let mut used = Vec::from_iter(stretch.inputs());
        match ending {
            Ending::Plain => {}
            Ending::Fork { condition, .. } => used.push(condition),
            Ending::Enter(_, initial) => used.extend(initial),
            Ending::Exit(region) => used.extend(source[region].exit.values()),
        }
        let done = &mut FxHashMap::default();
        let mut bring = |builder: &mut Builder, value, part| {
            self.args.push(part);
            builder.param(source.ty(value))
        };
        for value in used.into_iter().filter(|&value| !stretch.defines(value)) {
            let copy = self.cutter.recover(builder, value, &mut bring, done);
            copier.bind(builder, &[value], &[copy]);
        }
    }

    fn deliver(&mut self, copier: &Copier<'_>, builder: &mut Builder, joined: &[Value], values: &[Value]) {
        for (&joined, &value) in joined.iter().zip(values).filter(|(joined, value)| joined != value) {
            let copy = copier.value(builder, value);
            self.cutter.save(builder, joined, copy);
        }
    }

    /// Gives values to a region of the spine, and says where the work-item must wait, if it must.
    fn arrive(
        &mut self,
        copier: &Copier<'_>,
        builder: &mut Builder,
        target: Region,
        values: &[Value],
    ) -> Option<i32> {
        let joined = self.cutter.frames.iter().rfind(|frame| frame.source == target)?.joined;
        self.deliver(copier, builder, joined, values);
        self.cutter.spine.shapes.gathers_lanes(target).then(|| self.cutter.spine.regions[target].after)
    }

    fn finish(&mut self, copier: &Copier<'_>, builder: &mut Builder, ending: Ending<'_>) {
        match ending {
            Ending::Plain => {}
            Ending::Fork { condition, waits_if, until } => {
                let condition = copier.value(builder, condition);
                let waits = if waits_if { condition } else { builder.not(condition) };
                builder.when(waits, |builder| self.wait_until(builder, until));
            }
            Ending::Enter(params, initial) => self.deliver(copier, builder, params, initial),
            Ending::Exit(region) => {
                let Exit::Leave(target, values) = &self.cutter.source[region].exit else {
                    return builder.unreachable();
                };
                let next = self.cutter.spine.regions[region].exit + 1;
                if let Some(place) =
                    self.arrive(copier, builder, *target, values).filter(|&place| place > next)
                {
                    self.wait_until(builder, place);
                }
            }
        }
    }
}

impl Rule for Segment<'_, '_> {
    fn replace(&mut self, _: &mut Copier<'_>, _: &mut Builder, _: Inst) -> Option<Values> {
        None
    }

    fn escape(&mut self, copier: &mut Copier<'_>, builder: &mut Builder, target: Region, values: &[Value]) {
        if let Some(place) = self.arrive(copier, builder, target, values) {
            self.wait_until(builder, place);
        }
        self.end.inspect(|&end| builder.leave(end, &[]));
    }
}
