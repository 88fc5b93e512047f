//! Operators and NumPy's elementwise functions on arrays. Each applies the library's function of numbers.

use treadle_ir::Scalar;

use super::arrays::Array;
use super::binding::Arguments;
use super::classes::as_dtype;
use super::selections::is_sequence;
use super::{Flow, Lowering, Stop, typing};
use crate::promotion::Promotion;
use crate::value::{FunctionId, Static, Ty, Value};
use crate::{Callee, DiagnosticKind, Number, library};

/// The ufunc of each function of `operator`.
const OPERATORS: [(&str, &str); 23] = [
    ("add", "add"),
    ("sub", "subtract"),
    ("mul", "multiply"),
    ("truediv", "divide"),
    ("floordiv", "floor_divide"),
    ("mod", "remainder"),
    ("pow", "power"),
    ("lshift", "left_shift"),
    ("rshift", "right_shift"),
    ("and", "bitwise_and"),
    ("or", "bitwise_or"),
    ("xor", "bitwise_xor"),
    ("neg", "negative"),
    ("pos", "positive"),
    ("invert", "invert"),
    ("inv", "invert"),
    ("abs", "absolute"),
    ("eq", "equal"),
    ("ne", "not_equal"),
    ("lt", "less"),
    ("le", "less_equal"),
    ("gt", "greater"),
    ("ge", "greater_equal"),
];

const METHODS: [&str; 5] = ["astype", "clip", "conj", "conjugate", "round"];

/// The ufuncs whose operands keep their own types.
const EXACT: [&str; 7] = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal", "ldexp"];

/// Whether arrays have an elementwise method of this name.
pub(super) fn is_elementwise_method(name: &str) -> bool {
    METHODS.contains(&name)
}

fn of_operator(name: &str) -> Option<&'static str> {
    OPERATORS.iter().find(|entry| entry.0 == name.trim_end_matches('_')).map(|entry| entry.1)
}

/// NumPy's function of this name, as a value.
fn numpy(name: &str) -> Value {
    Static::Named { name: format!("numpy.{name}").into(), kind: "ufunc".into(), handle: None }.into()
}

fn is_integral(number: Number) -> bool {
    Ty::Number(number).is_integral()
}

impl Lowering<'_, '_> {
    /// Calls `callee` if it works on elements and an argument is an array.
    pub(super) fn call_on_arrays(&mut self, callee: &Callee, arguments: &Arguments) -> Option<Flow> {
        let takes_sequences = self.has_heap()
            && !self.is_library()
            && matches!(callee, Callee::Function { name, .. } if name.starts_with("numpy."));
        let is_array = |value: &Value| value.ty.array_like().is_some() && value.element().is_some();
        if !arguments.values().any(|value| is_array(value) || (takes_sequences && is_sequence(value))) {
            return self.call_on_mixed_numbers(callee, arguments);
        }
        let name = match callee {
            Callee::Method(name) if &**name == "astype" => {
                return Some(match arguments.by_name(&["self", "dtype"]).as_deref() {
                    Some(&[Some(array), Some(dtype)]) => self.as_type(array, dtype),
                    _ => Err(Stop::Declined),
                });
            }
            Callee::Method(name) if is_elementwise_method(name) => name,
            Callee::Function { name, .. } => match name.split_once('.')? {
                ("numpy", name) => name,
                ("builtins", name @ ("abs" | "pow")) => of_operator(name)?,
                ("operator", name) => match (of_operator(name), &arguments.positional[..]) {
                    (Some(ufunc), _) => ufunc,
                    (None, [target, operand]) => {
                        return Some(self.update_array(
                            of_operator(name.strip_prefix('i')?)?,
                            target,
                            operand,
                        ));
                    }
                    _ => return None,
                },
                _ => return None,
            },
            _ => return None,
        };
        let function = library::ufunc(&format!("numpy.{name}")).transpose()?;
        Some(function.map_err(Stop::from).and_then(|function| self.ufunc(name, function, arguments.clone())))
    }

    /// A function's ufuncs give two numbers the types that they give arrays, so `np.maximum(x, 0)` stays float32.
    fn call_on_mixed_numbers(&mut self, callee: &Callee, arguments: &Arguments) -> Option<Flow> {
        let (Callee::Function { name, .. }, [x, y], []) =
            (callee, &arguments.positional[..], &arguments.keywords[..])
        else {
            return None;
        };
        let short = name.strip_prefix("numpy.").filter(|_| self.has_heap() && !self.is_library())?;
        let is_mixed = is_integral(x.ty.number()?) != is_integral(y.ty.number()?);
        let function = library::ufunc(name).ok()?.filter(|_| is_mixed)?;
        let is_binary = function.definition().ok()?.0.parameters.posonlyargs.len() == 2;
        let operands = self.in_numba_types(short, arguments.positional.clone()).ok()?;
        (is_binary && operands != arguments.positional).then(|| self.call_named(name, operands))
    }

    fn as_type(&mut self, array: &Value, dtype: &Value) -> Flow {
        let number = as_dtype(&dtype.ty).and_then(|it| it.number()).ok_or(Stop::Declined)?;
        self.elementwise(Static::NumberClass(number).into(), vec![array.clone()])
    }

    /// `operand` with elements of this type. It may be the same array.
    fn cast_elements(&mut self, operand: Value, number: Number) -> Flow {
        if operand.element() == Some(number) {
            return Ok(operand);
        }
        self.elementwise(Static::NumberClass(number).into(), vec![operand])
    }

    fn ufunc(&mut self, name: &str, function: library::Function, mut arguments: Arguments) -> Flow {
        let definition = self.compiler.callable(FunctionId::Library(function))?.definition.clone();
        let out = match arguments.keywords.iter().position(|keyword| &*keyword.0 == "out") {
            Some(position) => Some(arguments.keywords.remove(position).1),
            None if arguments.positional.len() > definition.parameters.len() => arguments.positional.pop(),
            None => None,
        };
        let bound = arguments.bind(&definition).map_err(|_| Stop::Declined)?;
        let mut operands =
            bound.into_iter().map(|it| self.sequence_as_array(it)).collect::<Flow<Vec<_>>>()?;
        self.force_repeated(&mut operands)?;
        if definition.parameters.posonlyargs.len() == 2 {
            operands = self.in_numba_types(name, operands)?;
        }
        // As library code declines, so that the error names the arrays and not their elements.
        let first = operands[0].element();
        let mut result = self.elementwise(numpy(name), operands).map_err(|stop| match stop {
            Stop::Error(error) if error.kind == DiagnosticKind::Typing && error.location.is_none() => {
                Stop::Declined
            }
            stop => stop,
        })?;
        // Bounds do not widen what they clip, unless they have fractions that it could not hold.
        if let ("clip", Promotion::Numba, Some(first), Some(own)) =
            (name, self.function.promotion, first, result.element())
            && is_integral(first) == is_integral(own)
        {
            result = self.cast_elements(result, first)?;
        }
        let Some(out) = out.filter(|out| !out.is_none()) else { return Ok(result) };
        let out = self.force(out)?;
        // Numba casts to any output.
        if let (Some(from), Some(to)) = (result.element(), out.element())
            && (self.function.promotion == Promotion::NumPy || !self.has_heap())
            && is_integral(to)
            && !is_integral(from)
        {
            return Err(typing(format!("cannot store the {from} result of `{name}` in an array of {to}")));
        }
        self.fill(Array::writable(&out)?, &result)?;
        Ok(out)
    }

    /// An expression of fewer axes would be computed again for each row, so it is made once instead.
    fn force_repeated(&mut self, operands: &mut [Value]) -> Flow<()> {
        let rank = |operand: &Value| operand.ty.array_like().map(|array| array.rank);
        let most = operands.iter().filter_map(rank).max().filter(|_| self.has_heap());
        self.force_each(operands.iter_mut().filter(|operand| rank(operand) < most))
    }

    /// Under Numba's rules, integers take the type of the floats that they meet, and short ones divide as float32.
    fn in_numba_types(&mut self, name: &str, operands: Vec<Value>) -> Flow<Vec<Value>> {
        let (Some(x), Some(y)) = (operands[0].element(), operands[1].element()) else { return Ok(operands) };
        if self.function.promotion != Promotion::Numba || EXACT.contains(&name) {
            return Ok(operands);
        }
        let divides = matches!(name, "divide" | "true_divide");
        let float = match [x, y].into_iter().find(|&number| !is_integral(number)) {
            Some(Number::Complex(part)) => Number::Real(part),
            Some(float) => float,
            None if divides && x.bytes().max(y.bytes()) <= 2 => Number::Real(Scalar::F32),
            None => return Ok(operands),
        };
        let cast = |operand: Value| match operand.element() {
            Some(Number::Real(scalar)) if !scalar.is_float() => self.cast_elements(operand, float),
            _ => Ok(operand),
        };
        operands.into_iter().map(cast).collect()
    }

    /// `target += operand` and its like, by the ufunc with this name.
    fn update_array(&mut self, name: &str, target: &Value, operand: &Value) -> Flow {
        let array = Array::writable(target)?;
        let operand = self.in_numba_types(name, vec![target.clone(), operand.clone()])?.swap_remove(1);
        self.merge_into(array, &operand, numpy(name))?;
        Ok(target.clone())
    }
}
