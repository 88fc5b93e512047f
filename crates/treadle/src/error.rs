//! The one error of the crate.

use std::convert::Infallible;

use treadle_front::{Diagnostic, DiagnosticKind};
use treadle_ir::Exception;

/// What every call that can fail gives.
pub type Result<T> = std::result::Result<T, Error>;

/// A failure. Its text names the cause, with the line of source if there is one.
#[derive(Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: Box<str>,
}

/// The classes of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The source is wrong, or does not fit the types of the arguments.
    Compile,
    /// Compiled code raised an exception or failed a check, or the race checker found a fault.
    Fault,
    /// An argument, or a setting in the environment, cannot be used.
    Invalid,
    /// A device or its compiler is missing, or its driver failed.
    Device,
    /// There is not enough memory.
    Memory,
    /// An event is unknown or cannot be counted, or an event set is in the wrong state.
    Counter,
    /// A fault of Treadle's. Please report it.
    Internal,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<Box<str>>) -> Self {
        Self { kind, message: message.into() }
    }

    pub(crate) fn invalid(message: impl Into<Box<str>>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    /// Its class.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

/// As `Display`, since `main` and `unwrap` show this form, and a marked line of source needs its line breaks.
impl std::fmt::Debug for Error {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl From<treadle_jit::Error> for Error {
    #[cold]
    fn from(error: treadle_jit::Error) -> Self {
        use treadle_jit::Error::*;
        let kind = match error {
            Fault { exception, message } => return fault(&exception, &message),
            Deferred(deferred) => return crate::kernel::locate(*deferred),
            Compile(Diagnostic { kind: DiagnosticKind::Internal, .. }) | Interrupted => ErrorKind::Internal,
            Compile(_) => ErrorKind::Compile,
            Finding(_) => ErrorKind::Fault,
            Device(_) => ErrorKind::Device,
            Memory(_) => ErrorKind::Memory,
            Placement(_) | Value(_) | RankMismatch(_) | GroupSize(_) | Overflow(_) => ErrorKind::Invalid,
        };
        Self::new(kind, error.to_string())
    }
}

/// Runs `work`, and turns a panic in it into an [`ErrorKind::Internal`].
///
/// ```
/// let error = treadle::untyped::catch_panic(|| panic!("lost")).unwrap_err();
/// assert_eq!(error.kind(), treadle::ErrorKind::Internal);
/// ```
#[inline(always)]
pub fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T> {
    Ok(treadle_jit::catch_panic(|| Ok(work()))?)
}

pub(crate) fn fault(exception: &Exception, message: &str) -> Error {
    let (Exception::Builtin(name) | Exception::Custom { name, .. }) = exception;
    Error::new(ErrorKind::Fault, format!("{name}: {message}"))
}

impl From<treadle_runtime::Error> for Error {
    fn from(error: treadle_runtime::Error) -> Self {
        treadle_jit::Error::from(error).into()
    }
}

impl From<Diagnostic> for Error {
    fn from(error: Diagnostic) -> Self {
        treadle_jit::Error::from(error).into()
    }
}

impl From<treadle_counters::Error> for Error {
    fn from(error: treadle_counters::Error) -> Self {
        Self::new(ErrorKind::Counter, error.to_string())
    }
}

impl From<Infallible> for Error {
    fn from(never: Infallible) -> Self {
        match never {}
    }
}
