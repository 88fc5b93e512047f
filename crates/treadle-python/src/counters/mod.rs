//! The native half of `treadle.counters`.

mod regions;
mod set;
mod user;

use pyo3::exceptions::PyOSError;
use pyo3::import_exception;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt};
pub(crate) use regions::Region;
pub(crate) use set::EventSet;
use treadle_counters::{Error, Kind, Listing, Value, available, components};
use treadle_jit::catch_panic;
pub(crate) use user::Counter;

import_exception!(treadle.counters, CallError);
import_exception!(treadle.counters, ConflictError);
import_exception!(treadle.counters, InvalidError);
import_exception!(treadle.counters, NotRunningError);
import_exception!(treadle.counters, RunningError);
import_exception!(treadle.counters, UnavailableError);
import_exception!(treadle.counters, UnknownEventError);

/// A name, a description, a unit, whether it is a level, and why it does not open.
type Row = (String, String, String, bool, Option<String>);

#[pyclass(frozen, module = "treadle._native")]
pub(crate) struct Components;

#[pymethods]
impl Components {
    #[staticmethod]
    fn install() {
        treadle_runtime::install_counters();
    }

    #[staticmethod]
    fn names() -> Vec<&'static str> {
        components().map(|component| component.name()).collect()
    }

    #[staticmethod]
    fn events(py: Python<'_>, component: &str) -> PyResult<Vec<Row>> {
        let row = |Listing { event, reason }| {
            (event.name, event.description, event.unit, event.kind == Kind::Level, reason)
        };
        Ok(detached(py, || available(component))?.into_iter().map(row).collect())
    }
}

/// Other threads go on while a component waits for its device.
fn detached<T: Send>(py: Python<'_>, work: impl FnOnce() -> Result<T, Error> + Send) -> PyResult<T> {
    guarded(py, || py.detach(work))
}

#[inline]
fn guarded<T>(py: Python<'_>, work: impl FnOnce() -> Result<T, Error>) -> PyResult<T> {
    catch_panic(|| Ok(work())).map_err(|error| crate::errors::to_exception(py, error))?.map_err(to_exception)
}

#[cold]
fn to_exception(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Running(_) | Error::Busy(_) => RunningError::new_err(message),
        Error::NotRunning(_) | Error::Forked => NotRunningError::new_err(message),
        Error::UnknownEvent(_) => UnknownEventError::new_err(message),
        Error::Unavailable { .. } => UnavailableError::new_err(message),
        Error::Conflict(_) => ConflictError::new_err(message),
        Error::Invalid(_) => InvalidError::new_err(message),
        Error::Call { call, code, .. } => CallError::new_err((message, call, code)),
        Error::Output { .. } => PyOSError::new_err(message),
    }
}

#[inline]
fn to_number(py: Python<'_>, value: Value) -> Bound<'_, PyAny> {
    match value {
        Value::Integer(value) => PyInt::new(py, value).into_any(),
        Value::Float(value) => PyFloat::new(py, value).into_any(),
    }
}

fn to_value(number: &Bound<'_, PyAny>) -> PyResult<Value> {
    if number.is_instance_of::<PyInt>() || number.hasattr("__index__")? {
        number.extract().map(Value::Integer)
    } else {
        number.extract().map(Value::Float)
    }
}
