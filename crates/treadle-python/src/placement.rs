//! Where a launch runs, and how the fault of one that did not wait finds its kernel again.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyDict};
use treadle_front::{Diagnostic, DiagnosticKind, Handle};
use treadle_ir::Exception;
use treadle_jit::{Arguments, Dialect, Error, Space};
use treadle_runtime::{Deferred, Device, Fault, Keep};

use crate::bindings::Bindings;
use crate::caller::Attached;
use crate::errors::{instantiate, to_exception};
use crate::function::Function;
use crate::kernel::Version;
use crate::values::Call;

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

/// Loads the module that waits for devices when the process ends.
#[inline(always)]
pub(crate) fn await_at_exit(py: Python<'_>, device: Device) -> PyResult<()> {
    if device.is_host() { Ok(()) } else { py.import("treadle._devices").map(drop) }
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
        Some(Origin { version, space, .. }) => raise(py, version, version.code.locate(*fault, space, &group)),
        None => match origin.downcast_ref() {
            Some(origin) => raise_from_algorithm(py, origin, fault),
            None => to_exception(py, treadle_runtime::Error::Fault(fault).into()),
        },
    }
}

fn raise_from_algorithm(py: Python<'_>, origin: &treadle_algorithms::Origin, fault: Box<Fault>) -> PyErr {
    let place = origin.describe_place(fault.span);
    let bindings = origin.bindings.downcast_ref::<Attached<Bindings>>().and_then(Attached::get);
    let error = match (bindings, &fault.exception) {
        (Some(bindings), &Exception::Custom { handle, .. }) => {
            instantiate(bindings.object(py, Handle(handle)), &fault.message)
        }
        _ => to_exception(py, treadle_runtime::Error::Fault(fault).into()),
    };
    error.value(py).call_method1("add_note", (place,)).err().unwrap_or(error)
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

/// All that may have brought an array to a call.
pub(crate) struct Suspects<'a, 'py> {
    pub function: &'a Bound<'py, Function>,
    /// Each with the number of its parameter.
    pub objects: Vec<(usize, Bound<'py, PyAny>)>,
    pub bindings: Option<&'a Bindings>,
}

impl Suspects<'_, '_> {
    /// Names the first whose arrays pass the test.
    fn name(&self, test: impl Fn(&Arguments) -> bool) -> Option<String> {
        let (py, passes) = (self.function.py(), |object: &Bound<'_, PyAny>| {
            let mut call = Call::default();
            call.push(object).is_ok() && test(&call.arguments)
        });
        match self.objects.iter().find(|(_, object)| passes(object)) {
            Some(&(position, _)) => Some(self.function.get().describe_parameter(py, position)),
            None => Some(format!("the captured `{}`", self.bindings?.name_of_capture(py, &passes)?)),
        }
    }
}

/// Says which two parts of a call are on `devices`.
#[cold]
pub(crate) fn conflict(suspects: &Suspects<'_, '_>, devices: [Device; 2]) -> Error {
    let [one, other] = devices.map(|device| {
        let is_there = |it: &Arguments| {
            it.device().map_or_else(|both| both.contains(&device), |only| only == Some(device))
        };
        format!("{} is on {device}", suspects.name(is_there).unwrap_or_else(|| "the stream".into()))
    });
    let Function { name, dispatcher, .. } = suspects.function.get();
    let kind = if dispatcher.is_some() { "kernel" } else { "function" };
    Error::Placement(format!(
        "{kind} `{name}` cannot run on two devices: {one}, and {other}; move one with `treadle.asarray(x, device=...)`"
    ))
}

/// Says which array of a call on the host is in memory that only `device` can touch.
#[cold]
pub(crate) fn out_of_reach(suspects: &Suspects<'_, '_>, device: Device) -> Error {
    let what = suspects.name(|it| it.out_of_reach() == Some(device)).unwrap_or_else(|| "an array".into());
    let message = format!(
        "`{}` runs on the CPU, but {what} is on {device}; use `dpjit`, or copy it with `treadle.asnumpy`",
        suspects.function.get().name
    );
    Diagnostic::new(DiagnosticKind::Typing, message).into()
}
