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
    let divide = |builder: &mut Builder| divide(builder, op, x, y);
    match builder.ty(x).is_vector() && builder.ty(x).scalar.bits() == 64 {
        // The vectoriser has tried that already.
        true => Some(divide(builder).alone()),
        false => Some(wrap_or_divide(builder, op, [x, y], None, divide).alone()),
    }
}

/// The remainder of a sum, such as `(i + 1) % n`, is seldom more than one period from it, and then needs no
/// division. `mask` has the lanes that matter.
pub fn wrap_or_divide(
    builder: &mut Builder,
    op: Binary,
    [x, y]: [Value; 2],
    mask: Option<Value>,
    divide: impl FnOnce(&mut Builder) -> Value,
) -> Value {
    let ty = builder.ty(x);
    let uncast = match builder.function.producer(x) {
        Some((Op::Cast, &[inner])) => inner,
        _ => x,
    };
    let is_product =
        |&term: &Value| matches!(builder.function.producer(term), Some((Op::Binary(Binary::Mul), _)));
    let is_sum = matches!(builder.function.producer(uncast), Some((Op::Binary(Binary::Add | Binary::Sub), terms)) if !terms.iter().any(is_product));
    // A division by a constant is two multiplications, where the machine has them.
    let is_cheap = builder.function.as_constant(y).is_some() && !(ty.is_vector() && ty.scalar.bits() == 64);
    if op != Binary::Mod || !is_sum || is_cheap {
        return divide(builder);
    }
    let (is_below, is_above) = (builder.compare_with(Compare::Lt, x, 0), builder.compare(Compare::Ge, x, y));
    let (raised, lowered) = (builder.binary(Binary::Add, x, y), builder.binary(Binary::Sub, x, y));
    let wrapped = builder.select(is_above, lowered, x);
    let wrapped = if ty.scalar.is_signed() { builder.select(is_below, raised, wrapped) } else { wrapped };
    // With a positive divisor neither sum overflows. With any other, no number passes these tests.
    let (is_low, is_high) =
        (builder.compare_with(Compare::Lt, wrapped, 0), builder.compare(Compare::Ge, wrapped, y));
    let mut is_far = builder.binary(Binary::Or, is_low, is_high);
    if ty.is_vector() {
        let lanes = mask.map_or(is_far, |mask| builder.binary(Binary::And, mask, is_far));
        is_far = builder.compute(Op::Any, &[lanes], Scalar::Bool.into());
    }
    builder.choose(is_far, &[ty], |builder| divide(builder).alone(), |_| wrapped.alone())[0]
}

fn divide(builder: &mut Builder, op: Binary, x: Value, y: Value) -> Value {
    let ty = builder.ty(x);
    let divide = |builder: &mut Builder, scalar| {
        let (x, y) = (builder.cast(x, scalar), builder.cast(y, scalar));
        let mut result = floor_divide(builder, x, y);
        if op == Binary::Mod {
            let multiple = builder.binary(Binary::Mul, result, y);
            result = builder.binary(Binary::Sub, x, multiple);
        }
        builder.cast(result, ty.scalar).alone()
    };
    if ty.is_vector() || ty.scalar.is_unsigned() || builder.function.as_constant(y).is_some() {
        return divide(builder, ty.scalar)[0];
    }
    // A branch keeps the handling of signs off the chain of a loop such as Euclid's.
    let signs = builder.binary(Binary::Or, x, y);
    let are_natural = builder.compare_with(Compare::Ge, signs, 0);
    let unsigned = ty.scalar.unsigned();
    builder.choose(
        are_natural,
        &[ty],
        |builder| divide(builder, unsigned),
        |builder| divide(builder, ty.scalar),
    )[0]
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
