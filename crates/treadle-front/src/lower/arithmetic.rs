//! Arithmetic. Operands are promoted here; what takes more than a few instructions is in the library.

use ruff_python_ast::{Operator, UnaryOp};
use smallvec::smallvec;
use treadle_ir::{Binary, Compare, Constant, Op, Scalar, Unary};

use super::{Flow, Lowering, Stop};
use crate::promotion::Promotion;
use crate::value::{Part, Ty, Value};
use crate::{ErrorModel, Number};

/// A float is raised to a constant integer up to this by multiplying.
const LARGEST_MULTIPLIED_POWER: u128 = 16;

impl Lowering<'_, '_> {
    pub(super) fn unary_arithmetic(&mut self, op: UnaryOp, x: &Value) -> Flow {
        let is_bool = x.ty.scalar() == Some(Scalar::Bool);
        if op == UnaryOp::Not || (op == UnaryOp::Invert && is_bool) {
            return Ok(Value::bool(self.ir.not(self.truth(x)?)));
        }
        let mut x = self.convert(x, &self.operand_type(x, x)?)?;
        let op = match op {
            UnaryOp::USub => Unary::Neg,
            UnaryOp::Invert if x.ty.is_integral() => Unary::Not,
            UnaryOp::UAdd => return Ok(x),
            _ => return Err(Stop::Declined),
        };
        x.parts.iter_mut().for_each(|part| *part = self.ir.unary(op, *part));
        Ok(x)
    }

    pub(super) fn arithmetic(&mut self, op: Operator, x: &Value, y: &Value) -> Flow {
        if x.ty.number().is_none() || y.ty.number().is_none() {
            return self.sequence_arithmetic(op, x, y);
        }
        let are_bools = [x, y].iter().all(|it| it.ty.scalar() == Some(Scalar::Bool));
        let is_numpy = self.function.promotion == Promotion::NumPy;
        let ty = self.operand_type(x, y)?;
        let (op, ty) = match op {
            Operator::BitAnd if are_bools => (Binary::And, x.ty.clone()),
            Operator::BitOr if are_bools => (Binary::Or, x.ty.clone()),
            Operator::BitXor if are_bools => (Binary::Xor, x.ty.clone()),
            Operator::Add if are_bools && is_numpy => (Binary::Or, x.ty.clone()),
            Operator::Mult if are_bools && is_numpy => (Binary::And, x.ty.clone()),
            Operator::Add => (Binary::Add, ty),
            Operator::Sub => (Binary::Sub, ty),
            Operator::Mult => (Binary::Mul, ty),
            Operator::Div if ty.is_integral() => {
                if self.error_model() >= ErrorModel::Kernel {
                    self.check_divisor(y.parts[0], "division by zero");
                }
                (Binary::Div, as_float64(&ty))
            }
            Operator::Div => {
                let kind = if ty.scalar().is_some() { "float" } else { "complex" };
                self.check_float_divisor(y, &format!("{kind} division by zero"))?;
                (Binary::Div, ty)
            }
            Operator::BitAnd if ty.is_integral() => (Binary::And, ty),
            Operator::BitOr if ty.is_integral() => (Binary::Or, ty),
            Operator::BitXor if ty.is_integral() => (Binary::Xor, ty),
            Operator::FloorDiv if ty.scalar().is_some() => return self.divide(Binary::FloorDiv, x, y, ty),
            Operator::Mod if ty.scalar().is_some() => return self.divide(Binary::Mod, x, y, ty),
            Operator::LShift if ty.is_integral() => return self.shift(Binary::Shl, x, y, ty),
            Operator::RShift if ty.is_integral() => return self.shift(Binary::Shr, x, y, ty),
            Operator::Pow => return self.power(x, y, ty),
            _ => return Err(Stop::Declined),
        };
        let (x, y) = (self.promote(x, &ty)?, self.promote(y, &ty)?);
        self.combine(op, x, y)
    }

    /// `op` on two numbers of one type.
    fn combine(&mut self, op: Binary, x: Value, y: Value) -> Flow {
        match (op, x.parts.len()) {
            (Binary::Mul, 2) => self.call_named("treadle.complex_multiply", vec![x, y]),
            (Binary::Div, 2) => self.call_named("treadle.complex_divide", vec![x, y]),
            _ => {
                let parts = x.parts.iter().zip(y.parts).map(|(&x, y)| self.ir.binary(op, x, y));
                Ok(Value { parts: parts.collect(), ty: x.ty })
            }
        }
    }

    /// The type in which to compute with two numbers, which is never a boolean.
    fn operand_type(&self, x: &Value, y: &Value) -> Flow<Ty> {
        let ty = self.function.promotion.arithmetic(&x.ty, &y.ty);
        let ty = ty.filter(|_| !x.ty.is_half() && !y.ty.is_half()).ok_or(Stop::Declined)?;
        Ok(if ty.scalar() == Some(Scalar::Bool) { Ty::real(Scalar::I8) } else { ty })
    }

    /// As [`Self::convert`], but a weak integer must fit the type that it meets, as in NumPy.
    fn promote(&mut self, value: &Value, to: &Ty) -> Flow {
        if let (Ty::Literal(_), &Ty::Number(Number::Real(scalar))) = (&value.ty, to)
            && scalar.is_int()
            && !self.is_library()
        {
            self.check_range(value, scalar, format!(" is out of bounds for {scalar}"))?;
        }
        self.convert(value, to)
    }

    fn check_divisor(&mut self, divisor: Part, message: &str) {
        self.check(self.ir.compare_with(Compare::Ne, divisor, 0), "ZeroDivisionError", message);
    }

    fn check_float_divisor(&mut self, divisor: &Value, message: &str) -> Flow<()> {
        if self.error_model() == ErrorModel::Python {
            self.check(self.truth(divisor)?, "ZeroDivisionError", message);
        }
        Ok(())
    }

    /// `//` or `%`.
    fn divide(&mut self, op: Binary, x: &Value, y: &Value, ty: Ty) -> Flow {
        let pick = |pair: Value| pair.items().swap_remove(usize::from(op == Binary::Mod));
        let promoted = vec![self.promote(x, &ty)?, self.promote(y, &ty)?];
        if !ty.is_integral() {
            let operation = if op == Binary::Mod { "modulo" } else { "floor division" };
            self.check_float_divisor(y, &format!("float {operation} by zero"))?;
            let name = if op == Binary::Mod { "treadle.float_modulo" } else { "treadle.float_floor_divide" };
            return self.call_named(name, promoted);
        }
        if self.error_model() == ErrorModel::Ufunc {
            let result = self.call_named(
                if op == Binary::Mod { "numpy.remainder" } else { "numpy.floor_divide" },
                promoted,
            )?;
            return self.convert(&result, &ty);
        }
        self.check_divisor(y.parts[0], "integer division or modulo by zero");
        // A uint64 that meets a signed integer gives an int64, but may not fit in one beforehand.
        let is_large = |value: &Value| match self.ir.as_int(value.parts[0]) {
            Some(constant) => constant > i64::MAX.into(),
            None => self.ir.scalar(self.before_widening(value.parts[0])) == Scalar::U64,
        };
        if ty.scalar() == Some(Scalar::I64) && (is_large(x) || is_large(y)) {
            return self
                .call_named("treadle.mixed_divmod", vec![x.clone().strong(), y.clone().strong()])
                .map(pick);
        }
        Ok(Value { parts: smallvec![self.ir.binary(op, promoted[0].parts[0], promoted[1].parts[0])], ty })
    }

    /// Bits that are shifted past the end are gone. Python refuses a negative count; NumPy does not.
    fn shift(&mut self, op: Binary, x: &Value, count: &Value, ty: Ty) -> Flow {
        let is_numba = self.function.promotion == Promotion::Numba;
        let ty = if is_numba { self.operand_type(x, x)? } else { ty };
        let (x, count) = (self.promote(x, &ty)?.parts[0], count.parts[0]);
        let scalar = self.ir.scalar(x);
        let last = i128::from(scalar.bits() - 1);
        let shifted = |this: &Self, count| this.ir.binary(op, x, this.ir.cast(count, scalar));
        let is_small = |part| self.ir.as_int(part).is_some_and(|it| (0..=last).contains(&it));
        let is_masked = matches!(self.ir.producer(count),
            Some((Op::Binary(Binary::And), args)) if args.iter().copied().any(is_small));
        if is_masked {
            return Ok(Value { ty, parts: smallvec![shifted(self, count)] });
        }
        if is_numba && self.ir.scalar(count).is_signed() {
            self.check(self.ir.compare_with(Compare::Ge, count, 0), "ValueError", "negative shift count");
        }
        let count = self.ir.cast(count, Scalar::int(self.ir.scalar(count).bits().max(8), false));
        let result = if op == Binary::Shr && scalar.is_signed() {
            shifted(self, self.ir.binary(Binary::Min, count, self.ir.number(self.ir.scalar(count), last)))
        } else {
            let stays = self.ir.compare_with(Compare::Le, count, last);
            self.ir.select(stays, shifted(self, count), self.ir.number(scalar, 0))
        };
        Ok(Value { ty, parts: smallvec![result] })
    }

    fn power(&mut self, base: &Value, exponent: &Value, mut ty: Ty) -> Flow {
        if self.function.promotion == Promotion::Numba && exponent.ty.is_integral() && !base.ty.is_integral()
        {
            ty = base.ty.clone();
        }
        let whole = match exponent.as_real() {
            // The sign of an integer's exponent decides the result's type.
            Some(part) if ty.is_integral() => self.known_int(part)?,
            Some(part) => self.ir.as_constant(part).and_then(|constant| match constant.as_float() {
                Some(value) => (value.fract() == 0.0).then_some(value as i128),
                None => constant.as_int(),
            }),
            None => None,
        };
        if ty.is_integral() && whole.is_some_and(i128::is_negative) {
            self.check_divisor(base.parts[0], "0 cannot be raised to a negative power");
            ty = as_float64(&ty);
        } else if self.error_model() == ErrorModel::Python && exponent.ty.is_integral() && !ty.is_integral() {
            let is_natural = self.compare_reals(Compare::Ge, exponent.parts[0], self.ir.int(0));
            let holds = self.ir.select(is_natural, is_natural, self.truth(base)?);
            self.check(holds, "ZeroDivisionError", "0.0 cannot be raised to a negative power");
        }
        let base = self.promote(base, &ty)?;
        let constant =
            |value: &Value| self.ir.as_constant(self.ir.cast(value.as_real()?, Scalar::F64))?.as_float();
        if let (Some(scalar), false) = (ty.scalar(), ty.is_integral())
            && let (Some(x), Some(y)) = (constant(&base), constant(exponent))
        {
            return Ok(Value { ty, parts: smallvec![self.ir.constant(Constant::float(scalar, x.powf(y)))] });
        }
        let Some(whole) =
            whole.filter(|it| ty.is_integral() || it.unsigned_abs() <= LARGEST_MULTIPLIED_POWER)
        else {
            let exponent =
                if exponent.ty.is_integral() { exponent.clone() } else { self.convert(exponent, &ty)? };
            let result = self.call_named("treadle.power", vec![base.strong(), exponent.strong()])?;
            return self.convert(&result, &ty);
        };
        let one = self.convert(&Value::int(self.ir.int(1)), &ty)?;
        let count = whole.unsigned_abs();
        let mut product = if count == 0 { one.clone() } else { base.clone() };
        for bit in (0..count.checked_ilog2().unwrap_or(0)).rev() {
            product = self.combine(Binary::Mul, product.clone(), product)?;
            if count >> bit & 1 == 1 {
                product = self.combine(Binary::Mul, product, base.clone())?;
            }
        }
        if whole < 0 { self.combine(Binary::Div, one, product) } else { Ok(product) }
    }
}

/// A float64 that is a literal if `ty` is one.
fn as_float64(ty: &Ty) -> Ty {
    let number = Number::Real(Scalar::F64);
    if let Ty::Literal(_) = ty { Ty::Literal(number) } else { Ty::Number(number) }
}
