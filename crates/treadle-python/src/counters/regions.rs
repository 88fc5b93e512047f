//! Regions, which `treadle.counters.region` wraps.

use std::path::PathBuf;

use pyo3::prelude::*;
use treadle_counters::regions;

use super::detached;

#[pyclass(module = "treadle._native")]
pub(crate) struct Region(Option<regions::Region>);

#[pymethods]
impl Region {
    #[new]
    fn begin(py: Python<'_>, name: &str) -> PyResult<Self> {
        detached(py, || regions::Region::begin(name)).map(|region| Self(Some(region)))
    }

    fn end(&mut self, py: Python<'_>) -> PyResult<()> {
        detached(py, || self.0.take().map_or(Ok(()), regions::Region::end))
    }

    /// The first call in a process gives the reasons for which events are left out.
    #[staticmethod]
    fn prepare(py: Python<'_>) -> PyResult<Option<Vec<String>>> {
        Ok(detached(py, regions::prepare)?.map(|refusals| refusals.iter().map(ToString::to_string).collect()))
    }

    #[staticmethod]
    fn save(py: Python<'_>) -> PyResult<Option<PathBuf>> {
        detached(py, regions::save)
    }
}
