//! The reductions of a parallel loop.
//!
//! The iterations are dealt out to a sweep of chunks and lanes in a way that depends on their count alone.
//! Each work-item leaves partial results, which `library/parallel.py` combines in a fixed order.

use ruff_python_ast::name::Name;
use ruff_python_ast::{Expr, Operator};
use treadle_ir::{Binary, Compare, Constant, Op, Scalar};

use super::arrays::Array;
use super::closures::holds;
use super::loops::Repetition;
use super::parallel::ParallelLoop;
use super::sweeps::Outside;
use super::{Flow, Lowering, Stop};
use crate::Layout;
use crate::lessons::Site;
use crate::updates::{Mentions, Step, Survey, Update};
use crate::value::{Group, Part, Static, Ty, Value};

/// Neighbouring iterations go to this many work-items, so that a gang reads memory in order.
const LANES: i64 = 16;
/// The most chunks in a launch. Their partial results are on the stack.
const CHUNKS: i64 = 256;
/// The most iterations in a launch, which bounds the length of a float's serial sum.
const BATCH: i64 = 256 * CHUNKS * LANES;

/// The functions that can reduce, each with the value that changes nothing. Those with none may take a value
/// twice, so their partial results start from the variable itself.
const COMBINERS: [Combiner; 11] = [
    ("operator.add", Some(-0.0)),
    ("operator.mul", Some(1.0)),
    ("operator.xor", Some(0.0)),
    ("operator.and_", None),
    ("operator.or_", None),
    ("builtins.min", None),
    ("builtins.max", None),
    ("numpy.minimum", None),
    ("numpy.maximum", None),
    ("numpy.fmin", None),
    ("numpy.fmax", None),
];

type Combiner = (&'static str, Option<f64>);

pub(super) struct Reduction<'a> {
    name: &'a Name,
    pub slot: usize,
    combiner: Combiner,
    /// For each axis of an array: the one index that is updated, or None.
    fixed: Option<Vec<Value>>,
}

/// What a work-item needs from outside to reduce an array.
struct Copies {
    /// The part of the array that the loop updates.
    part: Value,
    /// One for each chunk.
    copies: Value,
}

impl Lowering<'_, '_> {
    pub(super) fn reductions<'a>(
        &mut self,
        site: Site,
        survey: &Survey<'a>,
        assigned: &[&Name],
    ) -> Flow<Vec<Reduction<'a>>> {
        let mut names: Vec<&Name> = survey.updates.iter().map(|update| update.name).collect();
        names.sort_unstable();
        names.dedup();
        let mut reductions = Vec::new();
        for name in names {
            let updates: Vec<&Update> = survey.updates.iter().filter(|update| update.name == name).collect();
            // Where the index follows the iteration, it is the program's promise that no two meet.
            if updates.iter().all(|update| update.index.is_some_and(|index| survey.varies(index))) {
                continue;
            }
            match self.reduction(survey, &updates, assigned)? {
                Some(reduction) => reductions.push(reduction),
                None if assigned.contains(&name) => {}
                None => {
                    let reason =
                        format!("its iterations update the same items of `{name}`, not as a reduction");
                    return Err(self.make_serial(site, reason));
                }
            }
        }
        Ok(reductions)
    }

    /// The reduction that all the `updates` of one name make, if they make one.
    fn reduction<'a>(
        &mut self,
        survey: &Survey,
        updates: &[&Update<'a>],
        assigned: &[&Name],
    ) -> Flow<Option<Reduction<'a>>> {
        let name = updates[0].name;
        let Some(slot) = self.slot(name).filter(|_| !survey.used.contains(name)) else { return Ok(None) };
        let is_variable = |ty: &Ty| *ty == Ty::Static(Static::Variable(slot));
        if self.variables.iter().any(|value| holds(&value.ty, &is_variable)) {
            return Ok(None);
        }
        let (fixed, may_divide) = match self.variables[slot].ty {
            Ty::Number(_) | Ty::Literal(_) => (None, true),
            Ty::Array(array) if updates.iter().all(|it| it.is_augmented || it.index.is_some()) => {
                let Some(number) = array.element.number().filter(|_| array.writable) else { return Ok(None) };
                (Some(self.fixed_indices(updates, array.rank.into(), assigned)?), number.part().is_float())
            }
            _ => return Ok(None),
        };
        let mut combiners = Vec::new();
        for &step in updates.iter().flat_map(|update| &update.steps) {
            combiners.push(self.combiner(step, may_divide)?);
        }
        combiners.dedup();
        Ok(if let [Some(combiner)] = combiners[..] {
            Some(Reduction { name, slot, combiner, fixed })
        } else {
            None
        })
    }

    fn combiner(&mut self, step: Step, may_divide: bool) -> Flow<Option<Combiner>> {
        let name = match step {
            Step::Operator(Operator::Add | Operator::Sub) => "operator.add".into(),
            Step::Operator(Operator::Mult) => "operator.mul".into(),
            Step::Operator(Operator::Div) if may_divide => "operator.mul".into(),
            Step::Operator(Operator::BitXor) => "operator.xor".into(),
            Step::Operator(Operator::BitAnd) => "operator.and_".into(),
            Step::Operator(Operator::BitOr) => "operator.or_".into(),
            Step::Operator(_) => return Ok(None),
            Step::Call(callee) => self.global_name(callee)?.unwrap_or_default(),
        };
        Ok(COMBINERS.into_iter().find(|combiner| combiner.0 == &*name))
    }

    fn fixed_indices(&mut self, updates: &[&Update], rank: usize, assigned: &[&Name]) -> Flow<Vec<Value>> {
        let mut common: Option<Vec<Value>> = None;
        for update in updates {
            let indices = update.index.map_or(&[][..], |index| match index {
                Expr::Tuple(tuple) => &tuple.elts,
                _ => std::slice::from_ref(index),
            });
            let mut fixed = vec![Value::NONE; rank];
            for (fixed, index) in fixed.iter_mut().zip(indices).filter(|(_, index)| !index.is_slice_expr()) {
                // What is not an integer may stand for any number of axes.
                let Some(index) = self.fixed_index(index, assigned)? else { break };
                *fixed = index;
            }
            for (fixed, earlier) in fixed.iter_mut().zip(common.into_iter().flatten()) {
                if *fixed != earlier {
                    *fixed = Value::NONE;
                }
            }
            common = Some(fixed);
        }
        Ok(common.unwrap_or_default())
    }

    /// The value of an integer literal, or of an integer variable that the loop leaves alone.
    fn fixed_index(&mut self, index: &Expr, assigned: &[&Name]) -> Flow<Option<Value>> {
        let value = match index {
            Expr::Name(name) if !assigned.contains(&&name.id) => {
                self.slot(&name.id).map(|slot| self.variables[slot].clone())
            }
            _ if Mentions::of(index).names.is_empty() => self.integer_literal(index).transpose()?,
            _ => None,
        };
        Ok(value.filter(|value| value.ty.scalar().is_some_and(Scalar::is_int)))
    }

    /// Runs the `count` iterations of a loop that has reductions.
    pub(super) fn reduce(
        &mut self,
        parallel: &ParallelLoop,
        count: Part,
        reductions: &[Reduction],
    ) -> Flow<()> {
        let (arrays, numbers): (Vec<_>, Vec<_>) = reductions.iter().partition(|it| it.fixed.is_some());
        let repetition = Repetition::new(parallel.syntax.range, numbers.iter().map(|it| it.slot).collect());
        let (lanes, batch) = if arrays.is_empty() { (LANES, BATCH) } else { (1, i64::MAX) };
        let bounds = [self.ir.int(0), count, self.ir.int(batch)];
        self.repeat(&repetition, Some(&bounds), &|this, _, first| {
            let ir = &this.ir;
            let size = ir.binary(Binary::Min, ir.binary(Binary::Sub, count, first[0]), bounds[2]);
            let parts = arrays.iter().map(|reduction| {
                let fixed = Value::group(Group::Tuple, reduction.fixed.iter().flatten().cloned());
                this.call_named("treadle.updated_part", vec![this.variables[reduction.slot].clone(), fixed])
            });
            let parts = Value::group(Group::Tuple, parts.collect::<Flow<Vec<_>>>()?);
            let limits = [size, this.ir.int(lanes), this.ir.int(CHUNKS)].map(Value::int);
            let plan = this
                .call_named("treadle.deal", [&limits[..], std::slice::from_ref(&parts)].concat())?
                .items();
            let [chunks, trips, copies] = <[Value; 3]>::try_from(plan).map_err(|_| Stop::Declined)?;
            let copies =
                parts.items().into_iter().zip(copies.items()).map(|(part, copies)| Copies { part, copies });
            let copies: Vec<Copies> = copies.collect();

            let sizes = [chunks.parts[0], this.ir.int(lanes)];
            let mut partials = Vec::new();
            let sweep = this.sweep(&sizes[..1 + usize::from(lanes > 1)], |this, outside, indices| {
                let (chunk, lane) = (indices[0], indices.get(1).copied().unwrap_or(this.ir.int(0)));
                let share = this.import(outside, &Value::int_tuple([first[0], size, trips.parts[0]])).parts;
                let (first, size, trips) = (share[0], share[1], share[2]);
                for (reduction, copies) in arrays.iter().zip(&copies) {
                    this.start_copy(reduction, outside, copies, chunk)?;
                }
                for reduction in &numbers {
                    let value = this.variables[reduction.slot].clone();
                    this.variables[reduction.slot] = this.neutral(reduction, &value.ty)?.unwrap_or(value);
                }
                this.repeat(
                    &repetition,
                    Some(&[this.ir.int(0), trips, this.ir.int(1)]),
                    &|this, _, trip| {
                        let ir = &this.ir;
                        let place = ir.advance(lane, ir.advance(trip[0], chunk, trips), ir.int(lanes));
                        let position = ir.binary(Binary::Add, first, place);
                        let run = |this: &mut Self| this.iteration(parallel, outside, position, None);
                        this.branch(this.ir.compare(Compare::Lt, place, size), run, |_| Ok(()))
                    },
                )?;
                for reduction in &numbers {
                    partials.push(this.leave_partial(
                        parallel.site,
                        reduction,
                        outside,
                        sizes,
                        [chunk, lane],
                    )?);
                }
                Ok(())
            })?;
            this.check_sharing(parallel.site, sweep)?;

            for (reduction, Copies { part, copies }) in arrays.iter().zip(copies) {
                let combine = this.external(reduction.combiner.0.into())?;
                this.call_named("treadle.merge_copies", vec![part, copies, combine])?;
            }
            for (reduction, partials) in numbers.iter().zip(partials) {
                let combine = this.external(reduction.combiner.0.into())?;
                let total = this.call_named("treadle.combine_partials", vec![partials, combine])?;
                let value = this
                    .call_named(reduction.combiner.0, vec![this.variables[reduction.slot].clone(), total])?;
                this.write(reduction.name, value)?;
            }
            Ok(())
        })
    }

    /// The number of type `ty` that changes nothing, if the reduction has one.
    fn neutral(&self, reduction: &Reduction, ty: &Ty) -> Flow<Option<Value>> {
        let number = |value| Value::real(Scalar::F64, self.ir.constant(Constant::float(Scalar::F64, value)));
        reduction.combiner.1.map(|value| self.convert(&number(value), ty)).transpose()
    }

    /// Makes the variable stand for this chunk's copy, with the array's own shape so that indices mean the same.
    fn start_copy(
        &mut self,
        reduction: &Reduction,
        outside: &Outside,
        copies: &Copies,
        chunk: Part,
    ) -> Flow<()> {
        let (part, mut copy) =
            (self.import(outside, &copies.part), Array::of(&self.import(outside, &copies.copies))?);
        copy.offset = self.ir.advance(copy.offset, chunk, copy.axes.remove(0).stride);
        let number = Ty::Number(copy.ty.element.number().ok_or(Stop::Declined)?);
        let (initial, copy) = (self.neutral(reduction, &number)?.unwrap_or(part), Value::from(copy));
        self.call_named("operator.setitem", vec![copy.clone(), Static::Ellipsis.into(), initial])?;

        let (whole, mut copy) = (Array::of(&self.variables[reduction.slot])?, Array::of(&copy)?);
        for ((axis, whole), fixed) in
            copy.axes.iter_mut().zip(whole.axes).zip(reduction.fixed.iter().flatten())
        {
            if !fixed.is_none() {
                (axis.extent, axis.stride, copy.ty.layout) = (whole.extent, self.ir.int(0), Layout::Any);
            }
        }
        self.variables[reduction.slot] = copy.into();
        Ok(())
    }

    /// Stores the work-item's partial result. Gives the array of them all, as it is outside.
    fn leave_partial(
        &mut self,
        site: Site,
        reduction: &Reduction,
        outside: &Outside,
        sizes: [Part; 2],
        indices: [Part; 2],
    ) -> Flow {
        let value = self.variables[reduction.slot].clone();
        let Some(number) = value.ty.number() else {
            return Err(self.make_serial(site, format!("`{}` does not stay a number", reduction.name)));
        };
        let partials = Value::from(self.before_launch(outside, |this| {
            let private = Op::Private { item_bytes: number.bytes(), count: (CHUNKS * LANES) as u32 };
            this.contiguous(number.into(), this.ir.compute(private, &[], Scalar::Ptr), this.ir.int(0), &sizes)
        }));
        let mut place = Array::of(&self.import(outside, &partials))?;
        for (axis, index) in std::mem::take(&mut place.axes).into_iter().zip(indices) {
            place.offset = self.ir.advance(place.offset, index, axis.stride);
        }
        self.store(&place, &value)?;
        Ok(partials)
    }
}
