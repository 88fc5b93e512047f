//! Expressions at the top level: literals, names, tuples, lambdas, and Python's arithmetic on real numbers.

use ruff_python_ast::{self as ast, Expr, Operator, UnaryOp};
use ruff_text_size::Ranged;
use treadle_front::{Diagnostic, Object};
use treadle_ir::{Constant, Scalar};

use crate::decorators::Declaration;
use crate::module::{Global, Module};
use crate::names;

/// The parts of a constant, counting those of each name in it. All that walks one recurses.
const MOST_PARTS: usize = 100_000;
const MOST_LEVELS: u32 = 64;

#[derive(Clone, Copy)]
enum Real {
    Int(i128),
    Float(f64),
}

impl Module {
    pub(crate) fn evaluate(&mut self, expression: &Expr) -> Result<Global, Diagnostic> {
        let value = self.evaluate_within(expression, MOST_LEVELS)?;
        match value.fits(MOST_LEVELS, &mut { MOST_PARTS }) {
            true => Ok(value),
            false => Err(self.refuse("this constant is too large: pass an array", expression.range())),
        }
    }

    fn evaluate_within(&mut self, expression: &Expr, levels: u32) -> Result<Global, Diagnostic> {
        let range = expression.range();
        let levels = levels.checked_sub(1).ok_or_else(|| self.refuse("this is nested too deeply", range))?;
        let float = |value| Constant::float(Scalar::F64, value);
        let found = match expression {
            Expr::NoneLiteral(_) => Some(Global::Plain(Object::None)),
            Expr::BooleanLiteral(it) => Some(Global::Plain(Object::Real(Constant::bool(it.value)))),
            Expr::StringLiteral(it) => Some(Global::Plain(Object::Str(it.value.to_str().into()))),
            Expr::NumberLiteral(it) => match &it.value {
                ast::Number::Int(value) => value.as_u64().and_then(|value| Real::Int(value.into()).global()),
                ast::Number::Float(value) => Real::Float(*value).global(),
                ast::Number::Complex { real, imag } => {
                    Some(Global::Plain(Object::Complex(float(*real), float(*imag))))
                }
            },
            Expr::Name(name) => {
                let missing = || self.refuse(format!("name `{}` is not defined", name.id), range);
                Some(self.global(&name.id).ok_or_else(missing)?)
            }
            Expr::Attribute(it) => match self.evaluate_within(&it.value, levels)? {
                Global::Named(owner) => names::attribute(&owner, &it.attr),
                _ => None,
            },
            Expr::Tuple(items) => {
                let items = items.iter().map(|item| self.evaluate_within(item, levels));
                Some(Global::Tuple(items.collect::<Result<_, _>>()?))
            }
            Expr::Lambda(_) => Some(self.define("<lambda>", range.start().into(), Declaration::default())),
            Expr::UnaryOp(it) => {
                let operand = self.evaluate_within(&it.operand, levels)?.real();
                operand.and_then(|operand| unary(it.op, operand)).and_then(Real::global)
            }
            Expr::BinOp(it) => {
                let left = self.evaluate_within(&it.left, levels)?.real();
                let operands = left.zip(self.evaluate_within(&it.right, levels)?.real());
                operands.and_then(|(left, right)| binary(it.op, left, right)).and_then(Real::global)
            }
            _ => None,
        };
        found.ok_or_else(|| {
            let mut error = self.refuse("cannot work this out with no Python", range);
            error
                .notes
                .push("a constant is made of literals, names, tuples and arithmetic, in 64 bits".into());
            error
        })
    }
}

impl Global {
    fn real(&self) -> Option<Real> {
        let Self::Plain(Object::Real(constant)) = self else { return None };
        constant.as_int().map(Real::Int).or(constant.as_float().map(Real::Float))
    }

    fn fits(&self, levels: u32, parts: &mut usize) -> bool {
        let Self::Tuple(items) = self else { return true };
        *parts = parts.saturating_sub(items.len());
        levels > 0 && *parts > 0 && items.iter().all(|item| item.fits(levels - 1, parts))
    }
}

impl Real {
    fn global(self) -> Option<Global> {
        Some(Global::Plain(Object::Real(match self {
            Self::Int(value) if i64::try_from(value).is_ok() => Constant::int(Scalar::I64, value),
            Self::Int(value) => Constant::from_bits(Scalar::U64, value.try_into().ok()?),
            Self::Float(value) => Constant::float(Scalar::F64, value),
        })))
    }

    fn float(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }
}

fn unary(op: UnaryOp, operand: Real) -> Option<Real> {
    match (op, operand) {
        (UnaryOp::UAdd, _) => Some(operand),
        (UnaryOp::USub, Real::Int(value)) => Some(Real::Int(-value)),
        (UnaryOp::USub, Real::Float(value)) => Some(Real::Float(-value)),
        (UnaryOp::Invert, Real::Int(value)) => Some(Real::Int(!value)),
        _ => None,
    }
}

/// `None` where Python would raise or give a complex number, and for `//` and `%` of floats.
fn binary(op: Operator, left: Real, right: Real) -> Option<Real> {
    if let (Real::Int(left), Real::Int(right)) = (left, right)
        && op != Operator::Div
        && (op != Operator::Pow || right >= 0)
    {
        return of_integers(op, left, right).map(Real::Int);
    }
    let (left, right) = (left.float(), right.float());
    Some(Real::Float(match op {
        Operator::Add => left + right,
        Operator::Sub => left - right,
        Operator::Mult => left * right,
        Operator::Div if right != 0.0 => left / right,
        Operator::Pow => Some(left.powf(right)).filter(|power| power.is_finite())?,
        _ => return None,
    }))
}

fn of_integers(op: Operator, left: i128, right: i128) -> Option<i128> {
    let floor = || (left * right.signum()).checked_div_euclid(right.abs());
    let count = u32::try_from(right).ok();
    match op {
        Operator::Add => Some(left + right),
        Operator::Sub => Some(left - right),
        Operator::Mult => left.checked_mul(right),
        Operator::FloorDiv => floor(),
        Operator::Mod => Some(left - floor()? * right),
        Operator::Pow => left.checked_pow(count?),
        Operator::LShift => left.checked_mul(2i128.checked_pow(count?)?),
        Operator::RShift => Some(left >> count?.min(127)),
        Operator::BitAnd => Some(left & right),
        Operator::BitOr => Some(left | right),
        Operator::BitXor => Some(left ^ right),
        Operator::Div | Operator::MatMult => None,
    }
}
