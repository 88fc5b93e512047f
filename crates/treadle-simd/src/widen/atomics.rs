//! Atomics. Memory that only this thread can reach needs no locked instruction, and lanes that update one
//! place are combined first.

use treadle_ir::{Atomic, Binary, Compare, Inst, Op, Scalar, Value, Values};
use treadle_opt::Builder;

use super::Widener;
use super::lanes::extract;
use super::memory::{Access, is_aligned};
use crate::shapes::Shape;

impl Widener<'_> {
    pub(super) fn atomic(&mut self, builder: &mut Builder, inst: Inst, op: Atomic) -> Value {
        let data = &self.source[inst];
        let (buffer, offset, old) = (data.args[0], data.args[1], data.results[0]);
        let scalar = self.source.scalar(old);
        let is_own = self.is_scratch(buffer)
            || self.source.as_word(buffer).is_some_and(|word| self.context.unshared_words.contains(&word));
        let is_used = self.uses[old] > 0;
        let shape = if self.shapes.is_uniform(buffer) { self.shapes.of(offset) } else { Shape::Varying };
        let is_contiguous = shape == Shape::Affine { stride: Some(scalar.bytes().into()), exact: true };
        if self.gang.width > 1 {
            if shape == Shape::Uniform
                && op.is_associative()
                && (!is_used || (op == Atomic::Add && scalar.is_int()))
            {
                return self.combined(builder, inst, op, is_own);
            }
            if shape == Shape::Uniform && op == Atomic::Load {
                let lane = self.first_lane(builder, self.mask);
                let args = self.in_lane(builder, &data.args, lane);
                let old = self.update(builder, op, &args, scalar, is_own, lane);
                return self.splat(builder, old);
            }
            if is_own && is_contiguous {
                let (access, offset) =
                    (Access { buffer, offset, scalar, stored: None }, self.affine(builder, offset));
                let old = self.contiguous(builder, access, offset)[0];
                let operands: Values = data.args[2..].iter().map(|&arg| self.vector(builder, arg)).collect();
                let new = updated(builder, op, old, &operands);
                self.contiguous(builder, Access { stored: Some(new), ..access }, offset);
                return old;
            }
            self.remark(
                builder,
                if is_own {
                    "serialised: an atomic, on this thread's own memory"
                } else {
                    "serialised: an atomic"
                },
            );
        }
        if self.gang.width > 1 && is_own && !is_used && op.is_associative() {
            // With no branch to mispredict: idle lanes make a neutral update where an active one makes its own.
            let ((shared, offsets), operands) =
                (self.offsets(builder, offset), self.operands(builder, data.args[2], op));
            let (buffer, offsets) = (self.base(builder, buffer), self.filled(builder, offsets));
            for lane in 0..self.gang.width {
                let lane = builder.int(lane.into());
                let (offset, operand) = (extract(builder, offsets, lane), extract(builder, operands, lane));
                let offset = builder.cast(offset, Scalar::I64);
                let args = [buffer, builder.binary(Binary::Add, offset, shared), operand];
                self.update(builder, op, &args, scalar, is_own, lane);
            }
            return operands;
        }
        let types = &[scalar.into()][..usize::from(is_used)];
        let results = self.each_lane(builder, types, |widener, builder, lane| {
            let args = widener.in_lane(builder, &data.args, lane);
            Values::from_elem(widener.update(builder, op, &args, scalar, is_own, lane), types.len())
        });
        results.first().copied().unwrap_or_else(|| builder.number(self.wide(scalar), 0))
    }

    /// The vector of an operand, with one that changes nothing in the idle lanes.
    fn operands(&self, builder: &mut Builder, operand: Value, op: Atomic) -> Value {
        let (operands, neutral) = (self.vector(builder, operand), op.neutral(self.source.scalar(operand)));
        let neutral = builder.constant(neutral, self.gang.width);
        builder.select(self.mask, operands, neutral)
    }

    /// One scalar update, which gives the old value.
    fn update(
        &self,
        builder: &mut Builder,
        op: Atomic,
        args: &[Value],
        scalar: Scalar,
        is_own: bool,
        lane: Value,
    ) -> Value {
        if is_own {
            let old = builder.load(args[0], args[1], scalar);
            let new = updated(builder, op, old, &args[2..]);
            builder.store(args[0], args[1], new);
            return old;
        }
        // A locked access that is not aligned may raise a signal.
        let is_aligned = is_aligned(builder, args[0], args[1], scalar.bytes());
        self.fail_unless(builder, is_aligned, Some(lane), self.context.kernel.messages.misaligned, |_, _| {
            Values::new()
        });
        builder.emit(Op::Atomic(op), args, &[scalar.into()])[0]
    }

    /// One update for the whole gang. If the old values are used, the operation is an integer sum.
    fn combined(&self, builder: &mut Builder, inst: Inst, op: Atomic, is_own: bool) -> Value {
        let data = &self.source[inst];
        let scalar = self.source.scalar(data.results[0]);
        let operands = self.operands(builder, data.args[2], op);
        let mut total = operands;
        for lanes in std::iter::successors(Some(self.gang.width / 2), |lanes| Some(lanes / 2))
            .take_while(|&lanes| lanes > 0)
        {
            let [low, high] = [0, lanes].map(|first| match lanes {
                1 => {
                    let lane = builder.int(first.into());
                    extract(builder, total, lane)
                }
                _ => builder.compute(Op::Pick { first, step: 1 }, &[total], scalar.lanes(lanes)),
            });
            total = updated(builder, op, low, &[high]);
        }
        let args = [self.base(builder, data.args[0]), self.base(builder, data.args[1]), total];
        let first = self.first_lane(builder, self.mask);
        let mut old = self.update(builder, op, &args, scalar, is_own, first);
        let next_old = |lane: u32| {
            let lane = builder.int(lane.into());
            let operand = extract(builder, operands, lane);
            let new = builder.binary(Binary::Add, old, operand);
            std::mem::replace(&mut old, new)
        };
        let olds: Values = (0..self.gang.width).map(next_old).collect();
        builder.compute(Op::Pack, &olds, self.wide(scalar))
    }
}

/// What an atomic operation stores.
pub fn updated(builder: &mut Builder, op: Atomic, old: Value, operands: &[Value]) -> Value {
    let Some(&x) = operands.last() else { return old };
    let scalar = builder.ty(old).scalar;
    let (is_replaced, otherwise) = match op {
        Atomic::Load | Atomic::Exchange => return x,
        Atomic::Add => return builder.binary(Binary::Add, old, x),
        Atomic::And => return builder.binary(Binary::And, old, x),
        Atomic::Or => return builder.binary(Binary::Or, old, x),
        Atomic::Xor => return builder.binary(Binary::Xor, old, x),
        Atomic::Increment => {
            let wraps = builder.compare(Compare::Ge, old, x);
            let (zero, next) = (builder.number(builder.ty(old), 0), builder.binary_with(Binary::Add, old, 1));
            return builder.select(wraps, zero, next);
        }
        Atomic::Decrement => {
            let before = builder.binary_with(Binary::Sub, old, 1);
            (builder.compare(Compare::Ge, before, x), before)
        }
        Atomic::CompareExchange => {
            let [found, expected] =
                [old, operands[0]].map(|value| builder.bitcast(value, Scalar::int(scalar.bits(), false)));
            (builder.compare(Compare::Eq, found, expected), old)
        }
        Atomic::Min | Atomic::Max => {
            let is_better =
                builder.compare(if op == Atomic::Min { Compare::Lt } else { Compare::Gt }, x, old);
            let is_nan = builder.compare(Compare::Ne, old, old);
            (builder.binary(Binary::Or, is_better, is_nan), old)
        }
    };
    builder.select(is_replaced, x, otherwise)
}
