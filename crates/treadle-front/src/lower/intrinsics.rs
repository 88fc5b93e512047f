//! The functions of `library/intrinsics.pyi`.

use treadle_ir::{Binary, Op, Scalar, Unary};

use super::overloads::cannot_take;
use super::{Flow, Lowering, Stop, typing};
use crate::Number;
use crate::value::{Group, Part, Static, Ty, Value};

impl Lowering<'_, '_> {
    pub(super) fn intrinsic(&mut self, name: &str, arguments: &[Value]) -> Flow {
        if let Some(result) =
            self.container_intrinsic(name, arguments).or_else(|| self.stream_intrinsic(name, arguments))
        {
            return result;
        }
        match self.group_intrinsic(name, arguments).unwrap_or_else(|| self.apply_intrinsic(name, arguments)) {
            Err(Stop::Declined) if self.is_maths() => Err(cannot_take(name, &arguments.to_vec().into())),
            result => result,
        }
    }

    fn apply_intrinsic(&mut self, name: &str, arguments: &[Value]) -> Flow {
        let ir = &self.ir;
        let real = |part| Ok(Value::real(ir.scalar(part), part));
        let float = |op| real(ir.unary(op, self.floats(arguments)?[0]));
        let bitcast = |x: &Value, to| real(ir.compute(Op::Bitcast, &x.parts, to));
        let scalar = arguments.first().and_then(|first| first.ty.scalar());
        match (name, arguments) {
            ("independent" | "coarse", _) => self.signed_range(arguments),
            ("native", _) => self.native(arguments),
            ("note_work", _) => self.note_work(arguments),
            ("like", [model, x]) => self.convert(x, &model.ty.strong()),
            ("is_float32", [_]) => real(ir.bool(scalar == Some(Scalar::F32))),
            ("is_constant", [x]) => real(ir.bool(x.parts.iter().all(|&part| ir.as_constant(part).is_some()))),
            ("to_bits", [x]) => {
                bitcast(x, Scalar::int(scalar.filter(|it| it.is_float()).ok_or(Stop::Declined)?.bits(), true))
            }
            ("from_bits", [x]) if scalar.is_some_and(|it| it.bits() == 32) => bitcast(x, Scalar::F32),
            ("from_bits", [x]) if scalar.is_some_and(|it| it.bits() == 64) => bitcast(x, Scalar::F64),
            ("sqrt", [_]) => float(Unary::Sqrt),
            ("fabs", [_]) => float(Unary::Abs),
            ("floor", [_]) => float(Unary::Floor),
            ("ceil", [_]) => float(Unary::Ceil),
            ("trunc", [_]) => float(Unary::Trunc),
            ("rint", [_]) => float(Unary::RoundEven),
            ("fma", [_, _, _]) | ("copysign", [_, _]) => {
                let (op, parts) = (
                    if name == "fma" { Op::Fma } else { Op::Binary(Binary::CopySign) },
                    self.floats(arguments)?,
                );
                real(ir.compute(op, &parts, ir.scalar(parts[0])))
            }
            ("leading_zeros", [x]) if scalar.is_some_and(Scalar::is_int) => {
                real(ir.unary(Unary::LeadingZeros, x.parts[0]))
            }
            ("trailing_zeros", [x]) if scalar.is_some_and(Scalar::is_int) => {
                real(ir.unary(Unary::TrailingZeros, x.parts[0]))
            }
            ("count_ones", [x]) if scalar.is_some_and(Scalar::is_int) => {
                real(ir.unary(Unary::CountOnes, x.parts[0]))
            }
            ("select", [condition, sides @ ..]) if sides.len() == 2 => {
                let sides = self.unify(sides)?.ok_or(Stop::Declined)?;
                Ok(self.select(self.truth(condition)?, &sides[0], &sides[1]))
            }
            ("horner", [x, coefficients]) => {
                let x = self.floats(std::slice::from_ref(x))?[0];
                let scalar = ir.scalar(x);
                let parts = coefficients.parts.iter().rev().map(|&part| ir.cast(part, scalar));
                real(
                    parts
                        .reduce(|sum, next| ir.compute(Op::Fma, &[sum, x, next], scalar))
                        .ok_or(Stop::Declined)?,
                )
            }
            ("promote", [x, y]) => {
                let ty = self.function.promotion.arithmetic(&x.ty, &y.ty).ok_or(Stop::Declined)?.strong();
                Ok(Value::group(Group::Tuple, [self.convert(x, &ty)?, self.convert(y, &ty)?]))
            }
            ("unify", _) => Ok(Value::group(Group::Tuple, self.unify(arguments)?.ok_or(Stop::Declined)?)),
            ("pack", [class, fields @ ..]) => {
                Ok(Value::group(Group::Object(class.as_str().ok_or(Stop::Declined)?.into()), fields.to_vec()))
            }
            ("unpack", [class, object @ Value { ty: Ty::Group(Group::Object(name), _), .. }])
                if class.as_str() == Some(name) =>
            {
                Ok(Value::group(Group::Tuple, object.items()))
            }
            ("require", [condition]) => {
                if self.known_truth(condition)? {
                    Ok(Value::NONE)
                } else {
                    Err(Stop::Declined)
                }
            }
            ("refuse", [message]) => {
                let describe =
                    |piece: &Value| match (piece.as_str(), piece.as_real().and_then(|it| ir.as_int(it))) {
                        (Some(text), _) => text.to_owned(),
                        (_, Some(number)) => number.to_string(),
                        _ if let Ty::Static(Static::DType(element)) = piece.ty => element.to_string(),
                        _ => piece.ty.to_string(),
                    };
                let pieces = if message.as_str().is_some() { vec![message.clone()] } else { message.items() };
                Err(typing(pieces.iter().map(describe).collect::<String>()))
            }
            (_, [x]) if let Some(number) = Number::from_name(name) => self.convert(x, &Ty::Number(number)),
            _ => self.array_intrinsic(name, arguments),
        }
    }

    /// `values` as floats of one type.
    fn floats(&self, values: &[Value]) -> Flow<Vec<Part>> {
        let float = |value: &Value| match value.ty {
            Ty::Literal(Number::Real(_)) => Some(self.ir.cast(value.parts[0], Scalar::F64)),
            _ => value.as_real().filter(|_| !value.ty.is_integral()),
        };
        self.unify(values)?.and_then(|values| values.iter().map(float).collect()).ok_or(Stop::Declined)
    }
}
