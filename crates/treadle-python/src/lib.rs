//! The native half of Treadle's Python package.
//!
//! Every lock here is taken with the interpreter attached and released before any Python code can run,
//! so threads cannot deadlock on one and a `fork` never inherits one held.

mod bindings;
mod caller;
mod compiled;
mod configuration;
mod dtypes;
mod errors;
mod function;
mod groups;
mod host;
mod kernel;
mod limits;
mod lists;
mod modes;
mod names;
mod overloads;
mod raised;
mod range;
mod report;
mod results;
mod threads;
mod types;
mod values;
mod views;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::compiled::Compiled;
    #[pymodule_export]
    use crate::configuration::Configuration;
    #[pymodule_export]
    use crate::function::Function;
    #[pymodule_export]
    use crate::groups::{LocalAccessor, NdRange};
    #[pymodule_export]
    use crate::kernel::call_kernel;
    #[pymodule_export]
    use crate::limits::{cooperating_blocks, limits};
    #[pymodule_export]
    use crate::overloads::register_overload;
    #[pymodule_export]
    use crate::range::Range;
    #[pymodule_export]
    use crate::report::{Explanation, Remark};
    #[pymodule_export]
    use crate::threads::{get_num_threads, get_thread_id, set_num_threads};
    #[pymodule_export]
    use crate::types::{parse_signature, type_of};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
