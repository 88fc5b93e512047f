//! What an algorithm gives, as Python's objects.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use numpy::{PY_ARRAY_API, PyArrayDescrMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PySlice, PyTuple};
use treadle_algorithms::{Array, Memory, Scalar, Sequence, Term};
use treadle_runtime::Block;

use crate::errors::to_exception;
use crate::results::number_dtype;
use crate::strided::Strided;
use crate::views::wrap;

pub(super) enum Outcome {
    Nothing,
    Scalar(Scalar),
    Sequence(Sequence),
    Counted(Sequence, i64),
}

impl From<()> for Outcome {
    fn from((): ()) -> Self {
        Self::Nothing
    }
}

impl From<Scalar> for Outcome {
    fn from(scalar: Scalar) -> Self {
        Self::Scalar(scalar)
    }
}

impl From<Sequence> for Outcome {
    fn from(sequence: Sequence) -> Self {
        Self::Sequence(sequence)
    }
}

impl From<(Sequence, i64)> for Outcome {
    fn from((sequence, count): (Sequence, i64)) -> Self {
        Self::Counted(sequence, count)
    }
}

/// The `base` of an array that an algorithm allocated. A capsule is much quicker to make than an object of a class.
#[expect(unsafe_code, reason = "PyO3's capsules would box the handle again")]
fn owner(py: Python<'_>, block: Arc<Block>) -> PyResult<Bound<'_, PyAny>> {
    unsafe extern "C" fn release(capsule: *mut ffi::PyObject) {
        // SAFETY: it is the capsule that is made below, and it goes only once.
        unsafe { Arc::decrement_strong_count(ffi::PyCapsule_GetPointer(capsule, null()).cast::<Block>()) }
    }
    let pointer = Arc::into_raw(block).cast_mut().cast();
    // SAFETY: it gives a new reference, or else null.
    unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyCapsule_New(pointer, null(), Some(release))) }
}

/// `is_placed` says whether arrays are to be `treadle.Array`s, and not NumPy's.
pub(super) fn deliver<'py>(
    py: Python<'py>,
    outcome: &Outcome,
    out: Option<&Bound<'py, PyAny>>,
    is_placed: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let sequence = |sequence: &Sequence| match out {
        Some(out) => start_of(out, sequence.length()),
        None => map_arrays(py, sequence.source(), &|array| to_python(py, array, is_placed)),
    };
    match outcome {
        Outcome::Nothing => Ok(py.None().into_bound(py)),
        Outcome::Sequence(result) => sequence(result),
        Outcome::Counted(result, count) => Ok((sequence(result)?, count).into_pyobject(py)?.into_any()),
        Outcome::Scalar(_) if out.is_some() => {
            Err(PyTypeError::new_err("`out` is for a sequence of results"))
        }
        Outcome::Scalar(Scalar(columns)) => map_arrays(py, columns, &|array| {
            if !is_placed && let Memory::Heap(_) = array.memory() {
                return first_element(py, array);
            }
            let array = to_python(py, array, is_placed)?;
            match is_placed {
                true => py.import("treadle.algorithms._scalars")?.call_method1("only_element", (array,)),
                false => array.get_item(0),
            }
        }),
    }
}

/// As NumPy's scalar. The array must be in the host's memory, and have an element.
#[expect(unsafe_code, reason = "NumPy makes a scalar from an address")]
fn first_element<'py>(py: Python<'py>, array: &Array) -> PyResult<Bound<'py, PyAny>> {
    let (dtype, place) = (number_dtype(py, array.number())?, array.address() as *mut c_void);
    // SAFETY: it copies one element of that dtype, which it only borrows, and gives a new reference.
    unsafe {
        Bound::from_owned_ptr_or_err(
            py,
            PY_ARRAY_API.PyArray_Scalar(py, place, dtype.as_dtype_ptr(), null_mut()),
        )
    }
}

/// As much of `out` as was written.
fn start_of<'py>(out: &Bound<'py, PyAny>, length: i64) -> PyResult<Bound<'py, PyAny>> {
    match out.cast::<PyTuple>() {
        Ok(tuple) => {
            let parts = tuple.iter().map(|part| start_of(&part, length)).collect::<PyResult<Vec<_>>>()?;
            Ok(PyTuple::new(out.py(), parts)?.into_any())
        }
        Err(_) if out.len()? == length as usize => Ok(out.clone()),
        Err(_) => out.get_item(PySlice::new(out.py(), 0, length as isize, 1)),
    }
}

fn map_arrays<'py>(
    py: Python<'py>,
    columns: &Term,
    convert: &dyn Fn(&Array) -> PyResult<Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    if let Term::Array(array) = columns {
        return convert(array);
    }
    let parts =
        columns.items().iter().map(|item| map_arrays(py, item, convert)).collect::<PyResult<Vec<_>>>()?;
    Ok(PyTuple::new(py, parts)?.into_any())
}

fn to_python<'py>(py: Python<'py>, array: &Array, is_placed: bool) -> PyResult<Bound<'py, PyAny>> {
    let dtype = number_dtype(py, array.number())?;
    let Memory::Heap(block) = array.memory() else {
        let view =
            array.view().map_err(|error| to_exception(py, error))?.expect("a result has its own memory");
        let device = view.device();
        let arrays = py.import("treadle.arrays")?;
        let placed =
            arrays.getattr("Array")?.call_method1("_of", (Strided::new(view, device, &dtype, true),))?;
        return if is_placed { Ok(placed) } else { arrays.call_method1("asnumpy", (placed,)) };
    };
    let axes: [&[u64]; 2] = [&[array.length() as u64], &[array.stride() as u64]];
    let host = wrap(dtype, array.address(), axes, true, owner(py, block.clone())?)?;
    if is_placed { py.import("treadle.arrays")?.call_method1("from_dlpack", (host,)) } else { Ok(host) }
}
