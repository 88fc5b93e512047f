//! The interpreter, as the program that waits for a launch.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::IntoPyDict;
use treadle_runtime::{Caller, Error, Keep};

use crate::errors::{Pending, at_edge, check_signals};

/// Makes calls of the runtime for one call from Python.
pub(crate) fn with_caller<T>(
    py: Python<'_>,
    work: impl FnOnce(&dyn Caller) -> Result<T, Error>,
) -> PyResult<T> {
    at_edge(py, |pending| Ok(work(&PythonCaller(pending))?))
}

/// Keeps an object alive for the runtime.
pub(crate) fn keep(object: Option<Py<PyAny>>) -> Keep {
    Arc::new(Attached::new(object))
}

/// Objects that any thread lets go of at once. PyO3 alone would wait for Python's next call to us.
pub(crate) struct Attached<T>(Option<T>);

impl<T> Attached<T> {
    pub(crate) fn new(objects: T) -> Self {
        Self(Some(objects))
    }

    pub(crate) fn get(&self) -> Option<&T> {
        self.0.as_ref()
    }
}

impl<T> Drop for Attached<T> {
    fn drop(&mut self) {
        Python::try_attach(|_| drop(self.0.take()));
    }
}

pub(crate) struct PythonCaller<'a>(pub &'a Pending);

impl PythonCaller<'_> {
    fn attempt(&self, work: impl FnOnce(Python<'_>) -> PyResult<()>) {
        if !self.0.is_set() {
            // An interpreter that is shutting down has no use for signals or output.
            Python::try_attach(|py| work(py).map_err(|exception| self.0.hold(exception)));
        }
    }
}

impl Caller for PythonCaller<'_> {
    fn block_on(&self, work: &mut (dyn FnMut() + Send)) {
        Python::attach(|py| py.detach(work));
    }

    fn interrupted(&self) -> bool {
        self.attempt(check_signals);
        self.0.is_set()
    }

    fn print(&self, text: &str) {
        self.attempt(|py| {
            let keywords = [("end", "")].into_py_dict(py)?;
            py.import("builtins")?.call_method("print", (text,), Some(&keywords)).map(drop)
        });
    }
}
