//! The interpreter, as the program that waits for a launch.

use pyo3::prelude::*;
use pyo3::types::IntoPyDict;
use treadle_runtime::Caller;

use crate::errors::Pending;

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
        self.attempt(|py| py.check_signals());
        self.0.is_set()
    }

    fn print(&self, text: &str) {
        self.attempt(|py| {
            let keywords = [("end", "")].into_py_dict(py)?;
            py.import("builtins")?.call_method("print", (text,), Some(&keywords)).map(drop)
        });
    }
}
