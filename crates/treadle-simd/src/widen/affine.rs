//! Arithmetic on affine values, in scalar code.

use treadle_ir::{Binary, Compare, Inst, Op, Scalar, Value};
use treadle_opt::Builder;

use super::Widener;
use super::lanes::{Affine, Form};
use crate::shapes::{STRIDE_LIMIT, as_division};

impl Widener<'_> {
    /// The form of a value that is uniform or affine.
    pub(super) fn affine(&self, builder: &mut Builder, value: Value) -> Affine {
        match self.form(builder, value) {
            Form::Affine(affine) => affine,
            Form::Uniform(base) | Form::Vector(base) => Affine {
                base,
                stride: builder.number(builder.ty(base), 0),
                holds: builder.number(Scalar::Bool, 1),
            },
        }
    }

    pub(super) fn affine_arithmetic(&self, builder: &mut Builder, inst: Inst) -> Affine {
        let data = &self.source[inst];
        let ty = self.source.ty(data.results[0]);
        let x = self.affine(builder, data.args[0]);
        let Op::Binary(op) = data.op else {
            let [base, stride] = [x.base, x.stride].map(|part| builder.compute(data.op, &[part], ty));
            return Affine { base, stride, ..x };
        };
        let y = self.affine(builder, data.args[1]);
        let stride = match op {
            Binary::Add | Binary::Sub => builder.binary(op, x.stride, y.stride),
            Binary::Shl => builder.binary(op, x.stride, y.base),
            // One of the two strides is zero.
            Binary::Mul => {
                let (left, right) =
                    (builder.binary(op, x.stride, y.base), builder.binary(op, x.base, y.stride));
                builder.binary(Binary::Add, left, right)
            }
            Binary::Min | Binary::Max => return self.clamp(builder, op, x, y.base),
            _ => return self.divide(builder, op, x, y.base, self.source.as_int(data.args[1])),
        };
        Affine {
            base: builder.binary(op, x.base, y.base),
            stride,
            holds: builder.binary(Binary::And, x.holds, y.holds),
        }
    }

    /// Whether `x` holds, and `test` passes in every active lane. The numbers that pass `test` must be
    /// one interval that is far from covering all 64-bit numbers.
    pub(super) fn holds_throughout(
        &self,
        builder: &mut Builder,
        x: Affine,
        test: impl Fn(&mut Builder, Value) -> Value,
    ) -> Value {
        let shifted = builder.binary_with(Binary::Add, x.stride, STRIDE_LIMIT.into());
        let limit = builder.number(builder.ty(shifted), (2 * STRIDE_LIMIT).into());
        let is_modest = builder.is_within(shifted, limit);
        let mut holds = builder.binary(Binary::And, x.holds, is_modest);
        for lane in self.end_lanes(builder) {
            let value = x.at(builder, lane);
            let passes = test(builder, value);
            holds = builder.binary(Binary::And, holds, passes);
        }
        holds
    }

    /// `min(x, limit)` or `max(x, limit)`, in the piece where that is `x`.
    fn clamp(&self, builder: &mut Builder, op: Binary, x: Affine, limit: Value) -> Affine {
        let holds = self.holds_throughout(builder, x, |builder, value| {
            let is_kept =
                builder.compare(if op == Binary::Min { Compare::Le } else { Compare::Ge }, value, limit);
            let is_natural = self.is_natural(builder, value);
            builder.binary(Binary::And, is_kept, is_natural)
        });
        Affine { holds, ..x }
    }

    /// Whether a 64-bit `value` is in the lower half of its type, signed or not.
    pub(super) fn is_natural(&self, builder: &mut Builder, value: Value) -> Value {
        let signed = builder.cast(value, Scalar::I64);
        builder.compare_with(Compare::Ge, signed, 0)
    }

    /// A quotient or a remainder, in the period of the first active lane.
    fn divide(
        &self,
        builder: &mut Builder,
        op: Binary,
        x: Affine,
        operand: Value,
        constant: Option<i128>,
    ) -> Affine {
        let ty = builder.ty(x.base);
        let (divisor, is_remainder) = as_division(op, constant).unwrap_or_default();
        let divisor = divisor.map_or(operand, |divisor| builder.number(ty, divisor));
        let first = self.first_lane(builder, self.mask);
        let first = x.at(builder, first);
        let quotient = builder.binary(Binary::FloorDiv, first, divisor);
        let start = builder.binary(Binary::Mul, quotient, divisor);
        let holds = self.holds_throughout(builder, x, |builder, value| {
            let remainder = builder.binary(Binary::Sub, value, start);
            let signs = builder.binary(Binary::Or, value, divisor);
            let (is_within, are_natural) =
                (builder.is_within(remainder, divisor), self.is_natural(builder, signs));
            builder.binary(Binary::And, is_within, are_natural)
        });
        if is_remainder {
            Affine { base: builder.binary(Binary::Sub, x.base, start), stride: x.stride, holds }
        } else {
            Affine { base: quotient, stride: builder.number(ty, 0), holds }
        }
    }
}
