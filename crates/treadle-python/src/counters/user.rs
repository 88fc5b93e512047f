//! A program's own events.

use pyo3::prelude::*;
use treadle_counters::{Event, Kind, Value, define};

use super::{to_exception, to_number, to_value};

/// The value behind an event of the `user` component. `define` makes one.
#[pyclass(frozen, module = "treadle.counters")]
pub(crate) struct Counter(&'static treadle_counters::Counter);

#[pymethods]
impl Counter {
    #[staticmethod]
    fn _define(name: &str, description: &str, unit: &str, is_level: bool) -> PyResult<Self> {
        let kind = if is_level { Kind::Level } else { Kind::Total };
        define(Event::new(name, description, unit, kind)).map(Self).map_err(to_exception)
    }

    #[pyo3(signature = (amount = Value::Integer(1)), text_signature = "($self, amount=1)")]
    fn add(&self, #[pyo3(from_py_with = to_value)] amount: Value) {
        self.0.add(amount);
    }

    fn set(&self, #[pyo3(from_py_with = to_value)] value: Value) {
        self.0.set(value);
    }

    #[getter]
    fn value<'py>(&self, py: Python<'py>) -> Bound<'py, PyAny> {
        to_number(py, self.0.value())
    }

    /// In full, as an event set takes it.
    #[getter]
    fn name(&self) -> String {
        format!("user:{}", self.0.event().name)
    }

    fn __repr__(&self) -> String {
        format!("<Counter {} at {}>", self.name(), self.0.value())
    }
}
