//! How a build or a launch can fail.

use treadle_ir::{Exception, Span};

use crate::Keep;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}", .0.message)]
    Fault(Box<Fault>),
    /// The fault of a launch that did not wait.
    #[error("{}", .0.fault.message)]
    Deferred(Deferred),
    /// The `sanitize` layer has found a race, or a read of uninitialised memory.
    #[error("{}", .0.headline)]
    Finding(Box<crate::Finding>),
    #[error("the launch was interrupted")]
    Interrupted,
    /// The launch asks for more than the device has.
    #[error("{0}")]
    Limit(String),
    /// Handles or shapes do not fit each other.
    #[error("{0}")]
    Invalid(String),
    /// An environment variable has a value that cannot be used.
    #[error("{0}")]
    Setting(String),
    /// An adapter has no device or no compiler: the reason, and what to install.
    #[error("{0}")]
    Unavailable(String),
    /// A vendor's call failed, with the vendor's code and its words for that.
    #[error("{call} failed: {words} (code {code})")]
    Driver { call: &'static str, code: i32, words: String },
    #[error("cannot allocate {bytes} bytes: the device is out of memory")]
    OutOfMemory { bytes: u64 },
    /// The host has run out of memory or of threads.
    #[error("{0}")]
    Exhausted(String),
    /// The kernel uses something, at this place, that the device lacks.
    #[error("{what}")]
    Unsupported { what: String, span: Span },
    #[error("internal error, please report it: {0}")]
    Internal(String),
}

impl Error {
    /// `purpose` completes the message: "to compile".
    #[cold]
    pub fn exhausted(purpose: &str) -> Self {
        Self::Exhausted(format!("there is not enough memory {purpose}"))
    }
}

#[derive(Debug)]
pub struct Deferred {
    pub fault: Box<Fault>,
    /// The launch's [`crate::Launch::group`].
    pub group: Vec<i64>,
    /// What [`crate::Queue::submit`] was given for a launch of the same kernel.
    pub origin: Keep,
}

/// A work-item raised an exception or failed a check.
#[derive(Debug)]
pub struct Fault {
    pub exception: Exception,
    pub message: String,
    pub span: Span,
    pub work_item: Vec<i64>,
}

impl From<treadle_environment::BadSetting> for Error {
    fn from(error: treadle_environment::BadSetting) -> Self {
        Self::Setting(error.to_string())
    }
}
