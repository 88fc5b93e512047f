//! The native half of `treadle profile`.

use std::path::PathBuf;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use treadle_profile::Program;

use crate::caller::PythonCaller;
use crate::errors::at_edge;

/// Watches the process from when it is made.
#[pyclass(module = "treadle._native")]
pub(crate) struct Recording(Option<treadle_profile::Recording>);

#[pymethods]
impl Recording {
    #[new]
    fn new() -> Self {
        Self(Some(treadle_profile::Recording::start()))
    }

    /// The table and the page.
    fn finish(
        &mut self,
        py: Python<'_>,
        command: &str,
        folder: PathBuf,
        failure: Option<&str>,
    ) -> PyResult<(String, String)> {
        let recording = self.0.take().ok_or_else(|| PyValueError::new_err("the recording has ended"))?;
        at_edge(py, |pending| {
            let profile = py.detach(|| recording.finish(&PythonCaller(pending)))?;
            Ok((profile.to_string(), profile.html(&Program { command, folder: &folder, failure })))
        })
    }
}
