//! The types of elements: numbers, and tuples of elements.

use half::f16;
use treadle_front::{Diagnostic, DiagnosticKind, Number, Type};
use treadle_ir::{Constant, Scalar};
use treadle_jit::{Error, Value};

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
        Type::Tuple(items) => {
            items.iter().map(|item| map_numbers(item, make)).collect::<Result<Vec<_>>>().map(Term::tuple)
        }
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

/// The type that sums and products are kept in.
pub(crate) fn widened(ty: &Type) -> Type {
    match ty {
        Type::Number(Number::Real(scalar)) if scalar.is_unsigned() => Type::Number(Number::Real(Scalar::U64)),
        Type::Number(Number::Real(scalar)) if !scalar.is_float() => INDEX,
        Type::Number(Number::Half) => Type::Number(Number::Real(Scalar::F32)),
        Type::Tuple(items) => Type::Tuple(items.iter().map(widened).collect()),
        _ => ty.clone(),
    }
}

/// A number in a type of its own kind or a greater one.
pub(crate) fn cast(value: Value<'static>, to: Number) -> Value<'static> {
    let float = |part: Constant| part.as_float().or(part.as_int().map(|it| it as f64)).unwrap_or_default();
    let (real, imaginary) = match value {
        Value::Real(real) => (float(real), 0.0),
        Value::Complex(real, imaginary) => (float(real), float(imaginary)),
        Value::Half(bits) => (f16::from_bits(bits).into(), 0.0),
        _ => return value,
    };
    match (value, to) {
        (Value::Real(real), Number::Real(to)) if !to.is_float() => {
            Value::Real(Constant::int(to, real.as_int().unwrap_or_default()))
        }
        (_, Number::Real(to)) => Value::Real(Constant::float(to, real)),
        (_, Number::Complex(to)) => Value::Complex(Constant::float(to, real), Constant::float(to, imaginary)),
        (_, Number::Half) => Value::Half(f16::from_f64(real).to_bits()),
    }
}
