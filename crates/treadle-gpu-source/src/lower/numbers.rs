//! Leaves only the arithmetic that every dialect has, on operands for which C defines it.

use treadle_ir::{Binary, Compare, Function, Op, Scalar, Unary, Value};
use treadle_opt::{Builder, lower_division, replace};

use crate::Target;
use crate::print::Table;

pub(super) fn lower(function: Function, target: &Target) -> Function {
    let function = lower_division(function);
    replace(&function, |copier, builder, inst| {
        let data = &function[inst];
        let (Op::Cast | Op::Unary(_), &[x], &[result]) = (data.op, &data.args[..], &data.results[..]) else {
            return None;
        };
        let (x, from, to) = (copier.value(builder, x), function.scalar(x), function.scalar(result));
        let result = match data.op {
            // The host converts an argument for a device that cannot.
            Op::Cast if (from, to, target.has_float64) == (Scalar::F64, Scalar::F32, false) => {
                let word = function.as_word(data.args[0])?;
                builder.word(word, to)
            }
            Op::Cast if from.is_float() && to.is_int() => truncate(builder, x, to, target),
            // Conversions of 64-bit integers are slow everywhere. Adding zero drops the sign of a zero.
            Op::Cast if from == Scalar::I64 && to.is_float() => {
                let (Op::Cast, &[float]) = function.producer(data.args[0])? else { return None };
                (function.scalar(float) == to).then_some(())?;
                let float = copier.value(builder, float);
                let whole = builder.unary(Unary::Trunc, float);
                builder.binary_with(Binary::Add, whole, 0)
            }
            Op::Unary(op @ (Unary::CountOnes | Unary::LeadingZeros | Unary::TrailingZeros)) => {
                count_bits(builder, op, x)
            }
            _ => return None,
        };
        Some(result.alone())
    })
}

/// As on the CPU, a float that is only a little out of range wraps.
fn truncate(builder: &mut Builder, x: Value, to: Scalar, target: &Target) -> Value {
    let convert = |builder: &mut Builder, through: Scalar| {
        let mut x = x;
        if Table::of(target.dialect).saturating_cast.is_none() {
            let ((low, high), ty) = (through.limits(), builder.ty(x));
            let is_inside = if through.is_signed() {
                let size = builder.unary(Unary::Abs, x);
                builder.compare_with(Compare::Lt, size, high + 1)
            } else {
                let ends = [(Compare::Ge, low), (Compare::Lt, high + 1)];
                let [above, below] = ends.map(|(op, end)| builder.compare_with(op, x, end));
                builder.binary(Binary::And, above, below)
            };
            let low = builder.number(ty, low);
            x = builder.select(is_inside, x, low);
        }
        let integer = builder.cast(x, through);
        builder.cast(integer, to)
    };
    let signed = convert(builder, if to.limits().1 <= i32::MAX.into() { Scalar::I32 } else { Scalar::I64 });
    if to != Scalar::U64 {
        return signed;
    }
    let (is_negative, unsigned) = (builder.compare_with(Compare::Lt, x, 0), convert(builder, to));
    builder.select(is_negative, signed, unsigned)
}

/// Leaves only counts of ones and of leading zeros, in `U32` and `U64`.
fn count_bits(builder: &mut Builder, op: Unary, x: Value) -> Value {
    let bits = builder.ty(x).scalar.bits();
    let mut x = builder.cast(x, Scalar::int(bits, false));
    if op == Unary::TrailingZeros {
        let (flipped, below) = (builder.not(x), builder.binary_with(Binary::Sub, x, 1));
        x = builder.binary(Binary::And, flipped, below);
    }
    let x = builder.cast(x, Scalar::int(bits.max(32), false));
    if op != Unary::LeadingZeros {
        return builder.unary(Unary::CountOnes, x);
    }
    let zeros = builder.unary(op, x);
    builder.binary_with(Binary::Sub, zeros, (bits.max(32) - bits).into())
}
