//! NumPy's dtypes as the elements of arrays.

use numpy::npyffi::NPY_TYPES;
use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyType;
use treadle_front::{Element, Field, Number, RecordId, RecordType};
use treadle_ir::Scalar;

use crate::values::{MAX_DEPTH, Refusal};

/// `what` is what has the dtype, for a refusal: "an array of".
#[inline(always)]
pub(crate) fn element(what: &str, dtype: &Bound<'_, PyArrayDescr>) -> Result<Element, Refusal> {
    match number(dtype) {
        Some(number) => Ok(number.into()),
        None => record(what, dtype, 0),
    }
}

#[inline(always)]
pub(crate) fn number(dtype: &Bound<'_, PyArrayDescr>) -> Option<Number> {
    // Extensions define dtypes of their own, with the kinds and sizes of these.
    if !(0..=NPY_TYPES::NPY_HALF as _).contains(&dtype.num()) || dtype.is_native_byteorder() == Some(false) {
        return None;
    }
    Some(match (dtype.kind(), dtype.itemsize()) {
        (b'b', _) => Number::Real(Scalar::Bool),
        (kind @ (b'i' | b'u'), bytes) => Number::Real(Scalar::int(8 * bytes as u32, kind == b'i')),
        (b'f', 2) => Number::Half,
        (b'f', 4) => Number::Real(Scalar::F32),
        (b'f', 8) => Number::Real(Scalar::F64),
        (b'c', 8) => Number::Complex(Scalar::F32),
        (b'c', 16) => Number::Complex(Scalar::F64),
        _ => return None,
    })
}

/// Read afresh for each launch, since the names of a dtype can be assigned.
#[inline(never)]
fn record(what: &str, dtype: &Bound<'_, PyArrayDescr>, depth: u32) -> Result<Element, Refusal> {
    let names = dtype.names().filter(|names| !names.is_empty());
    let (Some(names), Ok(bytes @ 1..)) = (names, u32::try_from(dtype.itemsize())) else {
        return Err(Refusal(match dtype.is_native_byteorder() {
            Some(false) => format!("{what} dtype {dtype}, which is byte-swapped; convert it with `astype`"),
            _ => format!("{what} dtype {dtype}, which kernels do not support"),
        }));
    };
    if depth >= MAX_DEPTH {
        return Err(Refusal(format!("records nested more than {MAX_DEPTH} deep")));
    }
    let field = |name: String| {
        let (mut dtype, offset) = dtype.get_field(&name)?;
        let mut shape = Vec::new();
        while dtype.has_subarray() {
            shape.extend(dtype.shape().into_iter().map(|extent| extent as u32));
            dtype = dtype.base();
        }
        let element = match number(&dtype) {
            Some(number) => number.into(),
            None => record(&format!("{what} a record whose field `{name}` is of"), &dtype, depth + 1)?,
        };
        Ok(Field { name: name.into(), offset: offset as u32, element, shape })
    };
    let fields = names.into_iter().map(field).collect::<Result<_, Refusal>>()?;
    Ok(Element::Record(RecordId::new(RecordType { bytes, fields })))
}

/// The dtype of a NumPy dtype or class, of a name, or of one of `treadle.types`.
pub(crate) fn as_dtype<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyArrayDescr>> {
    static AS_DTYPE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    if object.is_instance_of::<PyType>() || object.is_instance_of::<PyArrayDescr>() {
        return PyArrayDescr::new(object.py(), object);
    }
    Ok(AS_DTYPE.import(object.py(), "treadle.types", "as_dtype")?.call1((object,))?.cast_into()?)
}
