//! How counting can fail. Events are named in full here, as `component:name`.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// PAPI's `PAPI_EISRUN`.
    #[error("cannot {0} an event set that is running: stop it first")]
    Running(&'static str),
    /// Also `PAPI_EISRUN`.
    #[error("this thread is already running an event set of the component {0}: stop that one first")]
    Busy(&'static str),
    /// PAPI's `PAPI_ENOTRUN`.
    #[error("cannot {0} an event set that is not running: start it first")]
    NotRunning(&'static str),
    #[error("the event set was started before this process was forked: start it again to count here")]
    Forked,
    /// No component has an event of this name: `PAPI_ENOEVNT`.
    #[error("there is no event {0:?}: `treadle counters` lists them")]
    UnknownEvent(String),
    /// An event, or a whole component, exists but does not open here.
    #[error("{what} is not available: {reason}")]
    Unavailable { what: String, reason: String },
    /// Events cannot be counted together, or while another set counts: `PAPI_ECNFLCT`.
    #[error("{0}")]
    Conflict(String),
    /// An argument makes no sense: `PAPI_EINVAL`.
    #[error("{0}")]
    Invalid(String),
    /// A call to a vendor's library or to the system failed, with its code and its words for that.
    #[error("{call} failed: {words} (code {code})")]
    Call { call: &'static str, code: i64, words: String },
    #[error("cannot write {path}: {reason}")]
    Output { path: String, reason: String },
}

impl Error {
    /// What a listing says of an event or a component that failed so.
    pub(crate) fn into_reason(self) -> String {
        match self {
            Self::Unavailable { reason, .. } => reason,
            other => other.to_string(),
        }
    }
}
