//! The counters' components that need the runtime.

use std::sync::Arc;

use treadle_counters::{regions, register};

use crate::{cuda, tally};

/// Adds `kernel` and the vendors' components, and notes that the run has started. A second call does nothing.
pub fn install_counters() {
    register(Arc::new(tally::KernelComponent));
    cuda::components().into_iter().for_each(register);
    regions::note_start();
}
