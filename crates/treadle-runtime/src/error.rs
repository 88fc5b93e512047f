//! How a build or a launch can fail.

use treadle_ir::{Exception, Span};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}", .0.message)]
    Fault(Box<Fault>),
    #[error("the launch was interrupted")]
    Interrupted,
    /// The launch asks for more than the device has.
    #[error("{0}")]
    Limit(String),
    /// An environment variable has a value that cannot be used.
    #[error("{0}")]
    Setting(String),
    #[error("internal error, please report it: {0}")]
    Internal(String),
}

/// A work-item raised an exception or failed a check.
#[derive(Debug)]
pub struct Fault {
    pub exception: Exception,
    pub message: String,
    pub span: Span,
    pub work_item: Vec<i64>,
}
