//! Lowers Python's integer `//` and `%` to what machines have.

use treadle_ir::{Binary, Compare, Function, Inst, Op, Scalar, Unary, Value, Values};

use crate::{Builder, Copier, replace};

/// Leaves only `Quotient`, and no divisor of zero in any lane.
pub fn lower_division(function: Function) -> Function {
    let divides = function.contains(function.body, &|op| division(op).is_some());
    if divides { replace(&function, lower) } else { function }
}

fn division(op: Op) -> Option<Binary> {
    match op {
        Op::Binary(op @ (Binary::FloorDiv | Binary::Mod)) => Some(op),
        _ => None,
    }
}

fn lower(copier: &mut Copier<'_>, builder: &mut Builder, inst: Inst) -> Option<Values> {
    let op = division(copier.source[inst].op)?;
    let args = copier.args(builder, inst);
    let (x, y) = (args[0], args[1]);
    let ty = builder.ty(x);
    let divide = |builder: &mut Builder, scalar| {
        let (x, y) = (builder.cast(x, scalar), builder.cast(y, scalar));
        let mut result = floor_divide(builder, x, y);
        if op == Binary::Mod {
            let multiple = builder.binary(Binary::Mul, result, y);
            result = builder.binary(Binary::Sub, x, multiple);
        }
        Values::from_elem(builder.cast(result, ty.scalar), 1)
    };
    if ty.is_vector() || ty.scalar.is_unsigned() || builder.function.as_constant(y).is_some() {
        return Some(divide(builder, ty.scalar));
    }
    // A branch keeps the handling of signs off the chain of a loop such as Euclid's.
    let signs = builder.binary(Binary::Or, x, y);
    let are_natural = builder.compare_with(Compare::Ge, signs, 0);
    let unsigned = Scalar::int(ty.scalar.bits(), false);
    Some(builder.choose(
        are_natural,
        &[ty],
        |builder| divide(builder, unsigned),
        |builder| divide(builder, ty.scalar),
    ))
}

fn floor_divide(builder: &mut Builder, x: Value, y: Value) -> Value {
    let ty = builder.ty(x);
    let bits = ty.scalar.bits();
    if ty.is_vector() && bits <= 32 && builder.function.as_constant(y).is_none() {
        // No SIMD unit divides integers, but a float with twice the bits gives the exact floor.
        let (float, int) = if bits == 32 { (Scalar::F64, Scalar::I64) } else { (Scalar::F32, Scalar::I32) };
        let (x, y) = (builder.cast(x, float), builder.cast(y, float));
        let quotient = builder.binary(Binary::Div, x, y);
        let quotient = builder.unary(Unary::Floor, quotient);
        return low_bits(builder, quotient, int, ty.scalar);
    }
    if ty.scalar.is_unsigned() {
        let y = builder.binary_with(Binary::Max, y, 1);
        return builder.binary(Binary::Quotient, x, y);
    }
    // With `s` all ones if the quotient is negative, it is `s ^ ((|x| + s) / |y|)`.
    let unsigned = Scalar::int(bits, false);
    let (dividend, sign) = if builder.function.as_int(y).is_some_and(|y| y > 0) {
        let sign = builder.binary_with(Binary::Shr, x, (bits - 1).into());
        (builder.binary(Binary::Xor, x, sign), sign)
    } else {
        let signs = builder.binary(Binary::Xor, x, y);
        let sign = builder.binary_with(Binary::Shr, signs, (bits - 1).into());
        let is_zero = builder.compare_with(Compare::Eq, x, 0);
        let sign = builder.select(is_zero, x, sign);
        let magnitude = builder.unary(Unary::Abs, x);
        (builder.binary(Binary::Add, magnitude, sign), sign)
    };
    let divisor = builder.unary(Unary::Abs, y);
    let (dividend, divisor) = (builder.cast(dividend, unsigned), builder.cast(divisor, unsigned));
    let quotient = floor_divide(builder, dividend, divisor);
    let quotient = builder.cast(quotient, ty.scalar);
    builder.binary(Binary::Xor, quotient, sign)
}

/// A whole float, far below 2^mantissa, wrapped to `to`: adding 1.5 * 2^mantissa puts it in the low bits.
fn low_bits(builder: &mut Builder, whole: Value, same_size: Scalar, to: Scalar) -> Value {
    let mantissa = if same_size == Scalar::I64 { 52 } else { 23 };
    let shifted = builder.binary_with(Binary::Add, whole, 3 << (mantissa - 1));
    let bits = builder.bitcast(shifted, same_size);
    builder.cast(bits, to)
}
