//! Atomics. Memory that only this thread can reach needs no locked instruction, and lanes that update one
//! place are combined first.

use treadle_ir::{Atomic, Binary, Inst, Op, Scalar, Unary, Value, Values};
use treadle_opt::Builder;

use super::Widener;
use super::lanes::extract;
use super::memory::Access;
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
                let new = builder.updated(op, old, &operands);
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
                (self.offsets(builder, buffer, offset), self.operands(builder, data.args[2], op));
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
            return builder.update_unshared(op, args, scalar);
        }
        // A locked access that is not aligned may raise a signal.
        let is_aligned = builder.is_aligned(args[0], args[1], scalar.bytes());
        self.fail_unless(builder, is_aligned, Some(lane), self.context.kernel.messages.misaligned, |_, _| {
            Values::new()
        });
        builder.emit(Op::Atomic(op), args, &[scalar.into()])[0]
    }

    /// One update for the whole gang. If the old values are used, the operation is an integer sum.
    fn combined(&self, builder: &mut Builder, inst: Inst, op: Atomic, is_own: bool) -> Value {
        let data = &self.source[inst];
        let scalar = self.source.scalar(data.results[0]);
        if op == Atomic::Add && scalar.is_int() && self.shapes.is_uniform(data.args[2]) {
            return self.counted(builder, inst, is_own);
        }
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
            total = builder.updated(op, low, &[high]);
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

    /// The same where every lane adds one amount, so that the mask's bits tell the total and each lane's part.
    fn counted(&self, builder: &mut Builder, inst: Inst, is_own: bool) -> Value {
        let data = &self.source[inst];
        let scalar = self.source.scalar(data.results[0]);
        let [buffer, offset, amount] = [0, 1, 2].map(|position| self.base(builder, data.args[position]));
        let bits = builder.compute(Op::MaskBits, &[self.mask], Scalar::U64.into());
        let times = |builder: &mut Builder, bits, amount| {
            let count = builder.unary(Unary::CountOnes, bits);
            let count = builder.cast(count, scalar);
            builder.binary(Binary::Mul, count, amount)
        };
        let (total, first) = (times(builder, bits, amount), self.first_lane(builder, self.mask));
        let old = self.update(builder, Atomic::Add, &[buffer, offset, total], scalar, is_own, first);
        let bits = builder.cast(bits, Scalar::int(self.gang.width.max(32), false));
        let [bits, old, amount] = [bits, old, amount].map(|value| self.splat(builder, value));
        let (lane, ones) =
            (builder.compute(Op::Lane, &[], builder.ty(bits)), builder.number(builder.ty(bits), -1));
        let from_own = builder.binary(Binary::Shl, ones, lane);
        let below = builder.not(from_own);
        let earlier = builder.binary(Binary::And, bits, below);
        let part = times(builder, earlier, amount);
        builder.binary(Binary::Add, old, part)
    }
}
