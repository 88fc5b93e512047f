//! The end of a process that has work in flight.
#![expect(unsafe_code, reason = "CPython's and the C library's handlers")]

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use pyo3::ffi;
use pyo3::prelude::*;

/// Makes `exit` wait for the compilers that daemon threads are in, or that Ctrl-C has left behind.
pub(crate) fn watch(_: Python<'_>) {
    /// The last handler to be registered runs first, before those that take a compiler's globals apart. If Ctrl-C
    /// ends the program, Python dies by the signal, and none runs.
    extern "C" fn after_shutdown() {
        // SAFETY: the handler is a safe function.
        unsafe { libc::atexit(treadle_runtime::stop_compilers) };
    }
    // SAFETY: the interpreter is attached, and the handler does not use it.
    unsafe { ffi::Py_AtExit(Some(after_shutdown)) };
}

/// Once Python is shutting down, it ends each daemon thread with `pthread_exit`, which aborts the process if it
/// meets a frame of Rust's. This makes the calling thread sleep instead, as all do since Python 3.14.
#[inline(always)]
pub(crate) fn protect_thread() {
    thread_local!(static HANDLER: Handler = Handler::push());
    let _ = HANDLER.try_with(|_| {});
}

/// Room for the C library's record of a handler.
type Record = [usize; 4];

unsafe extern "C" {
    fn _pthread_cleanup_push(record: *mut Record, handler: extern "C" fn(*mut c_void), argument: *mut c_void);
    fn _pthread_cleanup_pop(record: *mut Record, executes: c_int);
}

/// A handler runs when unwinding has passed its record. This one is not on the stack, so it runs first.
struct Handler(*mut Record);

impl Handler {
    fn push() -> Self {
        extern "C" fn sleep_in_shutdown(_: *mut c_void) {
            // SAFETY: it only reads a flag.
            while unsafe { ffi::Py_IsInitialized() } == 0 {
                std::thread::park();
            }
        }
        let record = Box::into_raw(Box::default());
        // SAFETY: the record lives until it is popped.
        unsafe { _pthread_cleanup_push(record, sleep_in_shutdown, null_mut()) };
        Self(record)
    }
}

impl Drop for Handler {
    fn drop(&mut self) {
        // SAFETY: this thread pushed it, and is ending.
        unsafe {
            _pthread_cleanup_pop(self.0, 0);
            drop(Box::from_raw(self.0));
        }
    }
}
