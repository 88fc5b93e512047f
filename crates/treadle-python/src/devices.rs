//! `treadle.Device`, and the adapters behind it.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyString;
use treadle_runtime as runtime;

use crate::caller::with_caller;
use crate::names::kind;
use crate::queues::Queue;

/// Something that runs kernels. `with device:` makes it this thread's default.
///
/// It is made from another, from an id such as "cuda:0", from an adapter's name for its first device, or
/// from "gpu". With none of those it is the default: `TREADLE_DEVICE`, or else the CPU.
#[pyclass(frozen, subclass, eq, hash, module = "treadle")]
#[derive(PartialEq, Hash)]
pub(crate) struct Device(pub runtime::Device);

/// The device that `Device(wanted)` is.
pub(crate) fn choose(py: Python<'_>, wanted: Option<&Bound<'_, PyAny>>) -> PyResult<runtime::Device> {
    let Some(wanted) = wanted else { return with_caller(py, |_| runtime::Device::current()) };
    if let Ok(device) = wanted.cast::<Device>() {
        return Ok(device.get().0);
    }
    let selector = wanted.cast::<PyString>().map_err(|_| {
        PyTypeError::new_err(format!("a device is a `Device` or an id such as 'cpu:0', not {}", kind(wanted)))
    })?;
    let selector = selector.to_string_lossy();
    with_caller(py, |_| runtime::Device::find(&selector))
}

#[pymethods]
impl Device {
    #[new]
    #[pyo3(signature = (wanted=None, /))]
    fn new(py: Python<'_>, wanted: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        choose(py, wanted).map(Self)
    }

    /// Its adapter and its number there, as in "cpu:0".
    #[getter]
    fn id(&self) -> String {
        self.0.to_string()
    }

    #[getter]
    fn backend(&self) -> &str {
        self.0.backend()
    }

    #[getter]
    fn number(&self) -> u32 {
        self.0.number()
    }

    #[getter]
    fn name(&self) -> &str {
        &self.0.properties().name
    }

    #[getter]
    fn vendor(&self) -> &str {
        &self.0.properties().vendor
    }

    /// Such as "sm_90", "gfx942", "OpenCL 3.0" or "avx2".
    #[getter]
    fn architecture(&self) -> &str {
        &self.0.properties().architecture
    }

    #[getter]
    fn driver_version(&self) -> &str {
        &self.0.properties().driver_version
    }

    #[getter]
    fn is_gpu(&self) -> bool {
        self.0.properties().is_gpu
    }

    /// Its cores or multiprocessors.
    #[getter]
    fn compute_units(&self) -> u32 {
        self.0.properties().compute_units
    }

    /// The work-items that run in step: a warp, a wave or a sub-group. It is 1 if that is not known.
    #[getter]
    fn wave_size(&self) -> u32 {
        self.0.properties().wave_size
    }

    #[getter]
    fn has_float64(&self) -> bool {
        self.0.properties().has_float64
    }

    /// Whether it has memory that the host can use too.
    #[getter]
    fn has_shared_memory(&self) -> bool {
        self.0.properties().has_shared_memory
    }

    #[getter]
    fn max_allocation_bytes(&self) -> u64 {
        self.0.properties().largest_allocation
    }

    /// The most work-items in a group.
    #[getter]
    fn max_group_size(&self) -> u64 {
        self.0.properties().limits.group_size
    }

    /// The most local memory for a group.
    #[getter]
    fn max_local_bytes(&self) -> u64 {
        self.0.properties().limits.local_bytes
    }

    /// The most private memory for a work-item.
    #[getter]
    fn max_private_bytes(&self) -> u64 {
        self.0.properties().limits.private_bytes
    }

    /// The most groups in a launch that has a barrier of the whole grid.
    #[getter]
    fn max_cooperating_groups(&self) -> u64 {
        self.0.properties().limits.cooperating_groups
    }

    #[getter]
    fn memory_bytes(&self) -> u64 {
        self.0.properties().memory_bytes
    }

    /// The bytes of dropped arrays that are kept for new ones.
    #[getter]
    fn pooled_bytes(&self) -> u64 {
        self.0.pooled_bytes()
    }

    /// The vendor's handles of the device and of its context.
    #[getter]
    fn native(&self, py: Python<'_>) -> PyResult<(u64, u64)> {
        with_caller(py, |_| self.0.native()).map(|(device, context)| (device.0, context.0))
    }

    /// The queue that keeps in order with all the device's others.
    #[getter]
    fn default_queue(&self, py: Python<'_>) -> PyResult<Queue> {
        with_caller(py, |_| self.0.default_queue().cloned()).map(Queue)
    }

    /// The bytes of memory that are free, and the bytes in all. If the vendor does not say, all are free.
    fn memory(&self, py: Python<'_>) -> PyResult<(u64, u64)> {
        let total = self.memory_bytes();
        Ok((with_caller(py, |_| self.0.free_bytes())?.unwrap_or(total), total))
    }

    /// Waits for the device, and gives its vendor the memory of dropped arrays.
    fn release_memory(&self, py: Python<'_>) -> PyResult<()> {
        with_caller(py, |caller| self.0.release_memory(caller))
    }

    /// Returns when the work in all its queues has ended, and raises the first fault of that work.
    fn wait(&self, py: Python<'_>) -> PyResult<()> {
        with_caller(py, |caller| self.0.default_queue()?.wait(caller))
    }

    fn _require_compiler(&self, py: Python<'_>) -> PyResult<()> {
        with_caller(py, |_| self.0.require_compiler())
    }

    fn __enter__<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, Self>> {
        slf.get().default_queue(slf.py())?.0.enter();
        Ok(slf.clone())
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&self, _exception: &Bound<'_, PyAny>) -> PyResult<()> {
        self.default_queue(_exception.py()).map(|queue| queue.0.exit())
    }

    fn __reduce__<'py>(slf: &Bound<'py, Self>) -> (Bound<'py, pyo3::types::PyType>, (String,)) {
        (slf.get_type(), (slf.get().id(),))
    }

    /// Pickles of earlier releases hold the attributes of their one device.
    fn __setstate__(&self, _state: &Bound<'_, PyAny>) {}

    fn __repr__(&self) -> String {
        format!("<Device {}: {}>", self.0, self.name())
    }
}

#[pyfunction]
pub(crate) fn adapter_names() -> Vec<&'static str> {
    runtime::Backend::names().collect()
}

/// The adapter's devices, and the reason if it has none. This loads its vendor's library.
#[pyfunction]
pub(crate) fn adapter(name: &str) -> (Vec<Device>, Option<String>) {
    match runtime::Backend::named(name).map(|backend| &backend.devices) {
        Some(Ok(devices)) => (devices.iter().copied().map(Device).collect(), None),
        Some(Err(reason)) => (Vec::new(), Some(reason.clone())),
        None => (Vec::new(), Some(format!("there is no adapter '{name}'"))),
    }
}

/// Those that may have work. It loads no vendor's library.
#[pyfunction]
pub(crate) fn devices_in_use() -> Vec<Device> {
    runtime::Device::in_use().map(Device).collect()
}

/// The default device of `treadle.cuda`.
#[pyfunction]
pub(crate) fn current_gpu(py: Python<'_>) -> PyResult<Device> {
    with_caller(py, |_| runtime::Device::current_gpu()).map(Device)
}

/// Sets that for this thread, or unsets it.
#[pyfunction]
pub(crate) fn select_gpu(device: Option<&Device>) {
    runtime::Device::select_gpu(device.map(|device| device.0));
}
