//! `value.name`.

use treadle_ir::{Constant, Scalar};

use super::arrays::Array;
use super::binding::Arguments;
use super::memory::ALLOCATORS;
use super::ufuncs::is_elementwise_method;
use super::{Flow, Lowering, libdevice, typing};
use crate::public::short_name;
use crate::value::{Group, Static, Ty, Value};
use crate::{Callee, Element, Number, library};

impl Lowering<'_, '_> {
    pub(super) fn attribute(&mut self, value: Value, name: &str) -> Flow {
        let missing = || typing(format!("{} has no attribute `{name}`", value.ty));
        match &value.ty {
            Ty::Static(Static::Named { name: owner, handle, .. }) => {
                let path = format!("{owner}.{name}");
                match handle {
                    _ if is_in_cuda(&path) || is_ufunc_method(owner, name) => self.external(path.into()),
                    Some(handle) => {
                        let object = self.compiler.host.attribute(*handle, name)?.ok_or_else(missing)?;
                        self.object(&object)
                    }
                    None if self.is_library() => self.external(path.into()),
                    None => Err(typing(format!("`{}` is not a name that Treadle has", short_name(&path)))),
                }
            }
            Ty::Static(Static::Module(module)) => self.member(module.member(name)?.ok_or_else(missing)?),
            _ => {
                let (attribute, method) = (Callee::Attribute(name.into()), Callee::Method(name.into()));
                let is_built_in = is_elementwise_method(name)
                    || super::strings::has_method(&value, name)
                    || library::overloads(&method).next().is_some();
                if let Some(known) = self.expression_attribute(&value, name)? {
                    return Ok(known);
                }
                if value.ty.is_pending() && is_built_in {
                    return Ok(Value::group(Group::Method(name.into()), [value]));
                }
                let arguments = Arguments::from(vec![self.force(value)?]);
                self.resolve(&attribute, &arguments)?.or_else(|refusal| {
                    if !is_built_in && self.compiler.user_overloads(&method)?.is_empty() {
                        return Err(self.refuse(&attribute, "attribute", &arguments, refusal));
                    }
                    Ok(Value::group(Group::Method(name.into()), arguments.positional))
                })
            }
        }
    }

    pub(super) fn built_in_attribute(&self, value: &Value, name: &str) -> Option<Value> {
        let int = |value: u32| Value::int(self.ir.int(value));
        Some(match (&value.ty, name) {
            (Ty::Array(array), _) => {
                let field = || self.field_attribute(value, name);
                let own = || self.array_attribute(Array::of(value).ok()?, name);
                // To users, a record is not an array, and may have a field such as `size`.
                if array.is_record() && !self.is_library() {
                    field().or_else(own)
                } else {
                    own().or_else(field)
                }?
            }
            (Ty::Group(Group::NamedTuple(class), _) | Ty::Static(Static::TupleClass(class)), "_fields") => {
                Value::group(Group::Tuple, class.fields.iter().cloned().map(Value::string))
            }
            (Ty::Group(Group::Member(_), _), "value") => value.items().swap_remove(0),
            (Ty::Group(Group::Member(class), _), _) if class.is_int => {
                self.built_in_attribute(&value.items()[0], name)?
            }
            (Ty::Group(Group::NamedTuple(class), _), _) => {
                value.items().swap_remove(class.fields.iter().position(|field| **field == *name)?)
            }
            (&(Ty::Number(number) | Ty::Literal(number)), _) => {
                let component = |part| Value {
                    ty: Ty::Number(if let Number::Complex(part) = number {
                        Number::Real(part)
                    } else {
                        number
                    }),
                    parts: [part][..].into(),
                };
                match name {
                    "real" => component(value.parts[0]),
                    "imag" => {
                        component(value.parts.get(1).copied().unwrap_or(self.ir.number(number.part(), 0)))
                    }
                    "dtype" => Static::DType(number.into()).into(),
                    "itemsize" => int(number.bytes()),
                    "ndim" => int(0),
                    _ => return None,
                }
            }
            (Ty::Group(Group::Range(_) | Group::Slice, _), _) => {
                value.items().swap_remove(["start", "stop", "step"].iter().position(|&bound| bound == name)?)
            }
            (
                Ty::Static(Static::Item(rank) | Static::NdItem(rank) | Static::WorkGroup(rank)),
                "dimensions",
            ) => int((*rank).into()),
            (Ty::Static(Static::DType(element)), "type") => Static::NumberClass(element.number()?).into(),
            (Ty::Static(Static::DType(number)), "itemsize") => int(number.bytes()),
            (Ty::Static(Static::DType(number)), "name") => Value::string(number.to_string()),
            (Ty::Static(Static::DType(Element::Record(_))), "kind") => Value::string("V"),
            // NumPy's letter for each kind is the first of its types' names.
            (Ty::Static(Static::DType(number)), "kind") => Value::string(&number.to_string()[..1]),
            (Ty::Static(Static::Limits(scalar)), "dtype") => {
                Static::DType(Number::Real(*scalar).into()).into()
            }
            (Ty::Static(Static::Limits(scalar)), _) => {
                let constant = limit(*scalar, name)?;
                Value::real(constant.scalar(), self.ir.constant(constant))
            }
            _ => return None,
        })
    }
}

/// Whether `path` is a device-side name of `treadle.cuda`, or a namespace of them.
fn is_in_cuda(path: &str) -> bool {
    let is_under =
        |name: &str| name.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    let mut names = library::names().chain(ALLOCATORS).chain(libdevice::MODULES);
    path.starts_with("treadle.cuda.") && (names.any(is_under) || libdevice::find(path).is_some())
}

fn is_ufunc_method(owner: &str, name: &str) -> bool {
    owner.starts_with("numpy.") && matches!(name, "reduce" | "accumulate")
}

/// An attribute of `np.iinfo` or `np.finfo`.
fn limit(scalar: Scalar, name: &str) -> Option<Constant> {
    let int = |value: i32| Some(Constant::int(Scalar::I64, value.into()));
    let (fraction_bits, max_exponent, digits, max) = match (scalar, name) {
        (_, "bits") => return int(scalar.bits() as i32),
        (Scalar::F32, _) => {
            (f32::MANTISSA_DIGITS as i32 - 1, f32::MAX_EXP, f32::DIGITS as i32, f32::MAX.into())
        }
        (Scalar::F64, _) => (f64::MANTISSA_DIGITS as i32 - 1, f64::MAX_EXP, f64::DIGITS as i32, f64::MAX),
        (_, "min") => return Some(Constant::int(scalar, scalar.limits().0)),
        (_, "max") => return Some(Constant::int(scalar, scalar.limits().1)),
        _ => return None,
    };
    let (epsilon, tiny) = (2f64.powi(-fraction_bits), 2f64.powi(2 - max_exponent));
    let value = match name {
        "max" => max,
        "min" => -max,
        "eps" => epsilon,
        "epsneg" => epsilon / 2.0,
        "tiny" | "smallest_normal" => tiny,
        "smallest_subnormal" => tiny * epsilon,
        "resolution" => 1.0 / 10f64.powi(digits),
        "precision" => return int(digits),
        "nmant" => return int(fraction_bits),
        "nexp" | "iexp" => return int(scalar.bits() as i32 - 1 - fraction_bits),
        "maxexp" => return int(max_exponent),
        "minexp" => return int(2 - max_exponent),
        "machep" => return int(-fraction_bits),
        "negep" => return int(-fraction_bits - 1),
        _ => return None,
    };
    Some(Constant::float(scalar, value))
}
