//! A work-item that skips a barrier and ends counts as returned, so those that waited must see all that it
//! wrote. The end of the kernel is therefore copied to each place where a work-item parts from the last
//! barriers, to run before them.

use cranelift_entity::SecondaryMap;
use treadle_ir::{Function, Inst, Op, Region, Scope, Value, Values};
use treadle_opt::{Builder, Copier, Rule, rewrite};

use super::spine::is_cut;
use crate::shapes::Shapes;

/// `function` has no `For` around a barrier.
pub(super) fn copy_tails(function: Function) -> Function {
    let mut rule = CopyTails { places: SecondaryMap::new() };
    let has_skips = rule.mark(&function, &super::shapes_in_group(&function), function.body);
    if has_skips { rewrite(&function, &mut rule) } else { function }
}

struct CopyTails {
    /// For each region that is to end in a tail: the region around it, and the position there of its owner.
    places: SecondaryMap<Region, Option<(Region, usize)>>,
}

impl CopyTails {
    /// Marks the branches and blocks that hold the last barriers of `region`, if work-items can part ways there.
    fn mark(&mut self, function: &Function, shapes: &Shapes, region: Region) -> bool {
        let holds = |inst: Inst, test: fn(Op) -> bool| {
            function[inst].op.regions().into_iter().any(|nested| function.contains(nested, &test))
        };
        let insts = &function[region].insts;
        let Some(position) = insts.iter().rposition(|&inst| is_cut(function[inst].op) || holds(inst, is_cut))
        else {
            return false;
        };
        let (inst, op) = (insts[position], function[insts[position]].op);
        let waits = |op| matches!(op, Op::Barrier(Scope::Group | Scope::Grid));
        let mut has_skips = false;
        if matches!(op, Op::If(..) | Op::Block(_)) && holds(inst, waits) {
            for nested in op.regions() {
                has_skips |= shapes.gathers_lanes(nested) | self.mark(function, shapes, nested);
            }
        }
        op.regions()
            .into_iter()
            .filter(|_| has_skips)
            .for_each(|nested| self.places[nested] = Some((region, position)));
        has_skips
    }

    fn finish(
        &mut self,
        copier: &mut Copier<'_>,
        builder: &mut Builder,
        region: Region,
        from: usize,
    ) -> Values {
        copier.copy_all(builder, self, &copier.source[region].insts[from..]);
        copier.copy_exit(builder, self, region);
        builder.unreachable();
        Values::new()
    }
}

impl Rule for CopyTails {
    fn replace(&mut self, copier: &mut Copier<'_>, builder: &mut Builder, inst: Inst) -> Option<Values> {
        let regions = copier.source[inst].op.regions();
        self.places[*regions.first()?]?;
        if let [then, otherwise] = regions[..] {
            let condition = copier.args(builder, inst)[0];
            let [then, otherwise] =
                if copier.source.contains(then, &is_cut) { [otherwise, then] } else { [then, otherwise] };
            let is_taken = if then == regions[0] { condition } else { builder.not(condition) };
            builder.when(is_taken, |builder| drop(self.finish(copier, builder, then, 0)));
            return Some(self.finish(copier, builder, otherwise, 0));
        }
        Some(self.finish(copier, builder, regions[0], 0))
    }

    fn escape(&mut self, copier: &mut Copier<'_>, builder: &mut Builder, target: Region, values: &[Value]) {
        let Some((around, position)) = self.places[target] else { return };
        let source = copier.source;
        let values: Values = values.iter().map(|&value| copier.value(builder, value)).collect();
        copier.bind(builder, &source[source[around].insts[position]].results, &values);
        self.finish(copier, builder, around, position + 1);
    }
}
