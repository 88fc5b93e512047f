//! Branches, blocks and the joins at their ends.

use std::collections::BTreeSet;

use ruff_text_size::TextRange;
use treadle_ir::{Exit, Op, Region, Scalar, Span, Values};

use super::lacking::conflict;
use super::{Flow, Lowering, Stop, over_limit};
use crate::limits::{CONTROL_DEPTH, JOINED};
use crate::value::{Outline, Part, Ty, Value};
use crate::variables::Variables;

/// A region that can be left, and the paths that leave it so far.
pub(super) struct Label {
    region: Region,
    pub edges: Vec<Edge>,
}

/// A path into a join. Its exit is written once the join's types are known.
pub(super) struct Edge {
    from: Region,
    to: Region,
    pub values: Variables,
    span: Span,
}

impl Label {
    pub(super) fn new(region: Region) -> Self {
        Self { region, edges: Vec::new() }
    }
}

impl Lowering<'_, '_> {
    /// Lowers into `region`. Gives nothing if control does not reach its end.
    pub(super) fn within<T>(
        &mut self,
        region: Region,
        lower: impl FnOnce(&mut Self) -> Flow<T>,
    ) -> Flow<Option<T>> {
        self.reach_depth(1)?;
        let outer = std::mem::replace(&mut self.ir.region, region);
        self.control_depth += 1;
        let result = lower(self);
        self.control_depth -= 1;
        self.ir.region = outer;
        match result {
            Err(Stop::Diverged) => Ok(None),
            _ => result.map(Some),
        }
    }

    /// Notes that regions nest this much deeper than here.
    pub(super) fn reach_depth(&mut self, further: usize) -> Flow<()> {
        self.deepest_control = self.deepest_control.max(self.control_depth + further);
        if self.deepest_control > CONTROL_DEPTH {
            return Err(over_limit("branches and loops are nested too deeply", CONTROL_DEPTH));
        }
        Ok(())
    }

    /// Leaves the label with this number, with the variables as they are.
    pub(super) fn jump(&mut self, label: usize) -> Stop {
        self.leave(label, self.variables.clone())
    }

    pub(super) fn leave(&mut self, label: usize, values: Variables) -> Stop {
        let label = &mut self.labels[label];
        label.edges.push(Edge { from: self.ir.region, to: label.region, values, span: self.ir.span });
        Stop::Diverged
    }

    /// Runs `then` if `condition` holds and `otherwise` if not.
    pub(super) fn choose(
        &mut self,
        condition: Part,
        then: impl FnOnce(&mut Self) -> Flow,
        otherwise: impl FnOnce(&mut Self) -> Flow,
    ) -> Flow {
        if let Some(known) = self.ir.as_int(condition) {
            return if known != 0 { then(self) } else { otherwise(self) };
        }
        let (mark, before) = (self.ir.mark(), self.variables.clone());
        let (first, first_edge) = self.arm(then)?;
        self.variables = before.clone();
        let (second, second_edge) = self.arm(otherwise)?;
        self.merge(
            Op::If(first, second),
            &[condition],
            first_edge.into_iter().chain(second_edge).collect(),
            (mark, before),
        )?;
        let result = self.variables.pop().unwrap_or(Value::NONE);
        if let Ty::Conflict(types) = &result.ty {
            return Err(conflict("this is", types.each_ref()));
        }
        Ok(result)
    }

    /// As [`Self::choose`], for statements.
    pub(super) fn branch(
        &mut self,
        condition: Part,
        then: impl FnOnce(&mut Self) -> Flow<()>,
        otherwise: impl FnOnce(&mut Self) -> Flow<()>,
    ) -> Flow<()> {
        let none = |()| Value::NONE;
        self.choose(condition, |this| then(this).map(none), |this| otherwise(this).map(none)).map(drop)
    }

    /// One side of a choice. Its edge carries the variables, and then its value.
    fn arm(&mut self, lower: impl FnOnce(&mut Self) -> Flow) -> Flow<(Region, Option<Edge>)> {
        let region = self.ir.function().new_region();
        let edge = self.within(region, lower)?.map(|value| {
            self.variables.push(value);
            self.edge_out_of(region)
        });
        Ok((region, edge))
    }

    fn edge_out_of(&mut self, region: Region) -> Edge {
        Edge { from: region, to: region, values: std::mem::take(&mut self.variables), span: self.ir.span }
    }

    /// Runs `lower` with a label that jumps to its end.
    pub(super) fn block(&mut self, lower: impl FnOnce(&mut Self, usize) -> Flow<()>) -> Flow<()> {
        let (start, label) = ((self.ir.mark(), self.variables.clone()), self.labels.len());
        let region = self.ir.function().new_region();
        self.labels.push(Label::new(region));
        let ended = self.within(region, |this| lower(this, label))?;
        let mut edges = self.pop_label();
        if edges.is_empty() {
            self.dissolve(region);
            return ended.ok_or(Stop::Diverged);
        }
        edges.extend(ended.map(|()| self.edge_out_of(region)));
        self.merge(Op::Block(region), &[], edges, start)
    }

    pub(super) fn pop_label(&mut self) -> Vec<Edge> {
        self.labels.pop().map_or_else(Vec::new, |label| label.edges)
    }

    /// Moves what `region` holds to the end of the current one.
    fn dissolve(&mut self, region: Region) {
        let mut function = self.ir.function();
        let insts = std::mem::take(&mut function[region].insts);
        function[self.ir.region].insts.extend(insts);
        // An edge ends its region, so it is the last of its label.
        let latest = self.labels.iter_mut().filter_map(|label| label.edges.last_mut());
        latest.filter(|edge| edge.from == region).for_each(|edge| edge.from = self.ir.region);
    }

    /// Emits `op`, whose regions the edges leave, and takes the joined values as the variables. The mark and
    /// the variables are those from before it.
    fn merge(
        &mut self,
        op: Op,
        args: &[Part],
        mut edges: Vec<Edge>,
        (mark, before): (Part, Variables),
    ) -> Flow<()> {
        let (lives, Span { start, end, .. }) = (self.function.definition.lives(), self.ir.span);
        let outlives = |&slot: &usize| !lives.is_within(slot, TextRange::new(start.into(), end.into()));
        let changed = edges.iter().flat_map(|edge| edge.values.changed_since(&before)).filter(outlives);
        let slots = Vec::from_iter(BTreeSet::from_iter(changed));
        self.keep_only(&slots, &mut edges)?;
        let join = |slot: usize| self.join_slot(&edges[0].values[slot].ty, &edges, slot);
        let types: Vec<Ty> = (0..slots.len()).map(join).collect();
        let is_visible = |this: &Self, part| part < mark || this.ir.as_constant(part).is_some();
        let (shared, passed) = self.connect(&edges, &types, is_visible)?;
        let mut results = self.ir.emit(op, args, &passed).into_iter();
        if edges.is_empty() {
            return Err(Stop::Diverged);
        }
        let mut parts = shared.into_iter().filter_map(|part| part.or_else(|| results.next()));
        self.variables = before;
        for (slot, ty) in slots.into_iter().zip(types) {
            let value = Value { parts: parts.by_ref().take(ty.width()).collect(), ty };
            match slot < self.variables.len() {
                true => self.variables[slot] = value,
                false => self.variables.push(value),
            }
        }
        Ok(())
    }

    /// Leaves each edge with the values in these slots.
    pub(super) fn keep_only(&mut self, slots: &[usize], edges: &mut [Edge]) -> Flow<()> {
        let (variables, paths) = (slots.len(), edges.len());
        if variables * paths > JOINED {
            let what = format!("too many values meet here ({variables} variables on each of {paths} paths)");
            return Err(over_limit(&what, JOINED));
        }
        edges.iter_mut().for_each(|edge| edge.values = edge.values.pick(slots));
        self.spend(variables * paths)
    }

    /// The join of `ty` with the value in this position on each edge.
    pub(super) fn join_slot(&self, ty: &Ty, edges: &[Edge], slot: usize) -> Ty {
        edges.iter().fold(ty.clone(), |ty, edge| self.function.promotion.join(&ty, &edge.values[slot].ty))
    }

    /// Converts each edge's values to `types` and writes its exit. A part that is the same on all of
    /// them and `can_share` is not passed. Gives, for each part, what is shared, and the types passed.
    pub(super) fn connect(
        &mut self,
        edges: &[Edge],
        types: &[Ty],
        can_share: impl Fn(&Self, Part) -> bool,
    ) -> Flow<(Vec<Option<Part>>, Vec<Scalar>)> {
        let here = (self.ir.region, self.ir.span);
        let mut rows = Vec::new();
        for edge in edges {
            (self.ir.region, self.ir.span) = (edge.from, edge.span);
            let mut row = Vec::new();
            for (value, ty) in edge.values.iter().zip(types) {
                row.extend(self.convert(value, ty).map_err(|stop| self.locate(stop, edge.span))?.parts);
            }
            rows.push(row);
        }
        (self.ir.region, self.ir.span) = here;

        let first = rows.first().map_or(&[][..], Vec::as_slice);
        let share = |(column, &part): (usize, &Part)| {
            (rows.iter().all(|row| row.get(column) == Some(&part)) && can_share(self, part)).then_some(part)
        };
        let shared: Vec<_> = first.iter().enumerate().map(share).collect();
        let passed = |row: &[Part]| -> Values {
            row.iter().zip(&shared).filter(|(_, shared)| shared.is_none()).map(|(&part, _)| part).collect()
        };
        for (edge, row) in edges.iter().zip(&rows) {
            self.ir.function()[edge.from].exit = Exit::Leave(edge.to, passed(row));
        }
        let scalars = passed(first).into_iter().map(|part| self.ir.scalar(part)).collect();
        Ok((shared, scalars))
    }

    /// Ends the function. Its result has the `declared` type, or else the join of those returned.
    pub(super) fn merge_returns(&mut self, declared: Option<Ty>) -> Flow<Option<Outline>> {
        let mut edges = self.pop_label();
        if declared.as_ref().is_some_and(|ty| ty.unless_none() == Some(ty)) {
            let here = (self.ir.region, self.ir.span);
            for edge in edges.iter_mut().filter(|edge| edge.values[0].ty.unless_none().is_some()) {
                (self.ir.region, self.ir.span) = (edge.from, edge.span);
                edge.values[0] = self.present_member(edge.values[0].clone())?;
            }
            (self.ir.region, self.ir.span) = here;
        }
        let Some(first) = edges.first() else { return Ok(None) };
        let join = |ty: Ty, edge: &Edge| {
            let other = &edge.values[0].ty;
            self.function.promotion.join_values(&ty, other).ok_or_else(|| {
                let name = &self.function.definition.name;
                self.locate(conflict(&format!("`{name}` returns"), [&ty, other]), edge.span)
            })
        };
        let ty = declared.map_or_else(|| edges.iter().try_fold(first.values[0].ty.clone(), join), Ok)?;
        let is_constant = |this: &Self, part| !this.gives_every_part && this.ir.as_constant(part).is_some();
        let (shared, passed) = self.connect(&edges, std::slice::from_ref(&ty), is_constant)?;
        self.ir.function().results = passed.into_iter().map(Into::into).collect();
        Ok(Some(Outline {
            ty,
            constants: shared.into_iter().map(|part| self.ir.as_constant(part?)).collect(),
        }))
    }
}
