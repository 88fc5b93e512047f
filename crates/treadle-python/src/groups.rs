//! `treadle.NdRange` and `treadle.LocalAccessor`, which are made for nearly every launch in groups.

use numpy::PyArrayDescr;
use pyo3::exceptions::{PyNotImplementedError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyTuple, PyType};
use treadle_jit::Space;

use crate::dtypes::{as_dtype, element};
use crate::errors::to_exception;
use crate::range::{Range, sizes};
use crate::values::Refusal;

/// Work-items in groups: how many there are in all, and how many in a group, in each dimension.
///
/// Each is a `Range` or a sequence of integers. A local size must divide its global size.
#[pyclass(frozen, eq, hash, module = "treadle")]
#[derive(PartialEq, Hash)]
pub(crate) struct NdRange(pub Space);

#[pymethods]
impl NdRange {
    #[new]
    fn new(global_size: &Bound<'_, PyAny>, local_size: &Bound<'_, PyAny>) -> PyResult<Self> {
        let refuse = |error| to_exception(global_size.py(), error);
        let range = |object: &Bound<'_, PyAny>| match object.cast_exact::<Range>() {
            Ok(range) => Ok(range.get().0),
            Err(_) => treadle_jit::Range::new(&sizes("an NdRange", object)?).map_err(refuse),
        };
        Space::nd_range(range(global_size)?, range(local_size)?).map(Self).map_err(refuse)
    }

    #[getter(global_range)]
    fn global(&self) -> Range {
        Range::of(self.0.sizes())
    }

    #[getter(local_range)]
    fn local(&self) -> Range {
        Range::of(self.0.group())
    }

    fn get_global_range(&self) -> Range {
        self.global()
    }

    fn get_local_range(&self) -> Range {
        self.local()
    }

    fn __repr__(&self) -> String {
        format!("NdRange({}, {})", self.global(), self.local())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (Range, Range)) {
        (py.get_type::<Self>(), (self.global(), self.local()))
    }
}

/// As an argument of a launch over an `NdRange`, gives each group an array that its work-items share.
///
/// The array's first contents are unspecified.
#[pyclass(frozen, module = "treadle")]
pub(crate) struct LocalAccessor {
    pub accessor: treadle_jit::LocalAccessor,
    #[pyo3(get)]
    dtype: Py<PyArrayDescr>,
}

#[pymethods]
impl LocalAccessor {
    #[new]
    fn new(shape: &Bound<'_, PyAny>, dtype: &Bound<'_, PyAny>) -> PyResult<Self> {
        let (shape, dtype) = (sizes("a LocalAccessor", shape)?, as_dtype(dtype)?);
        // numba-dpex raises a TypeError for a bad shape too.
        let element = element("cannot make a LocalAccessor of", &dtype)
            .map_err(|Refusal(message)| PyTypeError::new_err(message))?;
        let accessor = treadle_jit::LocalAccessor::new(&shape, element)
            .map_err(|error| PyTypeError::new_err(error.to_string()))?;
        Ok(Self { accessor, dtype: dtype.unbind() })
    }

    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.accessor.shape())
    }

    fn __getitem__(&self, _index: &Bound<'_, PyAny>) -> PyResult<()> {
        Err(PyNotImplementedError::new_err("a LocalAccessor has memory only inside a kernel"))
    }

    fn __setitem__(&self, index: &Bound<'_, PyAny>, _value: &Bound<'_, PyAny>) -> PyResult<()> {
        self.__getitem__(index)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("LocalAccessor({}, {})", self.shape(py)?, self.dtype))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        (py.get_type::<Self>(), (self.shape(py)?, &self.dtype)).into_pyobject(py)
    }
}
