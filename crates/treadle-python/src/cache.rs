//! The cache of compiled code, for `treadle cache`.

use std::path::PathBuf;

use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use treadle_cache::{Error, Settings, Usage, clear, usage};

/// Whether the cache is on, its folder, and the most bytes that it holds.
#[pyfunction]
pub(crate) fn cache_settings() -> PyResult<(bool, PathBuf, u64)> {
    let Settings { is_enabled, folder, limit_bytes } = Settings::from_environment().map_err(to_exception)?;
    Ok((is_enabled, folder, limit_bytes))
}

/// Its entries and their bytes.
#[pyfunction]
pub(crate) fn cache_usage() -> PyResult<(u64, u64)> {
    count(usage)
}

/// Empties it, and gives what it held.
#[pyfunction]
pub(crate) fn clear_cache() -> PyResult<(u64, u64)> {
    count(clear)
}

fn count(work: fn(&Settings) -> Result<Usage, Error>) -> PyResult<(u64, u64)> {
    let usage = Settings::from_environment().and_then(|settings| work(&settings)).map_err(to_exception)?;
    Ok((usage.entries, usage.bytes))
}

fn to_exception(error: Error) -> PyErr {
    match error {
        Error::Setting(_) => PyValueError::new_err(error.to_string()),
        _ => PyOSError::new_err(error.to_string()),
    }
}
