//! The value of an operation on constants: the reference for what arithmetic means.

use crate::{Binary, Constant, Op, Scalar, Unary};

/// The result, of type `to`, of an arithmetic `op`. `None` for any other, or if it is unspecified.
pub fn evaluate(op: Op, args: &[Constant], to: Scalar) -> Option<Constant> {
    match (op, args) {
        (Op::Unary(op), &[x]) => unary(op, x),
        (Op::Binary(op), &[x, y]) => match (x.as_int(), y.as_int()) {
            (Some(x), Some(y)) => int_binary(op, x, y, to.bits()).map(|r| Constant::from_bits(to, r as u64)),
            _ => float_binary(op, x.as_float()?, y.as_float()?).map(|r| Constant::float(to, r)),
        },
        (Op::Compare(op), &[x, y]) => Some(Constant::bool(match (x.as_int(), y.as_int()) {
            (Some(x), Some(y)) => op.holds(x, y),
            _ => op.holds(x.as_float()?, y.as_float()?),
        })),
        (Op::Fma, &[x, y, z]) => {
            let (x, y, z) = (x.as_float()?, y.as_float()?, z.as_float()?);
            let single = || (x as f32).mul_add(y as f32, z as f32).into();
            Some(Constant::float(to, if to == Scalar::F32 { single() } else { x.mul_add(y, z) }))
        }
        (Op::Select, &[condition, x, y]) => Some(if condition.bits() != 0 { x } else { y }),
        (Op::Cast, &[x]) => Some(match x.as_int() {
            Some(x) => Constant::int(to, x),
            None => Constant::float(to, x.as_float()?),
        }),
        (Op::Bitcast, &[x]) => Some(Constant::from_bits(to, x.bits())),
        _ => None,
    }
}

fn unary(op: Unary, x: Constant) -> Option<Constant> {
    let (scalar, bits) = (x.scalar(), x.bits());
    let sign = 1 << (scalar.bits() - 1);
    let float = |function: fn(f64) -> f64| Some(Constant::float(scalar, function(x.as_float()?)));
    let bits = match op {
        Unary::Neg if scalar.is_float() => bits ^ sign,
        Unary::Abs if scalar.is_float() => bits & !sign,
        Unary::Neg => bits.wrapping_neg(),
        Unary::Abs => x.as_int()?.unsigned_abs() as u64,
        Unary::Not => !bits,
        Unary::CountOnes => bits.count_ones().into(),
        Unary::LeadingZeros => (bits.leading_zeros() - (64 - scalar.bits())).into(),
        Unary::TrailingZeros => bits.trailing_zeros().min(scalar.bits()).into(),
        Unary::Sqrt => return float(f64::sqrt),
        Unary::Floor => return float(f64::floor),
        Unary::Ceil => return float(f64::ceil),
        Unary::Trunc => return float(f64::trunc),
        Unary::RoundEven => return float(f64::round_ties_even),
    };
    Some(Constant::from_bits(scalar, bits))
}

fn int_binary(op: Binary, x: i128, y: i128, bits: u32) -> Option<i128> {
    let floor_div = || if y < 0 { (-x).checked_div_euclid(-y) } else { x.checked_div_euclid(y) };
    let amount = y as u32 % bits;
    Some(match op {
        Binary::Add => x + y,
        Binary::Sub => x - y,
        Binary::Mul => x.wrapping_mul(y),
        Binary::FloorDiv | Binary::Quotient => floor_div()?,
        Binary::Mod => x - floor_div()? * y,
        Binary::Min => x.min(y),
        Binary::Max => x.max(y),
        Binary::Shl => x << amount,
        Binary::Shr => x >> amount,
        Binary::And => x & y,
        Binary::Or => x | y,
        Binary::Xor => x ^ y,
        Binary::Div | Binary::CopySign => return None,
    })
}

/// Rounding these to float64 and then to float32 is the same as rounding once.
fn float_binary(op: Binary, x: f64, y: f64) -> Option<f64> {
    Some(match op {
        Binary::Add => x + y,
        Binary::Sub => x - y,
        Binary::Mul => x * y,
        Binary::Div => x / y,
        Binary::CopySign => x.copysign(y),
        _ => return None,
    })
}
