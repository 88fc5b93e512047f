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
    match plain(dtype) {
        Some(element) => Ok(element),
        None => record(what, dtype, 0),
    }
}

#[inline(always)]
pub(crate) fn number(dtype: &Bound<'_, PyArrayDescr>) -> Option<Number> {
    plain(dtype)?.number()
}

#[inline(always)]
fn plain(dtype: &Bound<'_, PyArrayDescr>) -> Option<Element> {
    // Extensions define dtypes of their own, with the kinds and sizes of these.
    static BY_NUMBER: [Option<Element>; NPY_TYPES::NPY_HALF as usize + 1] = {
        use NPY_TYPES::*;
        let mut table = [None; _];
        table[NPY_BOOL as usize] = Some(Element::Number(Number::Real(Scalar::Bool)));
        table[NPY_BYTE as usize] = Some(Element::Number(Number::Real(Scalar::I8)));
        table[NPY_UBYTE as usize] = Some(Element::Number(Number::Real(Scalar::U8)));
        table[NPY_SHORT as usize] = Some(Element::Number(Number::Real(Scalar::I16)));
        table[NPY_USHORT as usize] = Some(Element::Number(Number::Real(Scalar::U16)));
        table[NPY_INT as usize] = Some(Element::Number(Number::Real(Scalar::I32)));
        table[NPY_UINT as usize] = Some(Element::Number(Number::Real(Scalar::U32)));
        table[NPY_LONG as usize] = Some(Element::Number(Number::Real(Scalar::I64)));
        table[NPY_ULONG as usize] = Some(Element::Number(Number::Real(Scalar::U64)));
        table[NPY_LONGLONG as usize] = Some(Element::Number(Number::Real(Scalar::I64)));
        table[NPY_ULONGLONG as usize] = Some(Element::Number(Number::Real(Scalar::U64)));
        table[NPY_HALF as usize] = Some(Element::Number(Number::Half));
        table[NPY_FLOAT as usize] = Some(Element::Number(Number::Real(Scalar::F32)));
        table[NPY_DOUBLE as usize] = Some(Element::Number(Number::Real(Scalar::F64)));
        table[NPY_CFLOAT as usize] = Some(Element::Number(Number::Complex(Scalar::F32)));
        table[NPY_CDOUBLE as usize] = Some(Element::Number(Number::Complex(Scalar::F64)));
        table
    };
    const { assert!(size_of::<std::ffi::c_long>() == 8) };
    *BY_NUMBER.get(dtype.num() as usize).filter(|_| dtype.is_native_byteorder() != Some(false))?
}

/// Read afresh for each launch, since the names of a dtype can be assigned.
#[inline(never)]
fn record(what: &str, dtype: &Bound<'_, PyArrayDescr>, depth: u32) -> Result<Element, Refusal> {
    let names = dtype.names().filter(|names| !names.is_empty());
    let (Some(names), Ok(bytes @ 1..)) = (names, u32::try_from(dtype.itemsize())) else {
        return Err(Refusal(match dtype.is_native_byteorder() {
            Some(false) => format!("{what} dtype {dtype}, which is byte-swapped; convert it with `astype`"),
            _ => format!("{what} dtype {dtype}, which compiled code does not support"),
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
