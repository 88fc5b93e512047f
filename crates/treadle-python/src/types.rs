//! The front end's types as the objects of `treadle.types`.

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use treadle_front::{ArrayType, Element, Field, Layout, Number, Type};
use treadle_ir::Scalar;

use crate::bindings::Bindings;
use crate::errors::{Pending, TypingError, at_edge, check_signals};
use crate::exit::protect_thread;
use crate::host::PythonHost;
use crate::values::{Call, Refusal};

/// The type that `value` has as an argument of a kernel.
#[pyfunction]
#[pyo3(name = "typeof")]
pub(crate) fn type_of<'py>(value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    protect_thread();
    let mut call = Call { takes_collections: true, ..Call::default() };
    if let Err(Refusal(what)) = call.push(value) {
        check_signals(value.py())?;
        let untyped = || TypingError::new_err(format!("the value has no type: it is {what}"));
        return Err(call.blameless.map_or_else(untyped, |exception| *exception));
    }
    let pending = Pending::default();
    let mut host = PythonHost::new(value.py(), &pending);
    let types = host.types(&call.arguments, &call.held);
    to_python(value.py(), &types[0], &host.bindings)
}

/// The types of a signature's arguments, and that of its result if it gives one.
#[pyfunction]
pub(crate) fn parse_signature<'py>(
    py: Python<'py>,
    text: &str,
) -> PyResult<(Bound<'py, PyTuple>, Option<Bound<'py, PyAny>>)> {
    let (signature, none) = (at_edge(py, |_| Ok(treadle_jit::parse_signature(text)?))?, Bindings::default());
    Ok((
        to_tuple(py, &signature.arguments, &none)?,
        signature.result.map(|ty| to_python(py, &ty, &none)).transpose()?,
    ))
}

pub(crate) fn to_python<'py>(py: Python<'py>, ty: &Type, bindings: &Bindings) -> PyResult<Bound<'py, PyAny>> {
    let module = py.import("treadle.types")?;
    let number = |number: &Number| match number {
        Number::Real(Scalar::Bool) => module.getattr("boolean"),
        _ => module.getattr(number.to_string()),
    };
    let element = |element: &Element| match element {
        Element::Number(ty) => number(ty),
        Element::Record(record) => {
            let record = record.get();
            let field = |Field { name, offset, element, shape }: &Field| {
                let one = ArrayType { element: *element, rank: 0, layout: Layout::C, writable: true };
                let mut ty =
                    to_python(py, &element.number().map_or(Type::Array(one), Type::Number), bindings)?;
                if !shape.is_empty() {
                    ty = module.call_method1("NestedArray", (ty, PyTuple::new(py, shape)?))?;
                }
                Ok((name.to_string(), module.call_method1("RecordField", (ty, offset))?))
            };
            let fields = record.fields.iter().map(field).collect::<PyResult<Vec<_>>>()?;
            module.call_method1("Record", (fields, record.bytes))
        }
    };
    match ty {
        Type::None => module.getattr("none"),
        Type::Number(ty) => number(ty),
        Type::Array(array) if array.is_record() => element(&array.element),
        Type::Array(ArrayType { element: ty, rank, layout, writable }) => {
            module.call_method1("Array", (element(ty)?, rank, layout.letter(), !writable))
        }
        Type::Tuple(items) => module.call_method1("Tuple", (to_tuple(py, items, bindings)?,)),
        Type::Optional(ty) => module.call_method1("Optional", (to_python(py, ty, bindings)?,)),
        Type::Member(class, value) => {
            let kind = if class.is_int { "IntEnumMember" } else { "EnumMember" };
            module.call_method1(kind, (bindings.object(py, class.handle), to_python(py, value, bindings)?))
        }
        Type::List(item) => module.call_method1("List", (to_python(py, item, bindings)?,)),
        Type::Set(item) => module.call_method1("Set", (to_python(py, item, bindings)?,)),
        Type::Str(text) => module.call_method1("StringLiteral", (&**text,)),
        Type::Item(rank) => module.call_method1("ItemType", (rank,)),
        Type::NdItem(rank) => module.call_method1("NdItemType", (rank,)),
        Type::Group(rank) => module.call_method1("GroupType", (rank,)),
        Type::LocalAccessor(array) => {
            module.call_method1("LocalAccessorType", (array.rank, element(&array.element)?))
        }
        Type::NamedTuple { class, fields, .. } => {
            let items: Vec<_> = fields.iter().map(|(_, ty)| ty.clone()).collect();
            module.call_method1("NamedTuple", (to_tuple(py, &items, bindings)?, bindings.object(py, *class)))
        }
        Type::NumberClass(ty) => module.call_method1("NumberClass", (number(ty)?,)),
        Type::DType(ty) => module.call_method1("DType", (element(ty)?,)),
        Type::Function(handle) => module.call_method1("Dispatcher", (bindings.object(py, *handle),)),
        other => module.call_method1("Opaque", (other.to_string(),)),
    }
}

pub(crate) fn to_tuple<'py>(
    py: Python<'py>,
    types: &[Type],
    bindings: &Bindings,
) -> PyResult<Bound<'py, PyTuple>> {
    PyTuple::new(py, types.iter().map(|ty| to_python(py, ty, bindings)).collect::<PyResult<Vec<_>>>()?)
}
