//! Division of vectors of 64-bit integers, for which no machine has an instruction.

use treadle_ir::{Binary, Compare, Scalar, Unary, Value};
use treadle_opt::Builder;

use super::Widener;

/// A float64 holds numbers below this exactly, and rounding never carries their quotient to a whole number.
const EXACT: i128 = 1 << 52;

impl Widener<'_> {
    /// `FloorDiv` or `Mod`: in floats if every active lane is small enough, and otherwise lane by lane.
    pub(super) fn wide_division(&self, builder: &mut Builder, op: Binary, x: Value, y: Value) -> Value {
        let ty = builder.ty(x);
        let both = builder.binary(Binary::Or, x, y);
        let high_bits = builder.binary_with(Binary::And, both, -EXACT);
        let is_large = builder.compare_with(Compare::Ne, high_bits, 0);
        let is_large = builder.binary(Binary::And, self.mask, is_large);
        let has_large = self.any(builder, is_large);
        let in_floats = |builder: &mut Builder| {
            // The number is the mantissa of its sum with 2^52.
            let exponent = i128::from((EXACT as f64).to_bits());
            let [x, y] = [x, y].map(|integer| {
                let bits = builder.binary_with(Binary::Or, integer, exponent);
                let sum = builder.bitcast(bits, Scalar::F64);
                builder.binary_with(Binary::Sub, sum, EXACT)
            });
            let quotient = builder.binary(Binary::Div, x, y);
            let mut result = builder.unary(Unary::Floor, quotient);
            if op == Binary::Mod {
                let multiple = builder.binary(Binary::Mul, result, y);
                result = builder.binary(Binary::Sub, x, multiple);
            }
            let sum = builder.binary_with(Binary::Add, result, EXACT);
            let bits = builder.bitcast(sum, ty.scalar);
            builder.binary_with(Binary::Xor, bits, exponent).alone()
        };
        builder.choose(has_large, &[ty], |builder| builder.binary(op, x, y).alone(), in_floats)[0]
    }
}
