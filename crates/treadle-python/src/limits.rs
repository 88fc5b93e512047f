//! The limits on a launch, for the attributes that Python reports.

use std::collections::BTreeMap;

use pyo3::prelude::*;
use treadle_jit::cuda_limits;

/// Those of `cuda.jit` on any device, by name.
#[pyfunction]
pub(crate) fn limits() -> BTreeMap<&'static str, u64> {
    BTreeMap::from([
        ("threads_per_block", cuda_limits::THREADS_PER_BLOCK as u64),
        ("static_shared_bytes", cuda_limits::STATIC_SHARED_BYTES),
        ("shared_bytes", cuda_limits::SHARED_BYTES),
    ])
}
