//! Makes one test, for the whole gang, of the checks in a straight stretch of code. If it passes, the stretch runs
//! with none: indices do not wrap, so neighbouring elements are known to be so, and whole floats fit 32 bits. If not,
//! the stretch runs as it was written.

use cranelift_entity::{EntitySet, SecondaryMap};
use treadle_ir::{Ambient, Binary, Compare, Function, Inst, Op, Scalar, Unary, Value, Values};
use treadle_opt::ranges::ValueRanges;
use treadle_opt::usual::{is_check, usual_case};
use treadle_opt::{Builder, Copier, Stretch, displaced, keep, replace};

use crate::Context;
use crate::shapes::{Shape, Shapes};

/// More would keep too many indices in registers.
const MOST_CHECKS: usize = 16;
/// A longer stretch hides the cost of its checks, and would take long to compile twice.
const LONGEST: usize = 300;
/// An index of 32 bits that wraps when it is displaced is beyond an extent of up to this.
const NARROW_EXTENT: i128 = 1 << 30;

/// Instructions in a row, from a check on.
#[derive(Clone)]
struct Batch<'a> {
    insts: &'a [Inst],
    /// The checks, and what can run before them.
    ahead: Vec<Inst>,
}

/// `None` if no stretch has several checks.
pub(super) fn test_ahead(function: &Function, lane_id: Ambient, context: Context<'_>) -> Option<Function> {
    function.contains(function.body, &|op| matches!(op, Op::Index { .. } | Op::Check(_))).then_some(())?;
    let shapes = context.shapes(function, lane_id);
    let (mut batches, mut members) = (SecondaryMap::<Inst, Option<Batch>>::new(), EntitySet::new());
    function.walk_regions(function.body, &mut |region| {
        let mut rest = if function[region].is_cold { &[] } else { &function[region].insts[..] };
        while let Some(start) = rest.iter().position(|&inst| is_varying_check(function, &shapes, inst)) {
            let batch = Batch::gather(function, &shapes, &rest[start..]);
            rest = &rest[start + batch.as_ref().map_or(1, |batch| batch.insts.len())..];
            if let Some(batch @ Batch { insts, .. }) = batch {
                members.extend(insts.iter().copied());
                batches[insts[0]] = Some(batch);
            }
        }
    });
    (!members.is_empty()).then_some(())?;
    let (uses, ranges) = (function.use_counts(), ValueRanges::new(function, context.inputs));
    Some(replace(function, |copier, builder, inst| {
        batches[inst].iter().for_each(|batch| batch.emit(copier, builder, &uses, &ranges));
        members.contains(inst).then(Values::new)
    }))
}

fn is_conversion(function: &Function, inst: Inst) -> bool {
    let data = &function[inst];
    data.op == Op::Cast
        && function.scalar(data.args[0]).is_float()
        && function.scalar(data.results[0]) == Scalar::I64
}

fn is_varying_check(function: &Function, shapes: &Shapes, inst: Inst) -> bool {
    let is_index = matches!(function[inst].op, Op::Index { .. });
    (is_index || is_check(function, inst) || is_conversion(function, inst))
        && shapes.is_varying(function[inst].args[0])
}

/// Whether a later access may have lost its own check because of this one.
fn may_bound_index(function: &Function, check: Inst) -> bool {
    let mut tested = function[check].args[0];
    while let Some((Op::Unary(Unary::Not) | Op::Compare(_), &[operand, ..])) = function.producer(tested) {
        tested = operand;
    }
    !function.scalar(tested).is_float() && !matches!(function[check].op, Op::Index { .. })
}

impl<'a> Batch<'a> {
    fn gather(function: &Function, shapes: &Shapes, insts: &'a [Inst]) -> Option<Self> {
        let (mut ahead, mut checks, mut end, mut may_read_ahead) = (Vec::new(), 0, 0, true);
        // The values that wait for memory, and those that follow from a check.
        let (mut late, mut checked) = (EntitySet::<Value>::new(), EntitySet::<Value>::new());
        for (position, &inst) in insts.iter().enumerate().take(LONGEST) {
            let (data, inputs) =
                (&function[inst], Vec::from_iter(Stretch::new(function, &[inst], None).inputs()));
            let [is_late, is_checked] =
                [&late, &checked].map(|set| inputs.iter().any(|&it| set.contains(it)));
            // A join would lose the shape.
            let is_affine = data.results.iter().any(|&it| matches!(shapes.of(it), Shape::Affine { .. }));
            let is_tested = matches!(data.op, Op::Index { .. }) || is_conversion(function, inst);
            let is_taken = is_varying_check(function, shapes, inst) && !is_late && checks < MOST_CHECKS;
            let is_harmless = match data.op {
                Op::Load => may_read_ahead && !is_checked && !shapes.is_varying(data.args[1]),
                op => op.is_pure() && !is_tested,
            };
            may_read_ahead &= !(data.op.writes() || (is_taken && may_bound_index(function, inst)));
            if is_taken || (is_harmless && !is_late) {
                ahead.push(inst);
            } else if (data.op.is_pure() || data.op.is_access()) && !is_affine {
                late.extend(data.results.iter().copied());
            } else {
                break;
            }
            checks += usize::from(is_taken);
            checked.extend(data.results.iter().copied().filter(|_| is_taken || is_checked));
            if is_taken || (is_checked && data.op.is_access()) {
                end = position + 1;
            }
        }
        ahead.retain(|inst| insts[..end].contains(inst));
        (checks > 1).then(|| Self { insts: &insts[..end], ahead })
    }

    fn emit(
        &self,
        copier: &mut Copier<'_>,
        builder: &mut Builder,
        uses: &SecondaryMap<Value, u32>,
        ranges: &ValueRanges,
    ) {
        let (source, mut test) = (copier.source, Test::default());
        // These are the same whether or not the test passes.
        let (mut settled, mut assumed) = (EntitySet::new(), EntitySet::<Value>::new());
        for &inst in &self.ahead {
            let is_check = test.add(copier, builder, inst, ranges);
            match is_check || source[inst].args.iter().any(|&arg| assumed.contains(arg)) {
                true => assumed.extend(source[inst].results.iter().copied()),
                false => drop(settled.insert(inst)),
            }
        }
        let stretch = Stretch::new(source, self.insts, None);
        let unsettled = Vec::from_iter(self.insts.iter().copied().filter(|&inst| !settled.contains(inst)));
        let results = unsettled.iter().flat_map(|&inst| &source[inst].results);
        let joined: Values = results.copied().filter(|&it| stretch.is_outlived_by(it, uses)).collect();
        let (passes, first_inner) = (test.finish(builder), builder.function.value_count());
        let behind = Vec::from_iter(unsettled.iter().copied().filter(|inst| !self.ahead.contains(inst)));
        if builder.function.as_int(passes) == Some(1) {
            return copier.copy_all(builder, &mut keep, &behind);
        }
        let arms = [(behind, true), (unsettled, false)].map(|(insts, truth)| {
            builder.arm(passes, truth, |builder, arm| {
                builder.function[arm].is_cold |= !truth;
                copier.copy_all(builder, &mut keep, &insts);
                if !builder.has_ended() {
                    let values: Values = joined.iter().map(|&it| copier.value(builder, it)).collect();
                    builder.leave(arm, &values);
                }
            })
        });
        let copies = builder.branch(passes, arms, &source.types(&joined), first_inner);
        copier.bind(builder, &joined, &copies);
    }
}

/// What must hold for the usual case of some checks.
#[derive(Default)]
struct Test {
    conditions: Vec<Value>,
    windows: Vec<Window>,
    /// Those of the floats that are converted, each with whether it is known to fit.
    magnitudes: Vec<(Value, bool)>,
}

/// The indices from `root + low` to `root + high`.
struct Window {
    root: Value,
    extent: Value,
    low: i64,
    high: i64,
    is_narrow: bool,
}

impl Test {
    /// Copies the usual case of an instruction, and says whether it has another.
    fn add(
        &mut self,
        copier: &mut Copier<'_>,
        builder: &mut Builder,
        inst: Inst,
        ranges: &ValueRanges,
    ) -> bool {
        let (source, mut results) = (copier.source, Values::new());
        if is_conversion(source, inst) {
            let float = copier.value(builder, source[inst].args[0]);
            let fits = ranges.value(source[inst].results[0]).is_some_and(|range| range.fits(Scalar::I32));
            self.magnitudes.push((builder.unary(Unary::Abs, float), fits));
            results.push(builder.cast(float, Scalar::I32));
        } else if let Op::Index { .. } = source[inst].op {
            let args = copier.args(builder, inst);
            let (root, at) = displaced(&builder.function, args[0]);
            let is_widened = matches!(builder.function.producer(root), Some((Op::Cast, &[x])) if builder.ty(x).scalar == Scalar::I32);
            let is_narrow = (is_widened || ranges.operand(inst, 0).is_some_and(|it| it.fits(Scalar::I32)))
                && ranges.operand(inst, 1).is_some_and(|extent| extent.high <= NARROW_EXTENT);
            match self.windows.iter_mut().find(|it| (it.root, it.extent) == (root, args[1])) {
                Some(window) => (window.low, window.high) = (window.low.min(at), window.high.max(at)),
                None => self.windows.push(Window { root, extent: args[1], low: at, high: at, is_narrow }),
            }
            results.push(args[0]);
        } else if is_check(source, inst) {
            self.conditions.push(usual_case(copier, builder, inst, &mut results));
        } else {
            copier.copy_all(builder, &mut keep, &[inst]);
            return false;
        }
        copier.bind(builder, &source[inst].results, &results);
        true
    }

    fn finish(mut self, builder: &mut Builder) -> Value {
        let limit = f64::from(i32::MAX) + 1.0;
        let is_implied = |&condition: &Value| {
            matches!(builder.function.producer(condition), Some((Op::Compare(Compare::Lt), &[x, bound]))
                if self.magnitudes.iter().any(|it| it.0 == x)
                    && builder.function.as_constant(bound).and_then(|it| it.as_float()) >= Some(limit))
        };
        self.conditions.retain(|condition| !is_implied(condition));
        for &(magnitude, _) in self.magnitudes.iter().filter(|(_, fits)| !fits) {
            self.conditions.push(builder.compare_with(Compare::Lt, magnitude, limit as i128));
        }
        for Window { root, extent, low, high, is_narrow } in self.windows {
            let scalar = if is_narrow { Scalar::I32 } else { Scalar::I64 };
            let room = builder.binary_with(Binary::Sub, extent, (high - low).into());
            let room = builder.binary_with(Binary::Max, room, 0);
            let [root, room] = [root, room].map(|value| builder.cast(value, scalar));
            let first = builder.binary_with(Binary::Add, root, low.into());
            self.conditions.push(builder.is_within(first, room));
        }
        let always = builder.number(Scalar::Bool, 1);
        let all = self.conditions.into_iter().fold(always, |x, y| builder.binary(Binary::And, x, y));
        builder.compute(Op::All, &[all], Scalar::Bool.into())
    }
}
