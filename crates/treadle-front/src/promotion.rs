//! Which type two values have when they meet.

use std::rc::Rc;

use treadle_ir::Scalar;

use crate::value::{Group, Ty};
use crate::{ArrayType, Layout, Number};

/// The rules that give arithmetic its types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Promotion {
    /// Integer arithmetic is done in 64 bits, and a literal is an int64 or a float64.
    Numba,
    /// NumPy 2's: narrow types stay narrow, and a literal takes the type that it meets.
    NumPy,
}

impl Promotion {
    /// The type in which `x + y` is computed, if both are numbers.
    pub(crate) fn arithmetic(self, x: &Ty, y: &Ty) -> Option<Ty> {
        let (a, b) = (x.number()?, y.number()?);
        Some(match (self, x, y) {
            (Self::Numba, ..) if x.is_integral() && y.is_integral() => {
                Ty::real(Scalar::int(64, !(a.part().is_unsigned() && b.part().is_unsigned())))
            }
            (Self::NumPy, Ty::Number(_), Ty::Number(_)) => Ty::Number(common(a, b)),
            _ => self.join_numbers(x, y)?,
        })
    }

    /// The type of a variable that holds `x` on one path and `y` on another.
    pub(crate) fn join(self, x: &Ty, y: &Ty) -> Ty {
        let maybe = |ty: Ty| match ty {
            Ty::Conflict(_) | Ty::MaybeBound(_) => ty,
            _ => Ty::MaybeBound(Rc::new(ty)),
        };
        match (x, y) {
            _ if x == y => x.clone(),
            (conflict @ Ty::Conflict(_), _) | (_, conflict @ Ty::Conflict(_)) => conflict.clone(),
            (Ty::Unbound, ty) | (ty, Ty::Unbound) => maybe(ty.clone()),
            (Ty::MaybeBound(x), y) => maybe(self.join(x, y)),
            (x, Ty::MaybeBound(y)) => maybe(self.join(x, y)),
            _ => self.join_values(x, y).unwrap_or_else(|| Ty::Conflict(Rc::new([x.clone(), y.clone()]))),
        }
    }

    /// As [`Self::join`], for values that must have a type in common.
    pub(crate) fn join_values(self, x: &Ty, y: &Ty) -> Option<Ty> {
        match (x, y) {
            _ if x == y => Some(x.clone()),
            _ if [x, y].into_iter().any(|ty| ty.unless_none() != Some(ty)) => {
                Some(Ty::Optional(Rc::new(match (x.unless_none(), y.unless_none()) {
                    (Some(x), Some(y)) => self.join_values(x, y)?,
                    (x, y) => x.or(y).cloned().unwrap_or(Ty::NONE),
                })))
            }
            (Ty::Array(x), Ty::Array(y)) if (x.element, x.rank) == (y.element, y.rank) => {
                let layout = if x.layout == y.layout { x.layout } else { Layout::Any };
                Some(Ty::Array(ArrayType { layout, writable: x.writable && y.writable, ..*x }))
            }
            _ if let (Some(x), Some(y)) = (x.functions(), y.functions()) => {
                let mut handles = [x, y].concat();
                handles.sort_unstable_by_key(|handle| handle.0);
                handles.dedup();
                Some(Ty::Group(Group::Choice(handles.into()), [Ty::real(Scalar::U32)].into()))
            }
            (Ty::Container(x), Ty::Container(y)) => x.join(y).map(Ty::from),
            (Ty::Group(Group::Range(_), items), Ty::Group(Group::Range(_), _)) => {
                Some(Ty::Group(Group::Range(Scalar::I64), items.clone()))
            }
            (Ty::Group(group, xs), Ty::Group(other, ys)) if group == other && xs.len() == ys.len() => {
                let items = xs.iter().zip(ys.iter()).map(|(x, y)| self.join_values(x, y));
                Some(Ty::Group(group.clone(), items.collect::<Option<_>>()?))
            }
            _ => self.join_numbers(x, y),
        }
    }

    fn join_numbers(self, x: &Ty, y: &Ty) -> Option<Ty> {
        let mut number = common(x.number()?, y.number()?);
        if x.is_integral() && y.is_integral() && number.part().is_float() {
            number = Number::Real(Scalar::I64);
        }
        Some(match (self, x, y) {
            (_, Ty::Literal(_), Ty::Literal(_)) => Ty::Literal(number),
            (Self::NumPy, &Ty::Literal(weak), &Ty::Number(strong))
            | (Self::NumPy, &Ty::Number(strong), &Ty::Literal(weak)) => Ty::Number(match weak {
                _ if category(weak) <= category(strong) => strong,
                Number::Complex(_) if strong.part().is_float() => Number::Complex(strong.part()),
                _ => number,
            }),
            _ => Ty::Number(number),
        })
    }
}

// What it costs to fit a value to a signature. Any number of conversions of one rank cost less than
// one of the next.
const WIDENS: u64 = 1;
const CHANGES_KIND: u64 = 1 << 12;
const LOSES: u64 = 1 << 24;
const TRUNCATES: u64 = 1 << 36;

impl Number {
    /// How badly this fits a signature that declares `to`, if it does at all.
    pub fn conversion_cost(self, to: Self) -> Option<u64> {
        let kind = if category(self) == category(to) { WIDENS } else { CHANGES_KIND };
        match (category(self), category(to)) {
            _ if self == to => Some(0),
            _ if self.width() > to.width() => None,
            (FLOATS.., ..FLOATS) => Some(TRUNCATES),
            _ if common(self, to) == to => Some(kind),
            _ => Some(kind + LOSES),
        }
    }
}

impl ArrayType {
    /// As [`Number::conversion_cost`].
    pub fn conversion_cost(self, to: Self) -> Option<u64> {
        let fits = (self.element, self.rank) == (to.element, to.rank)
            && (self.layout == to.layout || to.layout == Layout::Any)
            && (self.writable || !to.writable);
        fits.then_some(if self == to { 0 } else { WIDENS })
    }
}

/// The [`category`] of floats.
const FLOATS: u8 = 2;

/// Orders booleans, integers, floats and complex numbers.
fn category(number: Number) -> u8 {
    match number {
        Number::Real(Scalar::Bool) => 0,
        Number::Real(scalar) if scalar.is_int() => 1,
        Number::Real(_) | Number::Half => FLOATS,
        Number::Complex(_) => 3,
    }
}

/// NumPy's `promote_types`.
fn common(x: Number, y: Number) -> Number {
    if let (Number::Half, other) | (other, Number::Half) = (x, y) {
        let fits = other == Number::Half || other.bytes() == 1;
        return if fits { Number::Half } else { common(Number::Real(Scalar::F32), other) };
    }
    let part = common_scalar(x.part(), y.part());
    if let (Number::Real(_), Number::Real(_)) = (x, y) { Number::Real(part) } else { Number::Complex(part) }
}

pub(crate) fn common_scalar(x: Scalar, y: Scalar) -> Scalar {
    // The order of `Scalar` is bool, the signed types, the unsigned ones and the floats.
    let (low, high) = (x.min(y), x.max(y));
    let outgrows_float = low.is_int() && high.is_float() && low.bits() >= high.bits();
    if outgrows_float || (low.is_signed() && high == Scalar::U64) {
        Scalar::F64
    } else if low.is_signed() && high.is_unsigned() {
        Scalar::int(low.bits().max(2 * high.bits()), true)
    } else {
        high
    }
}
