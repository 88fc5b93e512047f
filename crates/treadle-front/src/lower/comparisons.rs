//! Comparisons. Those of numbers are exact, whatever the two types.

use std::cmp::Ordering;

use treadle_ir::{Binary, Compare, Constant, Scalar};

use super::classes::as_dtype;
use super::{Flow, Lowering, Stop};
use crate::promotion::{Promotion, common_scalar};
use crate::value::{Group, Part, Static, Ty, Value};

impl Lowering<'_, '_> {
    pub(super) fn compare(&self, op: Compare, x: &Value, y: &Value) -> Flow<Part> {
        let is_equality = matches!(op, Compare::Eq | Compare::Ne);
        if let (Some(x), Some(y)) = (x.as_str(), y.as_str()) {
            return Ok(self.ir.bool(op.holds(x, y)));
        }
        if x.ty.number().is_none() || y.ty.number().is_none() {
            let are_equal = statically_equal(&x.ty, &y.ty).filter(|_| is_equality).ok_or(Stop::Declined)?;
            return Ok(self.ir.bool(are_equal == (op == Compare::Eq)));
        }
        if x.ty.is_half() || y.ty.is_half() {
            return Err(Stop::Declined);
        }
        let (x, y) = (self.weakly_converted(x, y)?, self.weakly_converted(y, x)?);
        let real = self.compare_reals(op, x.parts[0], y.parts[0]);
        if x.parts.len() + y.parts.len() == 2 {
            return Ok(real);
        }
        let imaginary = |value: &Value| value.parts.get(1).copied().unwrap_or_else(|| self.ir.int(0));
        let imaginary = self.compare_reals(op, imaginary(&x), imaginary(&y));
        let both = if op == Compare::Eq { Binary::And } else { Binary::Or };
        is_equality.then(|| self.ir.binary(both, real, imaginary)).ok_or(Stop::Declined)
    }

    /// Under NumPy's rules a literal is rounded to the floats that it meets.
    fn weakly_converted(&self, value: &Value, other: &Value) -> Flow {
        match (self.function.promotion, &value.ty, &other.ty) {
            (Promotion::NumPy, Ty::Literal(weak), Ty::Number(strong))
                if strong.part().is_float() && weak.width() <= strong.width() =>
            {
                self.convert(value, &other.ty)
            }
            _ => Ok(value.clone()),
        }
    }

    pub(super) fn compare_reals(&self, op: Compare, x: Part, y: Part) -> Part {
        let ir = &self.ir;
        if ir.scalar(x) == ir.scalar(y) {
            return ir.compare(op, x, y);
        }
        match (ir.as_constant(x), ir.as_constant(y)) {
            (_, Some(y)) => return self.compare_with_constant(op, x, y),
            (Some(x), None) => return self.compare_with_constant(op.swapped(), y, x),
            (None, None) => {}
        }
        if ir.scalar(x) > ir.scalar(y) {
            return self.compare_reals(op.swapped(), y, x);
        }
        // From here `x` is an integer if either is, and signed if either is.
        let common = common_scalar(ir.scalar(x), ir.scalar(y));
        let is_wide = |part| ir.scalar(part).is_int() && ir.scalar(self.before_widening(part)).bits() == 64;
        if common != Scalar::F64 || !(is_wide(x) || is_wide(y)) {
            let common =
                if ir.scalar(y) == Scalar::U64 && ir.scalar(x).is_signed() { Scalar::I64 } else { common };
            return ir.compare(op, ir.cast(x, common), ir.cast(y, common));
        }
        let when_less = ir.bool(op.holds(0, 1));
        if ir.scalar(y) == Scalar::U64 {
            let is_negative = ir.compare_with(Compare::Lt, x, 0);
            return ir.select(is_negative, when_less, ir.compare(op, ir.cast(x, Scalar::U64), y));
        }
        // Rounding keeps order, so only a tie needs the integers. Then `y` is `rounded`, which fits unless
        // it is one past the type's greatest value.
        let (integer, rounded, y) = (ir.scalar(x), ir.cast(x, Scalar::F64), ir.cast(y, Scalar::F64));
        let is_beyond = ir.compare_with(Compare::Ge, rounded, integer.limits().1 + 1);
        let on_tie = ir.select(is_beyond, when_less, ir.compare(op, x, ir.cast(rounded, integer)));
        // Most integers are known to be too small to be rounded, and then passes drop the rest.
        let exact = 1 << f64::MANTISSA_DIGITS;
        let [below, above] = [(Compare::Lt, (-exact).max(integer.limits().0)), (Compare::Gt, exact)]
            .map(|(op, limit)| ir.compare_with(op, x, limit));
        let is_rounded = ir.binary(Binary::Or, below, above);
        let is_tie = ir.binary(Binary::And, is_rounded, ir.compare(Compare::Eq, rounded, y));
        ir.select(is_tie, on_tie, ir.compare(op, rounded, y))
    }

    /// Compares in the type of `x`, with the nearest value of that type on the side that matters.
    fn compare_with_constant(&self, op: Compare, x: Part, y: Constant) -> Part {
        let scalar = self.ir.scalar(x);
        let nearest = match y.as_int() {
            _ if y.as_float().is_some_and(f64::is_nan) => return self.ir.bool(op == Compare::Ne),
            Some(y) if scalar.is_float() => Constant::int(scalar, y),
            None if scalar.is_float() => Constant::float(scalar, y.as_float().unwrap_or_default()),
            integer => {
                let integer = integer.or(y.as_float().map(|y| y as i128)).unwrap_or_default();
                Constant::int(scalar, integer.clamp(scalar.limits().0, scalar.limits().1))
            }
        };
        // No value of the type lies between `nearest` and `y`.
        let op = match (order(nearest, y), op) {
            (Ordering::Equal, _) => op,
            (_, Compare::Eq | Compare::Ne) => return self.ir.bool(op == Compare::Ne),
            (Ordering::Less, Compare::Lt | Compare::Le) => Compare::Le,
            (Ordering::Less, _) => Compare::Gt,
            (Ordering::Greater, Compare::Lt | Compare::Le) => Compare::Lt,
            (Ordering::Greater, _) => Compare::Ge,
        };
        self.ir.compare(op, x, self.ir.constant(nearest))
    }

    /// Python's `is`, for values whose identity does not depend on the interpreter.
    pub(super) fn is_same(&self, x: &Value, y: &Value) -> Flow<Part> {
        let is_bool = |value: &Value| value.ty.scalar() == Some(Scalar::Bool);
        match (&x.ty, &y.ty) {
            _ if is_bool(x) && is_bool(y) => Ok(self.ir.compare(Compare::Eq, x.parts[0], y.parts[0])),
            _ if is_bool(x) || is_bool(y) => Ok(self.ir.bool(false)),
            _ if let (Some(x), Some(y)) = (self.function_handle(x), self.function_handle(y)) => {
                Ok(self.ir.compare(Compare::Eq, x, y))
            }
            // An array has no identity here but its memory and its shape.
            (Ty::Array(first), Ty::Array(second)) => {
                let words =
                    |it: &Value| [&[self.address_in(it.parts[0], it.parts[1])], &it.parts[2..]].concat();
                let are_alike = self.ir.bool((first.element, first.rank) == (second.element, second.rank));
                let equalities =
                    words(x).into_iter().zip(words(y)).map(|(x, y)| self.ir.compare(Compare::Eq, x, y));
                Ok(equalities.fold(are_alike, |all, next| self.ir.binary(Binary::And, all, next)))
            }
            (Ty::Static(_), _) | (_, Ty::Static(_)) => Ok(self.ir.bool(x.ty == y.ty)),
            (Ty::Container(_), Ty::Container(_)) => {
                let [x, y] = [x, y].map(|it| self.address_in(it.parts[0], self.ir.int(0)));
                Ok(self.ir.compare(Compare::Eq, x, y))
            }
            _ => Err(Stop::Declined),
        }
    }

    /// Python's `min` or `max` of real numbers, which keeps the first of those that do not compare.
    pub(super) fn extreme(&self, op: Binary, values: &[Value]) -> Flow {
        if values.len() < 2 || values.iter().any(|value| value.ty.scalar().is_none()) {
            return Err(Stop::Declined);
        }
        values[1..].iter().try_fold(values[0].clone(), |best, next| {
            let pair = self.unify(&[best.clone(), next.clone()])?.ok_or(Stop::Declined)?;
            let (x, y) = (pair[0].parts[0], pair[1].parts[0]);
            let scalar = self.ir.scalar(x);
            let wraps =
                scalar == Scalar::I64 && [&best, next].iter().any(|it| it.ty.scalar() == Some(Scalar::U64));
            if scalar.is_int() && !wraps {
                return Ok(Value { ty: pair[0].ty.clone(), parts: [self.ir.binary(op, x, y)][..].into() });
            }
            let beats = if op == Binary::Min { Compare::Lt } else { Compare::Gt };
            let (x, y) = if wraps { (best.parts[0], next.parts[0]) } else { (x, y) };
            Ok(self.select(self.compare_reals(beats, y, x), &pair[1], &pair[0]))
        })
    }
}

/// The exact order of two numbers that are not NaN.
fn order(x: Constant, y: Constant) -> Ordering {
    let approximate = |it: Constant| it.as_float().or(it.as_int().map(|it| it as f64));
    let whole = |it: Constant| it.as_int().or(it.as_float().map(|it| it as i128));
    approximate(x).partial_cmp(&approximate(y)).unwrap_or(Ordering::Equal).then(whole(x).cmp(&whole(y)))
}

/// Whether values of these types are equal, if the types alone decide it.
fn statically_equal(x: &Ty, y: &Ty) -> Option<bool> {
    let is_plain = |ty: &Ty| match ty {
        Ty::Static(Static::Named { name, .. }) => as_dtype(ty).is_some() || name.starts_with("builtins."),
        Ty::Number(_)
        | Ty::Literal(_)
        | Ty::Static(_)
        | Ty::Group(Group::Tuple | Group::NamedTuple(_), _) => true,
        _ => false,
    };
    match (x, y) {
        (Ty::Static(Static::DType(dtype)), other) | (other, Ty::Static(Static::DType(dtype))) => {
            as_dtype(other).map(|other| other == *dtype)
        }
        (Ty::Group(..), Ty::Group(..)) => None,
        _ if x == y && matches!(x, Ty::Static(_)) => Some(true),
        // An object of the host may define equality as it likes.
        _ => (is_plain(x) && is_plain(y)).then_some(false),
    }
}
