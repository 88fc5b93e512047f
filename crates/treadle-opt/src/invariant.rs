//! Computes in front of a loop what the loop does not change.

use treadle_ir::{Function, Region, Value, Values};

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

    /// Emits `value` before the loop is copied, if it is the same on every trip.
    pub fn hoist(&self, copier: &Copier<'_>, builder: &mut Builder, value: Value) -> Option<Value> {
        self.follow(copier, builder, value, DEPTH)
    }

    fn follow(&self, copier: &Copier<'_>, builder: &mut Builder, value: Value, depth: u32) -> Option<Value> {
        if !self.0.contains(value) {
            return Some(copier.value(builder, value));
        }
        let ((op, args), depth) =
            (copier.source.producer(value).filter(|(op, _)| op.is_pure())?, depth.checked_sub(1)?);
        let args: Option<Values> = args.iter().map(|&arg| self.follow(copier, builder, arg, depth)).collect();
        Some(builder.compute(op, &args?, copier.source.ty(value)))
    }
}
