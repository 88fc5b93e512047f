//! The types of elements: numbers, and tuples of elements.

use half::f16;
use treadle_front::{Diagnostic, DiagnosticKind, Number, Type};
use treadle_ir::{Constant, Scalar};
use treadle_jit::Error;

use crate::{Result, Term};

pub(crate) const INDEX: Type = Type::Number(Number::Real(Scalar::I64));
pub(crate) const BOOL: Type = Type::Number(Number::Real(Scalar::Bool));

pub(crate) fn bytes_of(ty: &Type) -> i64 {
    ty.parts().iter().map(|part| i64::from(part.bytes())).sum()
}

pub(crate) fn typing(message: String) -> Error {
    Diagnostic::new(DiagnosticKind::Typing, message).into()
}

/// A term for each number of an element, nested as they are.
pub(crate) fn map_numbers(ty: &Type, make: &mut impl FnMut(Number) -> Result<Term>) -> Result<Term> {
    match ty {
        Type::Number(number) => make(*number),
        Type::Tuple(items) => items.iter().map(|item| map_numbers(item, make)).collect(),
        _ => {
            Err(typing(format!("an element must be a number or a tuple of them, but an operator gives {ty}")))
        }
    }
}

pub(crate) fn is_real(ty: &Type) -> bool {
    matches!(ty, Type::Number(Number::Real(_) | Number::Half))
}

/// Booleans, integers, floats and complex numbers, in that order.
pub(crate) fn kind(number: Number) -> u8 {
    match number {
        Number::Real(Scalar::Bool) => 0,
        Number::Real(scalar) if scalar.is_int() => 1,
        Number::Real(_) | Number::Half => 2,
        Number::Complex(_) => 3,
    }
}

/// Whether an element can be stored as another with no change to a lesser kind.
pub(crate) fn can_store(from: &Type, to: &Type) -> bool {
    match (from, to) {
        (Type::Number(from), Type::Number(to)) => kind(*from) <= kind(*to),
        (Type::Tuple(from), Type::Tuple(to)) => {
            from.len() == to.len() && from.iter().zip(to).all(|(from, to)| can_store(from, to))
        }
        _ => false,
    }
}

/// Whether sums and products are kept in this type.
pub(crate) fn is_wide(number: Number) -> bool {
    number != Number::Half && (kind(number) > 1 || number.bytes() == 8)
}

/// The type that they are kept in.
pub(crate) fn widened(ty: &Type) -> Type {
    match ty {
        Type::Number(number) if is_wide(*number) => ty.clone(),
        Type::Number(Number::Half) => Type::Number(Number::Real(Scalar::F32)),
        Type::Number(Number::Real(scalar)) if scalar.is_unsigned() => Type::Number(Number::Real(Scalar::U64)),
        Type::Number(_) => INDEX,
        Type::Tuple(items) => Type::Tuple(items.iter().map(widened).collect()),
        _ => ty.clone(),
    }
}

/// A number in a type of its own kind or a greater one.
pub(crate) fn cast(value: &Term, to: Number) -> Term {
    let float = |part: Constant| part.as_float().or(part.as_int().map(|it| it as f64)).unwrap_or_default();
    let (real, imaginary) = match value {
        Term::Real(real) => (float(*real), 0.0),
        Term::Complex(parts) => (float(parts[0]), float(parts[1])),
        Term::Half(bits) => (f16::from_bits(*bits).into(), 0.0),
        _ => return value.clone(),
    };
    match (value, to) {
        (Term::Real(real), Number::Real(to)) if !to.is_float() => {
            Term::Real(Constant::int(to, real.as_int().unwrap_or_default()))
        }
        (_, Number::Real(to)) => Term::Real(Constant::float(to, real)),
        (_, Number::Complex(to)) => {
            Term::Complex([real, imaginary].map(|part| Constant::float(to, part)).into())
        }
        (_, Number::Half) => Term::Half(f16::from_f64(real).to_bits()),
    }
}
