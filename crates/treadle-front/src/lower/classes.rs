//! Classes and dtypes as compile-time values.

use treadle_ir::Scalar;

use super::{Flow, typing};
use crate::containers::Kind;
use crate::value::{Group, Static, Ty};
use crate::{Element, Number};

/// The type that `np.dtype` would make of a value of type `ty`.
pub(super) fn as_dtype(ty: &Ty) -> Option<Element> {
    let number = match ty {
        Ty::Static(Static::DType(element)) => return Some(*element),
        Ty::Static(Static::NumberClass(number)) => Some(*number),
        Ty::Static(Static::Str(name)) => Number::from_name(name).or_else(|| from_code(name)),
        Ty::Static(Static::Named { name, .. }) => match name.strip_prefix("builtins.")? {
            "bool" => Some(Number::Real(Scalar::Bool)),
            "int" => Some(Number::Real(Scalar::I64)),
            "float" => Some(Number::Real(Scalar::F64)),
            "complex" => Some(Number::Complex(Scalar::F64)),
            _ => None,
        },
        _ => None,
    };
    number.map(Element::Number)
}

/// The type with a letter for its kind and a size in bytes, such as `f8`.
fn from_code(code: &str) -> Option<Number> {
    let (letter, bytes) = code.split_at_checked(1)?;
    let kind = ["int", "uint", "float", "complex"].into_iter().find(|kind| kind.starts_with(letter))?;
    Number::from_name(&format!("{kind}{}", 8 * u32::from(bytes.parse::<u8>().ok()?)))
}

/// `isinstance` of a value of type `ty`. Python's classes of numbers take every width, but
/// `float` does not take float16, which library code could not compute with.
pub(super) fn is_instance(ty: &Ty, class: &Ty) -> Flow<bool> {
    let unknown = || typing(format!("`isinstance` cannot test for {class}"));
    let name = match class {
        Ty::Group(Group::Tuple, classes) => {
            return classes.iter().try_fold(false, |found, class| Ok(found || is_instance(ty, class)?));
        }
        Ty::Static(Static::NumberClass(number)) => return Ok(ty.number() == Some(*number)),
        Ty::Static(Static::TupleClass(class)) => {
            return Ok(matches!(ty, Ty::Group(Group::NamedTuple(own), _) if own == class));
        }
        Ty::Static(Static::Named { kind, handle, .. }) if &**kind == "enum" => {
            return Ok(matches!(ty, Ty::Group(Group::Member(own), _) if Some(own.handle) == *handle));
        }
        Ty::Static(Static::Named { name, .. }) => name,
        _ => return Err(unknown()),
    };
    let (module, name) = (name.split('.').next(), name.rsplit('.').next());
    let is = |test: fn(Scalar) -> bool| ty.scalar().is_some_and(test);
    let (is_bool, is_complex) =
        (is(|it| it == Scalar::Bool), matches!(ty.number(), Some(Number::Complex(_))));
    let is_floating = is(Scalar::is_float) || ty.is_half();
    Ok(match (module.unwrap_or_default(), name.unwrap_or_default()) {
        ("builtins", "bool") | ("treadle", "Boolean") => is_bool,
        ("builtins", "int") | ("numbers", "Integral") => ty.is_integral(),
        ("numpy", "integer") | ("treadle", "Integer") => is(Scalar::is_int),
        ("numpy", "signedinteger") => is(Scalar::is_signed),
        ("numpy", "unsignedinteger") => is(Scalar::is_unsigned),
        ("builtins", "float") => is(Scalar::is_float),
        ("numpy", "floating") | ("treadle", "Float") => is_floating,
        ("builtins", "complex") | ("numpy", "complexfloating") | ("treadle", "Complex") => is_complex,
        ("numpy", "inexact") => is_floating || is_complex,
        ("numbers", "Real") => ty.is_integral() || is_floating,
        ("numpy", "number") | ("treadle", "Number") => ty.number().is_some() && !is_bool,
        ("numpy", "generic") | ("numbers", "Number" | "Complex") => ty.number().is_some(),
        ("numpy", "ndarray") | ("treadle", "Array") => ty.array_like().is_some(),
        ("numpy", "void" | "record") | ("treadle", "Record") => {
            matches!(ty, Ty::Array(array) if array.is_record())
        }
        ("numpy", "dtype") => matches!(ty, Ty::Static(Static::DType(_))),
        ("builtins", "tuple") => ty.tuple_items().is_some(),
        ("builtins", "range") => matches!(ty, Ty::Group(Group::Range(_), _)),
        ("builtins", "slice") => matches!(ty, Ty::Group(Group::Slice, _)),
        ("builtins", "str") => matches!(ty, Ty::Static(Static::Str(_)) | Ty::Group(Group::Text, _)),
        ("builtins", "list") | ("treadle", "List") => {
            matches!(ty, Ty::Container(it) if it.kind == Kind::List)
        }
        ("builtins", "set") => matches!(ty, Ty::Container(it) if it.kind == Kind::Set),
        ("builtins", "dict" | "bytes") => false,
        ("builtins", "object") => true,
        ("treadle" | "intrinsics", "Item") => matches!(ty, Ty::Static(Static::Item(_))),
        ("treadle" | "intrinsics", "NdItem") => matches!(ty, Ty::Static(Static::NdItem(_))),
        ("treadle" | "intrinsics", "Group") => matches!(ty, Ty::Static(Static::WorkGroup(_))),
        _ => return Err(unknown()),
    })
}
