//! Where a launch runs, and how the fault of one that did not wait finds its kernel again.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyDict};
use treadle_front::Handle;
use treadle_ir::Exception;
use treadle_jit::{Dialect, Error, Space};
use treadle_runtime::{Deferred, Device, Keep};

use crate::bindings::Bindings;
use crate::caller::Attached;
use crate::errors::{instantiate, to_exception};
use crate::function::Function;
use crate::kernel::Version;
use crate::values::{Call, Objects};

/// The device that runs a launch if nothing chooses another.
#[inline(always)]
pub(crate) fn default_device(py: Python<'_>, dialect: Dialect) -> Result<Device, Error> {
    // The dictionary behind `os.environ` finds a name far sooner than the C library does.
    static VARIABLES: PyOnceLock<(Py<PyDict>, Py<PyBytes>)> = PyOnceLock::new();
    let read = || {
        let (all, name) = VARIABLES.get_or_try_init(py, || {
            let all = py.import("posix")?.getattr("environ")?.cast_into()?;
            PyResult::Ok((all.unbind(), PyBytes::new(py, b"TREADLE_DEVICE").unbind()))
        })?;
        all.bind(py).get_item(name)
    };
    let named = || match read().ok().flatten().as_ref().map(Bound::cast_exact::<PyBytes>) {
        Some(Ok(value)) => Device::from_variable(value.as_bytes()),
        _ => Ok(None),
    };
    Ok(match dialect {
        Dialect::Item => Device::current_with(named)?,
        Dialect::Cuda => Device::current_gpu_with(named)?,
    })
}

/// A launch that did not wait.
pub(crate) struct Origin {
    /// The garbage collector counts the version's objects as the function's, so that must live too.
    pub _function: Py<Function>,
    pub version: Version,
    pub space: Space,
}

impl Origin {
    pub(crate) fn keep(self) -> Keep {
        Arc::new(Attached::new(self))
    }
}

/// The exception that the launch would have raised, had it waited.
pub(crate) fn raise_deferred(py: Python<'_>, Deferred { fault, group, origin }: Deferred) -> PyErr {
    match origin.downcast_ref::<Attached<Origin>>().and_then(|origin| origin.get()) {
        Some(Origin { version, space, .. }) => {
            raise(py, version, version.executable.locate(*fault, space, &group))
        }
        // An algorithm's launch has only its bindings.
        None => match (origin.downcast_ref::<Attached<Bindings>>().and_then(Attached::get), &fault.exception)
        {
            (Some(bindings), &Exception::Custom { handle, .. }) => {
                instantiate(bindings.object(py, Handle(handle)), &fault.message)
            }
            _ => to_exception(py, treadle_runtime::Error::Fault(fault).into()),
        },
    }
}

/// Only the version knows the classes that the program defined.
#[cold]
pub(crate) fn raise(py: Python<'_>, version: &Version, error: Error) -> PyErr {
    match error {
        Error::Fault { exception: Exception::Custom { handle, .. }, message } => {
            instantiate(version.bindings.object(py, Handle(handle)), &message)
        }
        other => to_exception(py, other),
    }
}

/// Says which two parts of a launch are on `devices`. `first` is the position of the first of `objects`.
#[cold]
pub(crate) fn conflict(
    function: &Function,
    py: Python<'_>,
    (objects, first): (Objects<'_, '_>, usize),
    bindings: Option<&Bindings>,
    devices: [Device; 2],
) -> Error {
    let [one, other] = devices.map(|device| {
        let is_there = |object: &Bound<'_, PyAny>| {
            let mut call = Call::default();
            call.push(object).is_ok()
                && call
                    .arguments
                    .device()
                    .map_or_else(|both| both.contains(&device), |only| only == Some(device))
        };
        let argument = objects.iter().position(|object| is_there(object));
        let argument = argument.map(|index| function.describe_parameter(py, first + index));
        let captured = || Some(format!("the captured `{}`", bindings?.name_of_capture(py, &is_there)?));
        format!("{} is on {device}", argument.or_else(captured).unwrap_or_else(|| "the stream".into()))
    });
    Error::Placement(format!(
        "kernel `{}` cannot run on two devices: {one}, and {other}; move one with `treadle.asarray(x, device=...)`",
        function.name
    ))
}
