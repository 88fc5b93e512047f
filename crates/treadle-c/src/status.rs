//! How a call ends.

use std::cell::RefCell;
use std::ffi::{CString, c_char};

use treadle::ErrorKind;

/// How a call has ended.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum treadle_status {
    TREADLE_OK = 0,
    /// A handle is null, released or of the wrong kind.
    TREADLE_ERROR_HANDLE = 1,
    /// Another argument, or a setting in the environment, cannot be used.
    TREADLE_ERROR_INVALID = 2,
    /// The source is wrong, or does not fit the types of the arguments.
    TREADLE_ERROR_COMPILE = 3,
    /// Compiled code raised an exception or failed a check.
    TREADLE_ERROR_FAULT = 4,
    /// A device or its compiler is missing, or its driver failed.
    TREADLE_ERROR_DEVICE = 5,
    TREADLE_ERROR_MEMORY = 6,
    /// An event is unknown or cannot be counted, or an event set is in the wrong state.
    TREADLE_ERROR_COUNTER = 7,
    /// A fault of Treadle's. Please report it.
    TREADLE_ERROR_INTERNAL = 8,
}

use treadle_status::*;

pub(crate) struct Failure(pub treadle_status, pub Box<str>);

pub(crate) type Result<T> = std::result::Result<T, Failure>;

#[cold]
pub(crate) fn invalid(message: String) -> Failure {
    Failure(TREADLE_ERROR_INVALID, message.into())
}

impl<E: Into<treadle::Error>> From<E> for Failure {
    #[cold]
    fn from(error: E) -> Self {
        let error: treadle::Error = error.into();
        let status = match error.kind() {
            ErrorKind::Compile => TREADLE_ERROR_COMPILE,
            ErrorKind::Fault => TREADLE_ERROR_FAULT,
            ErrorKind::Invalid => TREADLE_ERROR_INVALID,
            ErrorKind::Device => TREADLE_ERROR_DEVICE,
            ErrorKind::Memory => TREADLE_ERROR_MEMORY,
            ErrorKind::Counter => TREADLE_ERROR_COUNTER,
            ErrorKind::Internal => TREADLE_ERROR_INTERNAL,
        };
        Self(status, error.to_string().into())
    }
}

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// The whole of each call runs in this, so that no panic gets out.
#[inline(always)]
pub(crate) fn guard(work: impl FnOnce() -> Result<()>) -> treadle_status {
    match treadle::untyped::catch_panic(work).unwrap_or_else(|panic| Err(panic.into())) {
        Ok(()) => TREADLE_OK,
        Err(Failure(status, message)) => {
            // An exit handler may run after the thread's variables are gone.
            _ = MESSAGE.try_with(|kept| kept.replace(c_string(&message)));
            status
        }
    }
}

pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// Why this thread's last failure happened, or else "". It is valid until the thread's next failure.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_error_message() -> *const c_char {
    MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// The library's version, such as "1.2.3".
#[unsafe(no_mangle)]
pub extern "C" fn treadle_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
