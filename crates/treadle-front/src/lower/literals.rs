//! Numbers in the source. Integer arithmetic on literals alone is exact, as CPython's compiler makes it,
//! so `2**64 - 1` is a uint64.

use ruff_python_ast::{self as ast, Expr, Operator, UnaryOp};
use treadle_ir::{Constant, Remark, Scalar};

use super::{Flow, Lowering, typing};
use crate::Number;
use crate::limits::descend;
use crate::promotion::Promotion;
use crate::value::{Ty, Value};

impl Lowering<'_, '_> {
    /// The value of an expression of integer literals; nothing for any other.
    pub(super) fn integer_literal(&self, expression: &Expr) -> Option<Flow> {
        let value = exact_integer(expression).map(narrow).or_else(|| huge_power(expression).map(|_| None))?;
        match value {
            Some(constant) => Some(Ok(self.literal(&[constant]))),
            // A shift past the end of an int64 has a meaning: the bits fall off.
            None if matches!(expression, Expr::BinOp(shift) if shift.op == Operator::LShift) => None,
            None => Some(Err(typing("this integer does not fit in 64 bits"))),
        }
    }

    pub(super) fn number_literal(&self, number: &ast::Number) -> Flow {
        let float = |value| Constant::float(Scalar::F64, value);
        Ok(match number {
            ast::Number::Int(value) => {
                let constant = value.as_u64().and_then(|value| narrow(value.into()));
                self.literal(&[constant.ok_or_else(|| typing("this integer does not fit in 64 bits"))?])
            }
            ast::Number::Float(value) => self.literal(&[float(*value)]),
            ast::Number::Complex { real, imag } => self.literal(&[float(*real), float(*imag)]),
        })
    }

    /// The right operand of `op`. An integer too large for 64 bits is a float where it would become one.
    pub(super) fn operand(&mut self, expression: &Expr, op: Operator, other: &Value) -> Flow {
        let becomes_float = op == Operator::Div || !other.ty.is_integral();
        self.huge_integer(expression).filter(|_| becomes_float).map_or_else(|| self.term(expression), Ok)
    }

    pub(super) fn comparand(&mut self, expression: &Expr) -> Flow {
        match self.huge_integer(expression) {
            Some(value) => Ok(value),
            None if expression.is_list_expr() && !self.has_heap() => self.sequence_expression(expression),
            None => self.unforced(expression),
        }
    }

    /// As a float, an expression of integer literals that no integer type holds.
    pub(super) fn huge_integer(&self, expression: &Expr) -> Option<Value> {
        let value = match exact_integer(expression) {
            Some(value) => narrow(value).is_none().then_some(value as f64)?,
            None => huge_power(expression)?,
        };
        Some(self.literal(&[Constant::float(Scalar::F64, value)]))
    }

    /// A real number, or the two parts of a complex one, as a literal if it has a literal's type.
    pub(super) fn literal(&self, parts: &[Constant]) -> Value {
        let number =
            if let [real] = parts { Number::Real(real.scalar()) } else { Number::Complex(parts[0].scalar()) };
        let parts = parts.iter().map(|&part| self.ir.constant(part)).collect();
        Value { ty: self.literal_type(&Ty::Number(number)), parts }
    }

    /// Numba's rules treat literals like any number. Floats are still marked, for the remark below.
    pub(super) fn literal_type(&self, ty: &Ty) -> Ty {
        let marks = |part: Scalar| {
            part.bits() == 64 && (part.is_float() || self.function.promotion == Promotion::NumPy)
        };
        ty.number().filter(|number| marks(number.part())).map_or_else(|| ty.clone(), Ty::Literal)
    }

    /// Says so if a literal among `operands` made `result` a float64 where the rest were float32.
    pub(super) fn remark_on_widening<'v>(
        &mut self,
        operands: impl IntoIterator<Item = &'v Value>,
        result: &Value,
    ) {
        let part = |value: &Value| value.ty.number().map(Number::part);
        if self.is_library() || part(result) != Some(Scalar::F64) {
            return;
        }
        let is_literal = |value: &Value| {
            matches!(value.ty, Ty::Literal(_))
                || value.as_real().is_some_and(|it| self.ir.as_int(it).is_some())
        };
        let (literals, others): (Vec<_>, Vec<_>) = operands.into_iter().partition(|value| is_literal(value));
        if !literals.is_empty() && !others.is_empty() && others.iter().all(|it| part(it) == Some(Scalar::F32))
        {
            let text = "a literal makes this float32 arithmetic float64; write it as np.float32(...)".into();
            self.compiler.remarks.insert(Remark { span: self.ir.span, text });
        }
    }
}

fn narrow(value: i128) -> Option<Constant> {
    let holds = |scalar: &Scalar| (scalar.limits().0..=scalar.limits().1).contains(&value);
    [Scalar::I64, Scalar::U64].into_iter().find(holds).map(|scalar| Constant::int(scalar, value))
}

/// The value of a power such as `10**100` or `1 << 200`, for which [`exact_integer`] has no room.
fn huge_power(expression: &Expr) -> Option<f64> {
    let power = expression.as_bin_op_expr().filter(|it| matches!(it.op, Operator::Pow | Operator::LShift))?;
    let (exponent, base) = (exact_integer(&power.right)? as f64, exact_integer(&power.left)? as f64);
    let value = if power.op == Operator::Pow { base.powf(exponent) } else { base * exponent.exp2() };
    (value.abs() > u64::MAX as f64 && exponent > 0.0).then_some(value)
}

fn exact_integer(expression: &Expr) -> Option<i128> {
    match expression {
        Expr::NumberLiteral(literal) => {
            let value = literal.value.as_int()?;
            value.as_u64().map(Into::into).or_else(|| value.to_string().replace('_', "").parse().ok())
        }
        Expr::UnaryOp(operation) => {
            let x = descend(|| exact_integer(&operation.operand))?;
            match operation.op {
                UnaryOp::USub => x.checked_neg(),
                UnaryOp::UAdd => Some(x),
                UnaryOp::Invert => Some(!x),
                UnaryOp::Not => None,
            }
        }
        Expr::BinOp(operation) => {
            let (y, x) =
                descend(|| Some((exact_integer(&operation.right)?, exact_integer(&operation.left)?)))?;
            let power_of_two = || 2i128.checked_pow(y.try_into().ok()?);
            match operation.op {
                Operator::Add => x.checked_add(y),
                Operator::Sub => x.checked_sub(y),
                Operator::Mult => x.checked_mul(y),
                Operator::FloorDiv if y > 0 => Some(x.div_euclid(y)),
                Operator::Mod if y > 0 => Some(x.rem_euclid(y)),
                Operator::Pow => x.checked_pow(y.try_into().ok()?),
                Operator::LShift => x.checked_mul(power_of_two()?),
                Operator::RShift => Some(x.div_euclid(power_of_two()?)),
                Operator::BitAnd => Some(x & y),
                Operator::BitOr => Some(x | y),
                Operator::BitXor => Some(x ^ y),
                _ => None,
            }
        }
        _ => None,
    }
}
