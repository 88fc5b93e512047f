//! `while` and `for`.

use ruff_python_ast::{Stmt, StmtFor, StmtWhile};
use ruff_text_size::{Ranged, TextSize};
use treadle_ir::{Op, Scalar};

use super::control_flow::Label;
use super::{Flow, Lowering, Stop, over_limit};
use crate::limits::UNROLLED_COPIES;
use crate::syntax::assigned_names;
use crate::value::{Group, Part, Ty, Value};

/// A loop over a tuple of one type is unrolled while that makes no more copies than this.
const CHEAP_COPIES: usize = 64;

/// One copy of a loop: where it starts, the iterations of the unrolled loops around it, and the variables
/// that it carries.
pub(super) type LoopKey = (TextSize, Vec<(usize, usize)>, Vec<usize>);

#[derive(Clone, Copy)]
pub(super) struct LoopLabels {
    pub on_break: usize,
    pub on_continue: usize,
}

impl Lowering<'_, '_> {
    pub(super) fn while_loop(&mut self, statement: &Stmt, parts: &StmtWhile) -> Flow<()> {
        let repeat = |this: &mut Self, on_break, on_end| {
            this.repeat(statement, None, &|this, on_continue, _| {
                let condition = this.condition(&parts.test)?;
                this.branch(condition, |_| Ok(()), |this| Err(this.jump(on_end)))?;
                this.loop_body(&parts.body, LoopLabels { on_break, on_continue })
            })
        };
        self.block(|this, on_break| {
            if parts.orelse.is_empty() {
                return repeat(this, on_break, on_break);
            }
            this.block(|this, on_end| repeat(this, on_break, on_end))?;
            this.statements(&parts.orelse)
        })
    }

    pub(super) fn for_loop(&mut self, statement: &Stmt, parts: &StmtFor) -> Flow<()> {
        let iterable = self.sequence_expression(&parts.iter)?;
        self.block(|this, on_break| {
            let iterate = |this: &mut Self, on_continue, item: Value| {
                this.assign(&parts.target, item)?;
                this.loop_body(&parts.body, LoopLabels { on_break, on_continue })
            };
            if let Ty::Group(Group::Range(scalar), _) = iterable.ty {
                this.repeat(statement, Some(&iterable.parts), &|this, on_continue, counter| {
                    iterate(this, on_continue, this.counter(scalar, counter[0]))
                })?;
                return this.statements(&parts.orelse);
            }
            let length = this.at(parts.iter.range(), |this| this.iteration_count(&iterable))?;
            let visit = |this: &mut Self, on_continue, position| {
                let item = this.at(parts.iter.range(), |this| this.item_at(&iterable, position))?;
                iterate(this, on_continue, item)
            };
            if let Some(count) = this.unrolled_count(&iterable.ty, length)? {
                for position in 0..count {
                    this.unrolling.push((position, count));
                    let ended = this.block(|this, label| visit(this, label, this.ir.int(position as u64)));
                    this.unrolling.pop();
                    ended?;
                }
            } else {
                let bounds = [this.ir.int(0), length, this.ir.int(1)];
                this.repeat(statement, Some(&bounds), &|this, label, counter| {
                    visit(this, label, counter[0])
                })?;
            }
            this.statements(&parts.orelse)
        })
    }

    /// The number of copies to make of a loop over tuples, if it is to be unrolled.
    fn unrolled_count(&self, iterable: &Ty, length: Part) -> Flow<Option<usize>> {
        fn tuples_in(ty: &Ty) -> Vec<&[Ty]> {
            match ty {
                Ty::Group(Group::Tuple | Group::NamedTuple(_), items) => vec![items],
                Ty::Group(_, items) => items.iter().flat_map(tuples_in).collect(),
                _ => Vec::new(),
            }
        }
        let tuples = tuples_in(iterable);
        let Some(count) = self.ir.as_int(length).filter(|_| !tuples.is_empty()) else { return Ok(None) };
        let copies = self.unrolling.iter().map(|&(_, count)| count).product::<usize>() * count as usize;
        let is_mixed = tuples.iter().any(|items| items.iter().any(|item| *item != items[0]));
        if copies > UNROLLED_COPIES && is_mixed {
            return Err(over_limit("loops over tuples of mixed types make too many copies", UNROLLED_COPIES));
        }
        let cheap = if self.is_library() { UNROLLED_COPIES } else { CHEAP_COPIES };
        Ok((is_mixed || copies <= cheap).then_some(count as usize))
    }

    fn loop_body(&mut self, body: &[Stmt], labels: LoopLabels) -> Flow<()> {
        self.loops.push(labels);
        let ended = self.statements(body);
        self.loops.pop();
        ended
    }

    /// Emits a `For` over `bounds`, or else a `Loop`, carrying the variables that `statement` assigns.
    /// `body` takes the label that starts the next iteration, and the counter if there is one.
    fn repeat(&mut self, statement: &Stmt, bounds: Option<&[Part]>, body: &LoopBody<Self>) -> Flow<()> {
        let locals = &self.function.definition.locals;
        let mut slots: Vec<usize> =
            assigned_names(std::slice::from_ref(statement)).into_iter().map(|name| locals[name]).collect();
        // Reading an iterator changes its variable.
        slots.extend((0..self.variables.len()).filter(|&slot| self.variables[slot].ty.is_iterator()));
        slots.sort_unstable();
        slots.dedup();

        let before = self.variables.clone();
        let key = (statement.start(), self.unrolling.clone(), slots.clone());
        // A use of what is None at first may be meant for a later iteration.
        let initial =
            |value: &Value| if value.is_none() { Ty::Optional(Ty::NONE.into()) } else { value.ty.clone() };
        let mut types: Vec<Ty> = slots.iter().map(|&slot| initial(&before[slot])).collect();
        for (ty, earlier) in types.iter_mut().zip(self.carried_types.get(&key).into_iter().flatten()) {
            *ty = self.function.promotion.join(ty, earlier);
        }
        let edge_counts: Vec<usize> = self.labels.iter().map(|label| label.edges.len()).collect();

        let (region, edges) = loop {
            let region = self.ir.function().new_region();
            let counter = bounds.map(|_| self.ir.function().add_param(region, Scalar::I64));
            for (&slot, ty) in slots.iter().zip(&types) {
                self.variables[slot] = self.ir.parameters(region, ty);
            }
            let label = self.labels.len();
            self.labels.push(Label::new(region));
            self.within::<()>(region, |this| {
                body(this, label, counter.as_slice())?;
                Err(this.jump(label))
            })?;
            self.variables.clone_from(&before);

            let mut edges = self.pop_label();
            for edge in &mut edges {
                edge.values = slots.iter().map(|&slot| edge.values[slot].clone()).collect();
            }
            let joined: Vec<Ty> =
                types.iter().enumerate().map(|(n, ty)| self.join_slot(ty, &edges, n)).collect();
            if joined == types {
                break (region, edges);
            }
            types = joined;
            for (label, &count) in self.labels.iter_mut().zip(&edge_counts) {
                label.edges.truncate(count);
            }
        };
        self.connect(&edges, &types, |_, _| false)?;
        self.carried_types.insert(key, types.clone());

        let mut args = bounds.unwrap_or_default().to_vec();
        for (&slot, ty) in slots.iter().zip(&types) {
            args.extend(self.convert(&before[slot], ty)?.parts);
        }
        if bounds.is_none() {
            self.ir.emit(Op::Loop(region), &args, &[]);
            return Err(Stop::Diverged);
        }
        let scalars: Vec<Scalar> = types.iter().flat_map(Ty::scalars).collect();
        let mut results = self.ir.emit(Op::For(region), &args, &scalars).into_iter();
        for (slot, ty) in slots.into_iter().zip(types) {
            self.variables[slot] = Value { parts: results.by_ref().take(ty.width()).collect(), ty };
        }
        Ok(())
    }
}

type LoopBody<'a, L> = dyn Fn(&mut L, usize, &[Part]) -> Flow<()> + 'a;
