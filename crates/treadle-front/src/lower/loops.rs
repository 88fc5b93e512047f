//! `while` and `for`.

use std::sync::Arc;

use ruff_python_ast::name::Name;
use ruff_python_ast::{Expr, Stmt, StmtFor, StmtWhile};
use ruff_text_size::{Ranged, TextRange, TextSize};
use treadle_ir::{Compare, LoopBounds, Op, Scalar};

use super::closures::holds;
use super::control_flow::Label;
use super::iteration::box_extents;
use super::{Flow, Lowering, Stop, over_limit};
use crate::effects;
use crate::lessons::Lesson;
use crate::limits::UNROLLED_COPIES;
use crate::syntax::assigned_names;
use crate::updates::{Mentions, is_dotted_name};
use crate::value::{Group, Part, Static, Ty, Value};

/// A loop over a tuple of one type is unrolled while that makes no more copies than this.
const CHEAP_COPIES: usize = 64;

/// The iterators over the elements of arrays, which get a loop for each axis.
const WALKS: [&str; 2] = ["flatiter", "nditer"];

/// One copy of a loop: where it starts, the iterations of the unrolled loops around it, and the variables
/// that it carries.
pub(super) type LoopKey = (TextSize, Vec<(usize, usize)>, Vec<usize>);

#[derive(Clone, Copy)]
pub(super) struct LoopLabels {
    pub on_break: usize,
    pub on_continue: usize,
}

/// A loop's place in the source, and the variables that it assigns.
pub(super) struct Repetition {
    range: TextRange,
    slots: Vec<usize>,
    is_independent: bool,
}

impl Repetition {
    pub(super) fn new(range: TextRange, slots: Vec<usize>) -> Self {
        Self { range, slots, is_independent: false }
    }
}

impl Lowering<'_, '_> {
    pub(super) fn while_loop(&mut self, statement: &Stmt, parts: &StmtWhile) -> Flow<()> {
        let repetition = self.repetition(statement);
        let repeat = |this: &mut Self, on_break, on_end| {
            this.repeat(&repetition, None, &|this, on_continue, _| {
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
        let callee =
            parts.iter.as_call_expr().map(|call| self.global_name(&call.func)).transpose()?.flatten();
        let iterable = self.iterable(&parts.iter)?;
        let mut repetition = self.repetition(statement);
        repetition.is_independent = callee.as_deref() == Some("intrinsics.independent");
        let is_coarse = callee.as_deref() == Some("intrinsics.coarse");
        if is_coarse || matches!(callee.as_deref(), Some("treadle.prange" | "treadle.pndindex")) {
            if self.is_parallel() && !self.is_serial(parts) {
                self.parallel_loop(parts, &iterable, is_coarse)?;
                return self.statements(&parts.orelse);
            }
            repetition.is_independent = self.is_library() && !self.is_parallel();
        }
        self.block(|this, on_break| {
            this.iterate(&repetition, &parts.iter, &iterable, &|this, item, on_continue| {
                this.assign(&parts.target, item)?;
                this.loop_body(&parts.body, LoopLabels { on_break, on_continue })
            })?;
            this.statements(&parts.orelse)
        })
    }

    /// Runs `visit` for each item of `iterable`, which is the value of `syntax`.
    pub(super) fn iterate(
        &mut self,
        repetition: &Repetition,
        syntax: &Expr,
        iterable: &Value,
        visit: &Visit<Self>,
    ) -> Flow<()> {
        if let Ty::Group(Group::Range(scalar), _) = iterable.ty {
            return self.repeat(repetition, Some(&iterable.parts), &|this, label, counter| {
                visit(this, this.counter(scalar, counter[0]), label)
            });
        }
        if let Some(extents) = box_extents(&self.ir, iterable).filter(|extents| !extents.is_empty()) {
            return self.nest(repetition, &extents, &[], visit);
        }
        if matches!(&iterable.ty, Ty::Group(Group::Object(class), _) if WALKS.contains(&&**class))
            && let shape = self.call_named("treadle.walked_shape", vec![iterable.clone()])?
            && !shape.parts.is_empty()
        {
            return self.nest(repetition, &shape.parts, &[], &|this, index, label| {
                let fetch =
                    |this: &mut Self| this.call_named("treadle.walked_item", vec![iterable.clone(), index]);
                let item = this.at(syntax.range(), fetch)?;
                visit(this, item, label)
            });
        }
        let count = |this: &mut Self| this.at(syntax.range(), |this| this.iteration_count(iterable));
        let visit_at = |this: &mut Self, label, position| {
            let item = this.at(syntax.range(), |this| this.item_at(iterable, position))?;
            visit(this, item, label)
        };
        if self.resizes(repetition.range) {
            let bounds = [0, i64::MAX, 1].map(|bound| self.ir.int(bound));
            return self.block(|this, on_end| {
                this.repeat(repetition, Some(&bounds), &|this, label, counter| {
                    let length = count(this)?;
                    let has_item = this.ir.compare(Compare::Lt, counter[0], length);
                    this.branch(has_item, |_| Ok(()), |this| Err(this.jump(on_end)))?;
                    visit_at(this, label, counter[0])
                })
            });
        }
        let length = count(self)?;
        if let Some(count) = self.unrolled_count(&iterable.ty, length)? {
            return (0..count).try_for_each(|position| {
                self.unrolling.push((position, count));
                let ended = self.block(|this, label| visit_at(this, label, this.ir.int(position as u64)));
                self.unrolling.pop();
                ended
            });
        }
        let bounds = [self.ir.int(0), length, self.ir.int(1)];
        self.repeat(repetition, Some(&bounds), &|this, label, counter| {
            let ended = visit_at(this, label, counter[0]);
            if matches!(ended, Ok(()) | Err(Stop::Diverged))
                && holds(&iterable.ty, &|ty| matches!(ty, Ty::Container(_)))
                && effects::resizes(&this.compiler.module, &this.ir.function(), this.ir.region)
            {
                this.revise(this.site(repetition.range), Lesson::Resizes)?;
            }
            ended
        })
    }

    /// Whether the loop at `range` is over a list, and must look at its length before each item.
    pub(super) fn resizes(&self, range: TextRange) -> bool {
        self.lessons(self.site(range)).contains(&Lesson::Resizes)
    }

    /// A loop for each of `extents` beyond the `indices` so far.
    fn nest(
        &mut self,
        repetition: &Repetition,
        extents: &[Part],
        indices: &[Part],
        visit: &Visit<Self>,
    ) -> Flow<()> {
        let bounds = [self.ir.int(0), extents[indices.len()], self.ir.int(1)];
        self.repeat(repetition, Some(&bounds), &|this, label, counter| {
            let indices = [indices, counter].concat();
            if indices.len() < extents.len() {
                return this.nest(repetition, extents, &indices, visit);
            }
            visit(this, Value::int_tuple(indices), label)
        })
    }

    fn repetition(&self, statement: &Stmt) -> Repetition {
        Repetition::new(statement.range(), self.slots(&assigned_names(std::slice::from_ref(statement))))
    }

    pub(super) fn slots(&self, names: &[&Name]) -> Vec<usize> {
        names.iter().filter_map(|name| self.slot(name)).collect()
    }

    /// The dotted name of the function that `callee` names, if it is a name from outside this function.
    pub(super) fn global_name(&mut self, callee: &Expr) -> Flow<Option<Arc<str>>> {
        if !is_dotted_name(callee) || !self.slots(&Mentions::of(callee).names).is_empty() {
            return Ok(None);
        }
        Ok(if let Ty::Static(Static::Named { name, .. }) = self.expression(callee)?.ty {
            Some(name)
        } else {
            None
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

    pub(super) fn loop_body(&mut self, body: &[Stmt], labels: LoopLabels) -> Flow<()> {
        self.loops.push(labels);
        let ended = self.statements(body);
        self.loops.pop();
        ended
    }

    /// Emits a `For` over `bounds`, or else a `Loop`, carrying the variables that it assigns.
    /// `body` takes the label that starts the next iteration, and the counter if there is one.
    pub(super) fn repeat(
        &mut self,
        repetition: &Repetition,
        bounds: Option<&[Part]>,
        body: &LoopBody<Self>,
    ) -> Flow<()> {
        let mut slots = repetition.slots.clone();
        slots.extend(self.slots(&self.function.definition.shared.iter().collect::<Vec<_>>()));
        // Reading an iterator changes its variable.
        slots.extend((0..self.variables.len()).filter(|&slot| self.variables[slot].ty.is_iterator()));
        slots.retain(|&slot| !self.function.definition.lives().is_within(slot, repetition.range));
        slots.sort_unstable();
        slots.dedup();

        let before = self.variables.clone();
        let key = (repetition.range.start(), self.unrolling.clone(), slots.clone());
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
            self.keep_only(&slots, &mut edges)?;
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
        let may_reorder = self.options.may_reorder && !self.is_library();
        self.ir.function()[region].bounds =
            LoopBounds { is_independent: repetition.is_independent, may_reorder, ..LoopBounds::default() };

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

/// Takes an item, and the label that goes on to the next.
type Visit<'a, L> = dyn Fn(&mut L, Value, usize) -> Flow<()> + 'a;

type LoopBody<'a, L> = dyn Fn(&mut L, usize, &[Part]) -> Flow<()> + 'a;
