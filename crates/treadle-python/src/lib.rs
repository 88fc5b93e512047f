//! The native half of Treadle's Python package.
//!
//! Every lock here is taken with the interpreter attached and released before any Python code can run,
//! so threads cannot deadlock on one and a `fork` never inherits one held.

mod algorithms;
mod bindings;
mod cache;
mod caller;
mod compiled;
mod configuration;
mod counters;
mod devices;
mod dlpack;
mod dtypes;
mod errors;
mod exit;
mod function;
mod groups;
mod host;
mod kernel;
mod layers;
mod limits;
mod lists;
mod lookup;
mod modes;
mod names;
mod overloads;
mod placement;
mod profile;
mod queues;
mod raised;
mod range;
mod report;
mod request;
mod results;
mod strided;
mod threads;
mod types;
mod values;
mod vectorcall;
mod views;

#[pyo3::pymodule]
mod _native {
    use pyo3::exceptions::PyAttributeError;
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::algorithms::run_algorithm;
    #[pymodule_export]
    use crate::cache::{cache_settings, cache_usage, clear_cache};
    #[pymodule_export]
    use crate::compiled::Compiled;
    #[pymodule_export]
    use crate::configuration::Configuration;
    #[pymodule_export]
    use crate::devices::{adapter, adapter_names, current_gpu, devices_in_use, select_gpu};
    #[pymodule_export]
    use crate::dlpack::to_capsule;
    #[pymodule_export]
    use crate::function::Function;
    #[pymodule_export]
    use crate::groups::{LocalAccessor, NdRange};
    #[pymodule_export]
    use crate::kernel::call_kernel_async;
    #[pymodule_export]
    use crate::limits::limits;
    #[pymodule_export]
    use crate::overloads::register_overload;
    #[pymodule_export]
    use crate::range::Range;
    #[pymodule_export]
    use crate::report::{Explanation, Remark};
    #[pymodule_export]
    use crate::strided::{copy, may_share_memory};
    #[pymodule_export]
    use crate::threads::{get_num_threads, get_thread_id, set_num_threads};
    #[pymodule_export]
    use crate::types::{parse_signature, type_of};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        // The numpy crate would run Python code at its first use, and panic if Ctrl-C came then.
        numpy::get_array_module(module.py())?;
        let folders = module.py().import("sys")?.getattr("path")?.try_iter()?;
        let folders = folders.filter_map(|folder| folder.ok()?.extract::<std::ffi::OsString>().ok());
        treadle_runtime::cuda::search_wheels_in(folders.map(Into::into).collect());
        crate::exit::watch(module.py());
        crate::vectorcall::add_call_kernel(module)
    }

    /// These classes are made on first use, to keep the import short.
    #[pyfunction]
    fn __getattr__<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, pyo3::types::PyType>> {
        Ok(match name {
            "Components" => py.get_type::<crate::counters::Components>(),
            "Counter" => py.get_type::<crate::counters::Counter>(),
            "Device" => py.get_type::<crate::devices::Device>(),
            "Event" => py.get_type::<crate::queues::Event>(),
            "EventSet" => py.get_type::<crate::counters::EventSet>(),
            "Queue" => py.get_type::<crate::queues::Queue>(),
            "Recording" => py.get_type::<crate::profile::Recording>(),
            "Region" => py.get_type::<crate::counters::Region>(),
            "Strided" => py.get_type::<crate::strided::Strided>(),
            "Tensor" => py.get_type::<crate::dlpack::Tensor>(),
            _ => return Err(PyAttributeError::new_err(format!("treadle._native has no attribute '{name}'"))),
        })
    }
}
