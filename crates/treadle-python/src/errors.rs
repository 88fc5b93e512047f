//! Errors and panics become Python's exceptions, and exceptions wait while Rust unwinds.

use std::cell::Cell;
use std::sync::OnceLock;

use pyo3::exceptions::{PyException, PyKeyboardInterrupt, PyMemoryError, PyOverflowError, PyValueError};
use pyo3::import_exception;
use pyo3::prelude::*;
use pyo3::types::PyString;
use treadle_front::{Diagnostic, DiagnosticKind};
use treadle_ir::Exception;
use treadle_jit::{Error, catch_panic};

use crate::placement::raise_deferred;

import_exception!(treadle.errors, DeviceError);
import_exception!(treadle.errors, ExecutionQueueInferenceError);
import_exception!(treadle.errors, InternalError);
import_exception!(treadle.errors, KernelHasReturnValueError);
import_exception!(treadle.errors, SanitizerError);
import_exception!(treadle.errors, TypingError);
import_exception!(treadle.errors, UnmatchedNumberOfRangeDimsError);
import_exception!(treadle.errors, UnsupportedError);
import_exception!(treadle.errors, UnsupportedGroupWorkItemSizeError);

/// Runs the work of one call from Python.
#[inline]
pub(crate) fn at_edge<T>(py: Python<'_>, work: impl FnOnce(&Pending) -> Result<T, Error>) -> PyResult<T> {
    crate::exit::protect_thread();
    if treadle_runtime::layers::any() {
        crate::layers::prepare(py);
    }
    let mut pending = Pending::default();
    let outcome = catch_panic(|| work(&pending));
    match pending.0.take() {
        Some(exception) => Err(INTERRUPT.take().unwrap_or(exception)),
        None => outcome.map_err(|error| INTERRUPT.take().unwrap_or_else(|| to_exception(py, error))),
    }
}

thread_local! {
    /// What [`dismiss`] has kept, until the call fails or next asks for signals.
    static INTERRUPT: Cell<Option<PyErr>> = const { Cell::new(None) };
}

/// For an exception that is not passed on. What is no `Exception`, as Ctrl-C is not, is still raised.
#[cold]
pub(crate) fn dismiss(error: PyErr) {
    if !Python::attach(|py| error.is_instance_of::<PyException>(py)) {
        INTERRUPT.set(Some(error));
    }
}

/// `str(object)`. PyO3's `to_string` runs the handlers of signals, even for a string, and drops what they raise.
pub(crate) fn text_of(object: &Bound<'_, PyAny>) -> String {
    let text = object.cast::<PyString>().cloned().or_else(|_| object.str()).map_err(dismiss);
    text.map_or_else(|()| "<unprintable>".to_owned(), |text| text.to_string_lossy().into_owned())
}

pub(crate) fn check_signals(py: Python<'_>) -> PyResult<()> {
    INTERRUPT.take().map_or_else(|| py.check_signals(), Err)
}

/// The first exception that Python raised under a call. The call raises it, whatever else happens.
#[derive(Default)]
pub(crate) struct Pending(OnceLock<PyErr>);

impl Pending {
    pub(crate) fn hold(&self, exception: PyErr) -> Error {
        self.0.get_or_init(|| exception);
        Error::Interrupted
    }

    pub(crate) fn is_set(&self) -> bool {
        self.0.get().is_some()
    }

    /// The compiler's own exceptions go back to it, to gain a source line. Any other ends the call.
    pub(crate) fn diagnose(&self, py: Python<'_>, exception: PyErr) -> Diagnostic {
        let kind = if exception.is_instance_of::<TypingError>(py) {
            DiagnosticKind::Typing
        } else if exception.is_instance_of::<UnsupportedError>(py) {
            DiagnosticKind::Unsupported
        } else {
            return Diagnostic::new(DiagnosticKind::Interrupted, self.hold(exception).to_string());
        };
        Diagnostic::new(kind, text_of(exception.value(py)))
    }
}

#[cold]
pub(crate) fn to_exception(py: Python<'_>, error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Compile(diagnostic) => match diagnostic.kind {
            DiagnosticKind::Typing => TypingError::new_err(message),
            DiagnosticKind::Unsupported => UnsupportedError::new_err(message),
            DiagnosticKind::KernelHasReturnValue => KernelHasReturnValueError::new_err(message),
            DiagnosticKind::Interrupted | DiagnosticKind::Internal => InternalError::new_err(message),
        },
        Error::Fault { exception: Exception::Builtin(name) | Exception::Custom { name, .. }, .. } => {
            match py.import("builtins").and_then(|builtins| builtins.getattr(name)) {
                Ok(class) => instantiate(&class, &message),
                Err(error) => error,
            }
        }
        Error::Deferred(deferred) => raise_deferred(py, *deferred),
        Error::Finding(_) => SanitizerError::new_err(message),
        Error::Device(_) => DeviceError::new_err(message),
        Error::Memory(_) => PyMemoryError::new_err(message),
        Error::Placement(_) => ExecutionQueueInferenceError::new_err(message),
        Error::Value(_) => PyValueError::new_err(message),
        Error::RankMismatch(_) => UnmatchedNumberOfRangeDimsError::new_err(message),
        Error::GroupSize(_) => UnsupportedGroupWorkItemSizeError::new_err(message),
        Error::Overflow(_) => PyOverflowError::new_err(message),
        Error::Interrupted => PyKeyboardInterrupt::new_err(message),
    }
}

#[cold]
pub(crate) fn no_room_for_result() -> PyErr {
    PyMemoryError::new_err("there is not enough memory to give the result to Python")
}

/// An exception of `class`, even if its constructor takes something other than a message.
pub(crate) fn instantiate(class: &Bound<'_, PyAny>, message: &str) -> PyErr {
    let instance = class.call1((message,)).or_else(|_| class.call_method1("__new__", (class, message)));
    instance.map_or_else(|error| error, PyErr::from_value)
}
