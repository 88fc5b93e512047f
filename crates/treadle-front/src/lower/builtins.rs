//! The functions that make or inspect compile-time values, which library code therefore cannot write.

use ruff_python_ast::Operator;
use treadle_ir::{Binary, Constant, Scalar, Unary};

use super::binding::Arguments;
use super::classes::{as_dtype, is_instance};
use super::{Flow, Lowering, Stop, typing};
use crate::promotion::Promotion;
use crate::value::{Group, Static, Ty, Value};
use crate::{Element, Number};

impl<'c, 'h> Lowering<'c, 'h> {
    /// The compiler's overload of the function with this dotted name, if it has one.
    pub(super) fn builtin(&mut self, name: &str, arguments: &Arguments) -> Option<Flow> {
        let positional = &arguments.positional[..];
        let function: fn(&mut Self, &[Value]) -> Flow = match (name, &arguments.keywords[..]) {
            ("builtins.print", _) => return Some(self.print(arguments)),
            ("builtins.enumerate", [(keyword, start)]) if &**keyword == "start" => {
                return Some(self.enumerate(&[positional, std::slice::from_ref(start)].concat()));
            }
            ("builtins.zip", [(keyword, strict)]) if &**keyword == "strict" => {
                return Some(self.known_truth(strict).and_then(|is_strict| self.zip(positional, is_strict)));
            }
            ("builtins.enumerate", _) => Self::enumerate,
            ("builtins.zip", _) => |this, iterables| this.zip(iterables, false),
            ("builtins.range", _) => Self::range,
            ("treadle.prange", _) => Self::signed_range,
            ("builtins.reversed", _) => |this, arguments| {
                let sequence = &this.in_order(only(arguments)?)?;
                let length = Value::int(this.length(sequence)?);
                this.group(Group::Reversed, vec![sequence.clone(), length])
            },
            ("builtins.len", _) => |this, arguments| this.length(only(arguments)?).map(Value::int),
            ("builtins.tuple", _) => |this, arguments| {
                let items = if arguments.is_empty() { Vec::new() } else { this.spread(only(arguments)?)? };
                this.group(Group::Tuple, items)
            },
            ("builtins.slice", _) => |this, bounds| match bounds {
                [stop] => this.slice(&[Value::NONE, stop.clone(), Value::NONE]),
                [start, stop] => this.slice(&[start.clone(), stop.clone(), Value::NONE]),
                [_, _, _] => this.slice(bounds),
                _ => Err(Stop::Declined),
            },
            ("builtins.min", _) => |this, values| this.extreme(Binary::Min, values),
            ("builtins.max", _) => |this, values| this.extreme(Binary::Max, values),
            ("builtins.abs", _) => Self::absolute,
            // These two follow their caller's promotion, as the operators do.
            ("builtins.pow", _) => |this, operands| {
                let [x, y] = operands else { return Err(Stop::Declined) };
                this.arithmetic(Operator::Pow, x, y)
            },
            ("builtins.divmod", _) => |this, operands| {
                let [x, y] = operands else { return Err(Stop::Declined) };
                let pair =
                    [this.arithmetic(Operator::FloorDiv, x, y)?, this.arithmetic(Operator::Mod, x, y)?];
                Ok(Value::group(Group::Tuple, pair))
            },
            ("builtins.float", _) => |this, arguments| {
                let text = only(arguments)?.as_str().ok_or(Stop::Declined)?;
                let value =
                    text.trim().parse().map_err(|_| typing(format!("cannot convert {text:?} to a float")))?;
                Ok(this.literal(&[Constant::float(Scalar::F64, value)]))
            },
            ("builtins.ord", _) => |this, arguments| {
                let character: Option<char> = only(arguments)?.as_str().and_then(|text| text.parse().ok());
                let code = u32::from(character.ok_or(Stop::Declined)?);
                Ok(this.literal(&[Constant::int(Scalar::I64, code.into())]))
            },
            ("builtins.str", _) => |this, arguments| {
                let value = only(arguments)?;
                if value.ty.number().is_none() && value.as_str().is_none() {
                    return Err(Stop::Declined);
                }
                this.text(vec![value.clone()])
            },
            ("builtins.complex", _) => Self::complex,
            ("builtins.isinstance", _) => |this, arguments| {
                let [value, class] = arguments else { return Err(Stop::Declined) };
                Ok(Value::bool(this.ir.bool(is_instance(&value.ty, &class.ty)?)))
            },
            ("builtins.type", _) => |_, arguments| {
                Ok(Static::NumberClass(only(arguments)?.ty.number().ok_or(Stop::Declined)?).into())
            },
            ("numpy.dtype", _) => |_, arguments| Ok(Static::DType(dtype(arguments)?).into()),
            ("numpy.finfo", _) => |_, arguments| limits(dtype(arguments)?, Scalar::is_float),
            ("numpy.iinfo", _) => |_, arguments| limits(dtype(arguments)?, Scalar::is_int),
            _ => return self.construct_container(name, arguments),
        };
        Some(if arguments.keywords.is_empty() { function(self, positional) } else { Err(Stop::Declined) })
    }

    pub(super) fn known_truth(&mut self, value: &Value) -> Flow<bool> {
        let known = self.known_int(self.truth(value)?)?;
        known.map(|truth| truth != 0).ok_or_else(|| typing("this condition must be known at compile time"))
    }

    fn enumerate(&mut self, arguments: &[Value]) -> Flow {
        let (iterable, start) = match arguments {
            [iterable] => (iterable, self.ir.int(0)),
            [iterable, start] => (iterable, self.as_int64(start, "OverflowError", "start")?),
            _ => return Err(Stop::Declined),
        };
        let iterable = self.in_order(iterable)?;
        self.group(Group::Enumerate, vec![iterable, Value::int(start)])
    }

    fn absolute(&mut self, arguments: &[Value]) -> Flow {
        let mut value = only(arguments)?.clone();
        let scalar = value.ty.scalar().ok_or(Stop::Declined)?;
        if scalar.is_signed() || scalar.is_float() {
            value.parts[0] = self.ir.unary(Unary::Abs, value.parts[0]);
        }
        Ok(value)
    }

    /// A complex64 if its parts are float32, and otherwise a complex128.
    fn complex(&mut self, arguments: &[Value]) -> Flow {
        let [real, imaginary] = arguments else { return Err(Stop::Declined) };
        let (Some(x), Some(y)) = (real.as_real(), imaginary.as_real()) else { return Err(Stop::Declined) };
        let is_weak = |ty: &Ty| matches!(ty, Ty::Literal(_)) && self.function.promotion == Promotion::NumPy;
        let mut strong = arguments.iter().filter(|value| !is_weak(&value.ty)).peekable();
        let is_single = strong.peek().is_some() && strong.all(|value| value.ty.scalar() == Some(Scalar::F32));
        let part = if is_single { Scalar::F32 } else { Scalar::F64 };
        Ok(Value {
            ty: Ty::Number(Number::Complex(part)),
            parts: [x, y].map(|it| self.ir.cast(it, part))[..].into(),
        })
    }
}

fn only(arguments: &[Value]) -> Flow<&Value> {
    if let [value] = arguments { Ok(value) } else { Err(Stop::Declined) }
}

fn dtype(arguments: &[Value]) -> Flow<Element> {
    let ty = &only(arguments)?.ty;
    as_dtype(ty).or(ty.number().map(Element::Number)).ok_or(Stop::Declined)
}

fn limits(element: Element, is_suitable: fn(Scalar) -> bool) -> Flow {
    let Element::Number(Number::Real(scalar) | Number::Complex(scalar)) = element else {
        return Err(Stop::Declined);
    };
    is_suitable(scalar).then(|| Static::Limits(scalar).into()).ok_or(Stop::Declined)
}
