//! `treadle.Range`. It is native because one is made for nearly every launch.

use std::fmt;

use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyIterator, PyTuple, PyType};
use smallvec::{SmallVec, smallvec};

use crate::errors::to_exception;
use crate::names::kind;

/// The number of work-items in each of 1, 2 or 3 dimensions. The last varies fastest.
///
/// It reads like a tuple of its sizes.
#[pyclass(frozen, sequence, module = "treadle")]
pub(crate) struct Range(pub treadle_jit::Range);

#[pymethods]
impl Range {
    #[new]
    #[pyo3(signature = (dim0, dim1 = None, dim2 = None))]
    fn new(
        dim0: &Bound<'_, PyAny>,
        dim1: Option<&Bound<'_, PyAny>>,
        dim2: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let size = |object: &Bound<'_, PyAny>| match object.is_instance_of::<PyTuple>() {
            true => Err(PyTypeError::new_err(
                "a size of a Range must be an integer, not a tuple; write `Range(*shape)`",
            )),
            false => size("a Range", object),
        };
        let range = match (dim1, dim2) {
            (None, None) => treadle_jit::Range::new(&[size(dim0)?]),
            (Some(dim1), None) => treadle_jit::Range::new(&[size(dim0)?, size(dim1)?]),
            (Some(dim1), Some(dim2)) => treadle_jit::Range::new(&[size(dim0)?, size(dim1)?, size(dim2)?]),
            (None, Some(_)) => return Err(PyTypeError::new_err("a Range with dim2 needs dim1")),
        };
        range.map(Self).map_err(|error| to_exception(dim0.py(), error))
    }

    /// The size of one dimension.
    fn get<'py>(&self, index: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        self.__getitem__(index)
    }

    /// The number of work-items.
    fn size(&self) -> i64 {
        self.0.count()
    }

    #[getter]
    fn ndim(&self) -> u8 {
        self.0.rank()
    }

    #[getter]
    fn dim0(&self) -> i64 {
        self.dimension(0)
    }

    /// -1 if there is no such dimension.
    #[getter]
    fn dim1(&self) -> i64 {
        self.dimension(1)
    }

    /// -1 if there is no such dimension.
    #[getter]
    fn dim2(&self) -> i64 {
        self.dimension(2)
    }

    fn __len__(&self) -> usize {
        self.0.sizes().len()
    }

    fn __getitem__<'py>(&self, index: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        self.tuple(index.py())?.as_any().get_item(index)
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        self.tuple(py)?.try_iter()
    }

    fn __eq__(&self, other: &Bound<'_, PyAny>) -> PyResult<bool> {
        self.tuple(other.py())?.eq(other)
    }

    fn __hash__(&self, py: Python<'_>) -> PyResult<isize> {
        self.tuple(py)?.hash()
    }

    fn __repr__(&self) -> String {
        self.to_string()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyType>, Bound<'py, PyTuple>)> {
        Ok((py.get_type::<Self>(), self.tuple(py)?))
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Range({})", self.0.sizes().iter().map(i64::to_string).collect::<Vec<_>>().join(", "))
    }
}

impl Range {
    /// `sizes` must have come from a range.
    pub(crate) fn of(sizes: &[i64]) -> Self {
        Self(treadle_jit::Range::new(sizes).expect("the sizes are a range's"))
    }

    fn dimension(&self, index: usize) -> i64 {
        self.0.sizes().get(index).copied().unwrap_or(-1)
    }

    fn tuple<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.0.sizes())
    }
}

/// One size of `what`.
#[inline(always)]
pub(crate) fn size(what: &str, object: &Bound<'_, PyAny>) -> PyResult<i64> {
    object.extract().map_err(|error: PyErr| {
        if error.is_instance_of::<PyOverflowError>(object.py()) {
            PyValueError::new_err(format!("a size of {what} must be from 0 to 2**63 - 1"))
        } else {
            PyTypeError::new_err(format!("a size of {what} must be an integer, not {}", kind(object)))
        }
    })
}

/// The sizes of `what`, from an integer or from several.
pub(crate) fn sizes(what: &str, object: &Bound<'_, PyAny>) -> PyResult<SmallVec<[i64; 4]>> {
    /// Enough to show in a message, and an endless iterator ends.
    const MOST: usize = 16;
    if let Ok(tuple) = object.cast_exact::<PyTuple>() {
        return tuple.iter_borrowed().map(|item| size(what, &item)).collect();
    }
    match (!object.is_instance_of::<PyInt>()).then(|| object.try_iter()) {
        Some(Ok(items)) => items.take(MOST).map(|item| size(what, &item?)).collect(),
        _ => Ok(smallvec![size(what, object)?]),
    }
}
