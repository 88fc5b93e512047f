//! Conversions to and from float16, which the IR holds as its bits. They have no branch.

use treadle_ir::{Binary, Compare, Constant, Op, Scalar, Unary};

use crate::builder::Builder;
use crate::value::Part;

const FRACTION_BITS: i128 = 10;
const BIAS: i128 = 15;
const SIGN: i128 = 0x8000;
const LEAST_NORMAL: i128 = 0x0400;
const INFINITY: i128 = 0x7c00;
const NAN: i128 = 0x7e00;
/// The subnormal numbers are the multiples of the inverse of this.
const SUBNORMAL_SCALE: f64 = (1 << 24) as f64;

/// The number of fraction bits and the exponent's bias of a wider type.
fn format(float: Scalar) -> (i128, i128) {
    if float == Scalar::F32 { (23, 127) } else { (52, 1023) }
}

impl Builder {
    /// `op` on `x` and a number that its type can hold.
    fn with(&self, op: Binary, x: Part, y: i128) -> Part {
        self.binary(op, x, self.number(self.scalar(x), y))
    }

    fn scaled(&self, x: Part, factor: f64) -> Part {
        self.binary(Binary::Mul, x, self.constant(Constant::float(self.scalar(x), factor)))
    }

    /// The float32 with the same value.
    pub(crate) fn widen_half(&self, half: Part) -> Part {
        let (fraction_bits, bias) = format(Scalar::F32);
        let half = self.cast(half, Scalar::I32);
        let size = self.with(Binary::And, half, SIGN - 1);
        // The greatest exponent moves twice as far, to become the greatest again.
        let rebias = |times| self.number(Scalar::I32, (times * (bias - BIAS)) << fraction_bits);
        let rebias = self.select(self.compare_with(Compare::Ge, size, INFINITY), rebias(2), rebias(1));
        let normal =
            self.binary(Binary::Add, self.with(Binary::Shl, size, fraction_bits - FRACTION_BITS), rebias);
        let subnormal = self.scaled(self.cast(size, Scalar::F32), SUBNORMAL_SCALE.recip());
        let subnormal = self.compute(Op::Bitcast, &[subnormal], Scalar::I32);
        let bits = self.select(self.compare_with(Compare::Lt, size, LEAST_NORMAL), subnormal, normal);
        let sign = self.with(Binary::Shl, self.with(Binary::And, half, SIGN), 16);
        self.compute(Op::Bitcast, &[self.binary(Binary::Or, bits, sign)], Scalar::F32)
    }

    /// The float16 nearest to a real number, with ties to even.
    pub(crate) fn round_to_half(&self, x: Part) -> Part {
        // An integer that a float32 cannot hold is far too large anyway.
        let x = if self.scalar(x).is_float() { x } else { self.cast(x, Scalar::F32) };
        let (width, (fraction_bits, bias)) = (self.scalar(x).bits(), format(self.scalar(x)));
        let (integer, dropped) = (Scalar::int(width, true), fraction_bits - FRACTION_BITS);
        let magnitude = self.unary(Unary::Abs, x);
        let size = self.compute(Op::Bitcast, &[magnitude], integer);
        let size = self.with(Binary::Sub, size, (bias - BIAS) << fraction_bits);

        let is_odd = self.with(Binary::And, self.with(Binary::Shr, size, dropped), 1);
        let nudge = self.with(Binary::Add, is_odd, (1 << (dropped - 1)) - 1);
        let normal = self.with(Binary::Shr, self.binary(Binary::Add, size, nudge), dropped);
        let subnormal = self.unary(Unary::RoundEven, self.scaled(magnitude, SUBNORMAL_SCALE));
        let is_subnormal = self.compare_with(Compare::Lt, size, LEAST_NORMAL << dropped);
        let normal = self.cast(self.with(Binary::Min, normal, INFINITY), Scalar::I32);
        let half = self.select(is_subnormal, self.cast(subnormal, Scalar::I32), normal);
        let half = self.select(self.compare(Compare::Ne, x, x), self.number(Scalar::I32, NAN), half);

        let top = self.with(Binary::Shr, self.compute(Op::Bitcast, &[x], integer), i128::from(width) - 16);
        let sign = self.with(Binary::And, self.cast(top, Scalar::I32), SIGN);
        self.cast(self.binary(Binary::Or, half, sign), Scalar::U16)
    }
}
