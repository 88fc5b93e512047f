//! The limits on a launch, for the attributes that Python reports.

use std::collections::BTreeMap;

use pyo3::prelude::*;
use treadle_jit::{cuda_limits, default_limits};

use crate::errors::at_edge;

/// Those of `cuda.jit` on the default device, by name.
#[pyfunction]
pub(crate) fn limits(py: Python<'_>) -> PyResult<BTreeMap<&'static str, u64>> {
    Ok(BTreeMap::from([
        ("threads_per_block", cuda_limits::THREADS_PER_BLOCK as u64),
        ("static_shared_bytes", cuda_limits::STATIC_SHARED_BYTES),
        ("shared_bytes", cuda_limits::SHARED_BYTES),
        ("cooperating_blocks", at_edge(py, |_| default_limits())?.cooperating_groups),
    ]))
}
