//! The threads of parallel loops, as Python sees them.

use pyo3::prelude::*;
use treadle_runtime::{set_thread_count, thread_count, thread_id};

use crate::errors::at_edge;

/// Limits the threads of the parallel loops and kernels that this thread starts.
#[pyfunction]
pub(crate) fn set_num_threads(py: Python<'_>, n: i64) -> PyResult<()> {
    at_edge(py, |_| Ok(set_thread_count(n)?))
}

/// How many threads a parallel loop that this thread starts may use.
#[pyfunction]
pub(crate) fn get_num_threads(py: Python<'_>) -> PyResult<usize> {
    at_edge(py, |_| Ok(thread_count()?))
}

/// This thread's number in a parallel loop, below `get_num_threads()`. Elsewhere it is 0.
#[pyfunction]
pub(crate) fn get_thread_id() -> usize {
    thread_id()
}
