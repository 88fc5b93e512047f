//! Casts of vectors, with arithmetic in place of the conversions that a machine lacks.

use treadle_ir::{Binary, Compare, Constant, Scalar, Unary, Value};
use treadle_opt::Builder;

use super::Widener;

impl Widener<'_> {
    pub(super) fn convert(&self, builder: &mut Builder, value: Value, to: Scalar) -> Value {
        let from = self.source.scalar(value);
        if from.is_int() && to.is_int() {
            return self.vector_as(builder, value, to);
        }
        let vector = self.vector(builder, value);
        match (from, to) {
            _ if self.context.machine.has_wide_conversions => builder.cast(vector, to),
            (Scalar::I64 | Scalar::U64, Scalar::F64) => int64_to_float64(builder, vector),
            (Scalar::F32 | Scalar::F64, Scalar::I64 | Scalar::U64 | Scalar::U32) => {
                // Most numbers fit 32 bits, for which there is an instruction.
                let magnitude = builder.unary(Unary::Abs, vector);
                let is_large = builder.compare_with(Compare::Ge, magnitude, 1 << 31);
                let is_large = builder.binary(Binary::And, self.mask, is_large);
                let has_large = self.any(builder, is_large);
                let large = |builder: &mut Builder| {
                    builder.mark_cold();
                    let double = builder.cast(vector, Scalar::F64);
                    let integer = float64_to_int64(builder, double);
                    builder.cast(integer, to).alone()
                };
                builder.choose(has_large, &[self.wide(to)], large, |builder| {
                    let integer = builder.cast(vector, Scalar::I32);
                    builder.cast(integer, to).alone()
                })[0]
            }
            _ => builder.cast(vector, to),
        }
    }
}

fn bits_of(power_of_two: i32) -> i128 {
    2f64.powi(power_of_two).to_bits().into()
}

/// Each half becomes the mantissa of a large float. Only the last addition rounds.
fn int64_to_float64(builder: &mut Builder, x: Value) -> Value {
    // Flipping the sign bit adds 2^63, which is taken away with the large floats.
    let sign = i128::from(builder.ty(x).scalar.is_signed());
    let x = builder.cast(x, Scalar::U64);
    let low = builder.binary_with(Binary::And, x, 0xffff_ffff);
    let low = builder.binary_with(Binary::Or, low, bits_of(52));
    let high = builder.binary_with(Binary::Shr, x, 32);
    let high = builder.binary_with(Binary::Xor, high, bits_of(84) | sign << 31);
    let (low, high) = (builder.bitcast(low, Scalar::F64), builder.bitcast(high, Scalar::F64));
    let high = builder.binary_with(Binary::Sub, high, (1 << 84) + (sign << 63) + (1 << 52));
    builder.binary(Binary::Add, high, low)
}

/// Splits the number into 32-bit halves, and reads each from the mantissa of its sum with 1.5 * 2^52.
fn float64_to_int64(builder: &mut Builder, x: Value) -> Value {
    let whole = builder.unary(Unary::Trunc, x);
    let high = builder.binary_with(Binary::Div, whole, 1 << 32);
    let high = builder.unary(Unary::Floor, high);
    let above = builder.binary_with(Binary::Mul, high, 1 << 32);
    let low = builder.binary(Binary::Sub, whole, above);
    let magic = 3 << 51;
    let [low, high] = [low, high].map(|half| {
        let shifted = builder.binary_with(Binary::Add, half, magic);
        builder.bitcast(shifted, Scalar::I64)
    });
    let high = builder.binary_with(Binary::Shl, high, 32);
    let sum = builder.binary(Binary::Add, high, low);
    builder.binary_with(Binary::Sub, sum, Constant::int(Scalar::F64, magic).bits().into())
}
