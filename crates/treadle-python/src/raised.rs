//! The exception for a fault in a routine: the class and arguments that CPython would give, and a note.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyComplex, PyFloat, PyInt, PyString, PyTuple};
use treadle_front::{Number, Raise, Thrown};
use treadle_ir::{Exception, Scalar};
use treadle_jit::Procedure;
use treadle_runtime::Fault;

use crate::bindings::Bindings;

#[cold]
pub(crate) fn raised(py: Python<'_>, fault: &Fault, procedure: &Procedure, bindings: &Bindings) -> PyErr {
    let noted = instance(py, fault, procedure, bindings).and_then(|exception| {
        exception.call_method1("add_note", (procedure.describe_place(fault.span),))?;
        Ok(PyErr::from_value(exception))
    });
    noted.unwrap_or_else(|error| error)
}

fn instance<'py>(
    py: Python<'py>,
    fault: &Fault,
    procedure: &Procedure,
    bindings: &Bindings,
) -> PyResult<Bound<'py, PyAny>> {
    // The library also raises NumPy's exceptions, by their dotted names.
    let builtin = |name: &str| {
        let (module, name) = name.rsplit_once('.').unwrap_or(("builtins", name));
        py.import(module)?.getattr(name)
    };
    match &fault.exception {
        Exception::Builtin(name) if fault.message.is_empty() => builtin(name)?.call0(),
        Exception::Builtin(name) => builtin(name)?.call1((&fault.message,)),
        Exception::Custom { name, handle } => {
            let Raise { class, arguments } = &procedure.raises[*handle as usize];
            let class = class.map_or_else(|| builtin(name), |it| Ok(bindings.object(py, it).clone()))?;
            class.call1(tuple(py, arguments, &mut fault.message.split(' '))?)
        }
    }
}

fn tuple<'py, 'a>(
    py: Python<'py>,
    items: &[Thrown],
    numbers: &mut impl Iterator<Item = &'a str>,
) -> PyResult<Bound<'py, PyTuple>> {
    let item = |item: &Thrown| match item {
        Thrown::None => Ok(py.None().into_bound(py)),
        Thrown::Tuple(items) => tuple(py, items, numbers).map(Bound::into_any),
        Thrown::Text(pieces) => {
            let pieces = pieces.iter().filter_map(|piece| piece.as_deref().or_else(|| numbers.next()));
            Ok(PyString::new(py, &pieces.collect::<String>()).into_any())
        }
        Thrown::Number(Number::Real(Scalar::Bool)) => (numbers.next() == Some("True")).into_bound_py_any(py),
        Thrown::Number(number) => match number {
            Number::Real(scalar) if scalar.is_int() => py.get_type::<PyInt>(),
            Number::Complex(_) => py.get_type::<PyComplex>(),
            _ => py.get_type::<PyFloat>(),
        }
        .call1((numbers.next(),)),
    };
    PyTuple::new(py, items.iter().map(item).collect::<PyResult<Vec<_>>>()?)
}
