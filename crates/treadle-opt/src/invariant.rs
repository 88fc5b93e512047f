//! Computes in front of a loop what the loop does not change.

use treadle_ir::{Function, Op, Region, Value, Values};

use crate::{Builder, Copier, SparseSet};

/// Operations are followed this far back.
const DEPTH: u32 = 6;

/// The values that are defined inside a loop.
pub struct Inside(SparseSet<Value>);

impl Inside {
    pub fn new(function: &Function, body: Region) -> Self {
        let mut values = SparseSet::default();
        function.walk_regions(body, &mut |region| {
            let results = function[region].insts.iter().flat_map(|&inst| &function[inst].results);
            values.extend(results.chain(&function[region].params).copied());
        });
        Self(values)
    }

    pub fn contains(&self, value: Value) -> bool {
        self.0.contains(value)
    }

    /// Whether `value` is the same on every trip.
    pub fn can_hoist(&self, function: &Function, value: Value) -> bool {
        self.is_fixed(function, value, DEPTH)
    }

    /// Emits `value` before the loop is copied, if it is the same on every trip.
    pub fn hoist(&self, copier: &Copier<'_>, builder: &mut Builder, value: Value) -> Option<Value> {
        self.can_hoist(copier.source, value).then(|| self.emit(copier, builder, value))
    }

    fn is_fixed(&self, function: &Function, value: Value, depth: u32) -> bool {
        let is_computed = |(op, args): (Op, &[Value])| {
            depth > 0 && op.is_pure() && args.iter().all(|&arg| self.is_fixed(function, arg, depth - 1))
        };
        !self.contains(value) || function.producer(value).is_some_and(is_computed)
    }

    fn emit(&self, copier: &Copier<'_>, builder: &mut Builder, value: Value) -> Value {
        let Some((op, args)) = copier.source.producer(value).filter(|_| self.contains(value)) else {
            return copier.value(builder, value);
        };
        let args: Values = args.iter().map(|&arg| self.emit(copier, builder, arg)).collect();
        builder.compute(op, &args, copier.source.ty(value))
    }
}
