//! `treadle.Queue` and `treadle.Event`.

use std::hash::{Hash, Hasher};

use pyo3::prelude::*;
use treadle_runtime::{self as runtime, Native};

use crate::caller::{keep, with_caller};
use crate::devices::{Device, choose};

/// Launches and copies that run in order. `with queue:` sends this thread's there, and makes its device
/// the default.
///
/// Given `native`, it is the vendor's queue with that handle, which must stay valid while `owner` lives.
#[pyclass(frozen, subclass, eq, hash, module = "treadle")]
#[derive(PartialEq)]
pub(crate) struct Queue(pub runtime::Queue);

impl Hash for Queue {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.0.device(), self.0.native()).hash(state);
    }
}

#[pymethods]
#[expect(unsafe_code, reason = "Python passes the vendors' handles as numbers")]
impl Queue {
    /// From another queue, it is that same one.
    #[new]
    #[pyo3(signature = (device=None, /, *, native=None, owner=None))]
    fn new(
        py: Python<'_>,
        device: Option<&Bound<'_, PyAny>>,
        native: Option<u64>,
        owner: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        if let Some(queue) = device.and_then(|given| given.cast::<Self>().ok()) {
            return Ok(Self(queue.get().0.clone()));
        }
        let device = choose(py, device)?;
        with_caller(py, |_| match native.filter(|_| !device.is_host()) {
            // SAFETY: the user vouches for the handle.
            Some(native) => unsafe { runtime::Queue::adopt(device, Native(native), keep(owner)) },
            None => runtime::Queue::new(device),
        })
        .map(Self)
    }

    #[getter]
    fn device(&self) -> Device {
        Device(self.0.device())
    }

    /// The vendor's handle.
    #[getter]
    fn native(&self) -> u64 {
        self.0.native().0
    }

    /// An event that happens when the work so far has ended.
    fn record(&self, py: Python<'_>) -> PyResult<Event> {
        with_caller(py, |_| self.0.record()).map(Event)
    }

    /// Holds back later work until the events have happened. For one of another device, it waits here.
    #[pyo3(signature = (*events))]
    fn after(&self, py: Python<'_>, events: Vec<Bound<'_, Event>>) -> PyResult<()> {
        with_caller(py, |caller| events.iter().try_for_each(|event| self.0.after(&event.get().0, caller)))
    }

    /// Returns when the work so far has ended, and raises the device's first fault since its last wait.
    fn wait(&self, py: Python<'_>) -> PyResult<()> {
        with_caller(py, |caller| self.0.wait(caller))
    }

    fn _after_native(&self, py: Python<'_>, other: u64) -> PyResult<()> {
        // SAFETY: the protocols of exchange promise a stream of the array's device.
        with_caller(py, |_| unsafe { self.0.after_native(Native(other)) })
    }

    fn _before_native(&self, py: Python<'_>, other: u64) -> PyResult<()> {
        // SAFETY: as above.
        with_caller(py, |_| unsafe { self.0.before_native(Native(other)) })
    }

    fn __enter__<'py>(slf: &Bound<'py, Self>) -> Bound<'py, Self> {
        slf.get().0.enter();
        slf.clone()
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&self, _exception: &Bound<'_, PyAny>) {
        self.0.exit();
    }

    fn __repr__(&self) -> String {
        self.0.to_string()
    }
}

/// A point in a queue's work, from `Queue.record` or `call_kernel_async`.
///
/// Made directly, it is the vendor's event with the handle `native`, which must stay valid while `owner` lives.
#[pyclass(frozen, module = "treadle")]
pub(crate) struct Event(pub runtime::Event);

#[pymethods]
impl Event {
    #[new]
    #[pyo3(signature = (device, /, *, native, owner=None))]
    #[expect(unsafe_code, reason = "Python passes the vendors' handles as numbers")]
    fn new(device: &Bound<'_, PyAny>, native: u64, owner: Option<Py<PyAny>>) -> PyResult<Self> {
        let (py, device) = (device.py(), choose(device.py(), Some(device))?);
        // SAFETY: the user vouches for the handle.
        with_caller(py, |_| unsafe { runtime::Event::adopt(device, Native(native), keep(owner)) }).map(Self)
    }

    #[getter]
    fn device(&self) -> Device {
        Device(self.0.device())
    }

    /// The vendor's handle.
    #[getter]
    fn native(&self) -> u64 {
        self.0.native().0
    }

    /// Whether the work before it has ended. It does not wait, and raises no kernel's fault.
    fn has_happened(&self, py: Python<'_>) -> PyResult<bool> {
        with_caller(py, |_| self.0.has_happened())
    }

    /// Returns when the work before it has ended, and raises the device's first fault since its last wait.
    fn wait(&self, py: Python<'_>) -> PyResult<()> {
        with_caller(py, |caller| self.0.wait(caller))
    }

    /// Waits for both, and gives the time from this event to `end` on the device's clock.
    fn seconds_until(&self, py: Python<'_>, end: &Self) -> PyResult<f64> {
        with_caller(py, |caller| self.0.seconds_until(&end.0, caller))
    }

    fn __repr__(&self) -> String {
        self.0.to_string()
    }
}
