//! How a call of a kernel can fail.

use std::panic::{AssertUnwindSafe, catch_unwind};

use treadle_front::{Diagnostic, DiagnosticKind};
use treadle_ir::Exception;
use treadle_runtime::Deferred;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The program or the types of its arguments are wrong, or the fault is ours.
    #[error("{0}")]
    Compile(Diagnostic),
    /// A work-item raised an exception or failed a check. The message has the source line.
    #[error("{message}")]
    Fault { exception: Exception, message: String },
    /// The fault of an earlier launch, which its [`crate::Executable::locate`] completes.
    #[error("{}", .0.fault.message)]
    Deferred(Box<Deferred>),
    /// The `sanitize` layer has found a race, or a read of uninitialised memory.
    #[error("{0}")]
    Finding(String),
    /// A device or its compiler is missing, or its driver failed.
    #[error("{0}")]
    Device(String),
    #[error("{0}")]
    Memory(String),
    /// The arguments of one launch are on two devices.
    #[error("{0}")]
    Placement(String),
    /// A range, or a setting in the environment, has a value that cannot be used.
    #[error("{0}")]
    Value(String),
    /// The global and local sizes of a launch have different numbers of dimensions.
    #[error("{0}")]
    RankMismatch(String),
    /// Whole groups do not make up the launch.
    #[error("{0}")]
    GroupSize(String),
    /// A number does not fit the type that a signature gives it.
    #[error("{0}")]
    Overflow(String),
    #[error("the launch was interrupted")]
    Interrupted,
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Compile(diagnostic)
    }
}

impl From<treadle_runtime::Error> for Error {
    fn from(error: treadle_runtime::Error) -> Self {
        use treadle_runtime::Error as Runtime;
        match error {
            Runtime::Fault(fault) => Self::Fault { exception: fault.exception, message: fault.message },
            Runtime::Finding(finding) => Self::Finding(finding.headline),
            Runtime::Interrupted => Self::Interrupted,
            Runtime::Deferred(deferred) => Self::Deferred(Box::new(deferred)),
            Runtime::Setting(message) | Runtime::Limit(message) | Runtime::Invalid(message) => {
                Self::Value(message)
            }
            Runtime::Unavailable(_) | Runtime::Driver { .. } => Self::Device(error.to_string()),
            Runtime::OutOfMemory { .. } | Runtime::Exhausted(_) => Self::Memory(error.to_string()),
            Runtime::Unsupported { what, .. } => Diagnostic::new(DiagnosticKind::Unsupported, what).into(),
            Runtime::Internal(_) => Diagnostic::new(DiagnosticKind::Internal, error.to_string()).into(),
        }
    }
}

/// Runs `work`, and turns a panic in it into an internal error.
#[inline]
pub fn catch_panic<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    // Unwind safety: a table changes only after a compilation has succeeded.
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
        Err(treadle_runtime::Error::Internal(text.unwrap_or("a panic").to_owned()).into())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_internal_error() {
        let Err(Error::Compile(diagnostic)) = catch_panic::<()>(|| panic!("lane {} is lost", line!())) else {
            panic!("the panic was not reported");
        };
        assert_eq!(diagnostic.kind, DiagnosticKind::Internal);
        assert!(diagnostic.message.contains("is lost"));
    }
}
