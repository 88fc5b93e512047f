//! Running a parallel loop that has reductions.
//!
//! The iterations are dealt out to a sweep of chunks and lanes in a way that depends on their count alone.
//! Each work-item leaves partial results, which `library/parallel.py` combines in a fixed order.

use treadle_ir::{Binary, Compare, Constant, Op, Scalar};

use super::arrays::Array;
use super::loops::Repetition;
use super::parallel::ParallelLoop;
use super::reductions::Reduction;
use super::sweeps::Outside;
use super::{Flow, Lowering};
use crate::lessons::Lesson;
use crate::value::{Group, Part, Value};

/// Neighbouring iterations go to this many work-items, so that a gang reads memory in order.
const LANES: i64 = 16;
/// The most chunks in a launch. Their partial results are on the stack.
const CHUNKS: i64 = 256;
/// The most iterations in a launch, which bounds the length of a float's serial sum.
const BATCH: i64 = 256 * CHUNKS * LANES;

struct Reducing<'a> {
    parallel: &'a ParallelLoop<'a>,
    numbers: Vec<&'a Reduction<'a>>,
    arrays: Vec<&'a Reduction<'a>>,
    /// Of a loop that carries the numbers.
    repetition: Repetition,
    /// One if there are arrays, since each work-item has a copy of those.
    lanes: i64,
}

impl Lowering<'_, '_> {
    pub(super) fn reduce(
        &mut self,
        parallel: &ParallelLoop,
        count: Part,
        reductions: &[Reduction],
    ) -> Flow<()> {
        let (arrays, numbers): (Vec<_>, Vec<_>) = reductions.iter().partition(|it| it.fixed.is_some());
        let repetition = Repetition::new(parallel.syntax.range, numbers.iter().map(|it| it.slot).collect());
        let (lanes, batch) = if arrays.is_empty() { (LANES, BATCH) } else { (1, i64::MAX) };
        let reducing = Reducing { parallel, numbers, arrays, repetition, lanes };
        let bounds = [self.ir.int(0), count, self.ir.int(batch)];
        self.repeat(&reducing.repetition, Some(&bounds), &|this, _, first| {
            let left = this.ir.binary(Binary::Sub, count, first[0]);
            this.batch(&reducing, first[0], this.ir.binary(Binary::Min, left, bounds[2]))
        })
    }

    /// One launch, for `size` iterations from the one at `first`.
    fn batch(&mut self, reducing: &Reducing, first: Part, size: Part) -> Flow<()> {
        let Reducing { parallel, numbers, arrays, lanes, .. } = reducing;
        let mut arguments = [size, self.ir.int(*lanes), self.ir.int(CHUNKS)].map(Value::int).to_vec();
        let others = arrays.iter().map(|reduction| self.used_beside(parallel, reduction));
        arguments.push(Value::group(Group::Tuple, others));
        arguments.extend(arrays.iter().map(|reduction| self.array_reduction(reduction)));
        let dealt = self.call_named("treadle.deal", arguments)?.items();
        let (sizes, trips, copies) =
            ([dealt[0].parts[0], self.ir.int(*lanes)], dealt[1].parts[0], &dealt[2..]);

        let mut partials = Vec::new();
        let sweep =
            self.sweep(parallel.syntax, &sizes[..1 + usize::from(*lanes > 1)], |this, outside, indices| {
                let place = [indices[0], indices.get(1).copied().unwrap_or(this.ir.int(0))];
                for (reduction, copies) in arrays.iter().zip(copies) {
                    let arguments = vec![this.import(outside, copies), Value::int(place[0])];
                    this.variables[reduction.slot] = this.call_named("treadle.own_copy", arguments)?;
                }
                for reduction in numbers {
                    if let Some(neutral) = this.neutral(reduction) {
                        this.variables[reduction.slot] =
                            this.convert(&neutral, &this.variables[reduction.slot].ty)?;
                    }
                }
                let batch = this.import(outside, &Value::int_tuple([first, size, trips])).parts;
                this.trips(reducing, outside, [batch[0], batch[1], batch[2]], place)?;
                for reduction in numbers {
                    partials.push(this.leave_partial(parallel, reduction, outside, sizes, place)?);
                }
                Ok(())
            })?;
        self.check_sharing(parallel.site, sweep)?;
        let module = &self.compiler.module;
        let code = &module.functions[module.sweeps[sweep].function];
        let captures = self.captures_used(code, code.body);
        if !arrays.is_empty() && !captures.is_empty() {
            self.revise(parallel.site, Lesson::Captures(captures))?;
        }

        for (reduction, copies) in arrays.iter().zip(copies) {
            let combine = self.external(reduction.combiner.0.into())?;
            self.call_named("treadle.merge_copies", vec![copies.clone(), combine])?;
        }
        for (reduction, partials) in numbers.iter().zip(partials) {
            let combine = self.external(reduction.combiner.0.into())?;
            let total = self.call_named("treadle.combine_partials", vec![partials, combine])?;
            let operands = vec![self.variables[reduction.slot].clone(), total];
            let value = self.uncounted(|this| this.call_named(reduction.combiner.0, operands))?;
            self.write(reduction.name, value)?;
        }
        Ok(())
    }

    /// All else that the loop can reach, and so could see the array of `reduction` through.
    fn used_beside(&mut self, parallel: &ParallelLoop, reduction: &Reduction) -> Value {
        let mut values: Vec<_> = reduction.others.iter().map(|&slot| self.variables[slot].clone()).collect();
        for lesson in self.lessons(parallel.site).to_vec() {
            if let Lesson::Captures(places) = lesson {
                values.extend(places.into_iter().map(|place| self.captured(place)));
            }
        }
        self.holdings(values)
    }

    /// The iterations of one work-item.
    fn trips(
        &mut self,
        reducing: &Reducing,
        outside: &Outside,
        [first, size, trips]: [Part; 3],
        [chunk, lane]: [Part; 2],
    ) -> Flow<()> {
        let bounds = [self.ir.int(0), trips, self.ir.int(1)];
        self.repeat(&reducing.repetition, Some(&bounds), &|this, _, trip| {
            let ir = &this.ir;
            let place = ir.advance(lane, ir.advance(trip[0], chunk, trips), ir.int(reducing.lanes));
            let (position, exists) =
                (ir.binary(Binary::Add, first, place), ir.compare(Compare::Lt, place, size));
            this.branch(exists, |this| this.iteration(reducing.parallel, outside, position, None), |_| Ok(()))
        })
    }

    fn neutral(&self, reduction: &Reduction) -> Option<Value> {
        Some(Value::real(Scalar::F64, self.ir.constant(Constant::float(Scalar::F64, reduction.combiner.1?))))
    }

    /// As `library/parallel.py` takes it.
    fn array_reduction(&self, reduction: &Reduction) -> Value {
        let fixed = Value::group(Group::Tuple, reduction.fixed.iter().flatten().cloned());
        let (array, is_scattered) =
            (self.variables[reduction.slot].clone(), self.ir.bool(reduction.is_scattered));
        let neutral = self.neutral(reduction).unwrap_or(Value::NONE);
        Value::group(Group::Tuple, [array, fixed, Value::bool(is_scattered), neutral])
    }

    /// Stores the work-item's partial result. Gives the array of them all, as it is outside.
    fn leave_partial(
        &mut self,
        parallel: &ParallelLoop,
        reduction: &Reduction,
        outside: &Outside,
        sizes: [Part; 2],
        place: [Part; 2],
    ) -> Flow {
        let value = self.variables[reduction.slot].clone();
        let Some(number) = value.ty.number() else {
            return Err(
                self.make_serial(parallel.site, format!("`{}` does not stay a number", reduction.name))
            );
        };
        let partials = Value::from(self.before_launch(outside, |this| {
            let private = Op::Private { item_bytes: number.bytes(), count: (CHUNKS * LANES) as u32 };
            this.contiguous(number.into(), this.ir.compute(private, &[], Scalar::Ptr), this.ir.int(0), &sizes)
        }));
        let mut element = Array::of(&self.import(outside, &partials))?;
        for (axis, index) in std::mem::take(&mut element.axes).into_iter().zip(place) {
            element.offset = self.ir.advance(element.offset, index, axis.stride);
        }
        self.store(&element, &value)?;
        Ok(partials)
    }
}
