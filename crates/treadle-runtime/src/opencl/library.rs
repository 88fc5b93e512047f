//! The system's OpenCL loader, and checked calls into it.

use std::error::Error as _;
use std::ptr::{null, null_mut};
use std::sync::{Mutex, MutexGuard, OnceLock};

use libloading::Library;
use treadle_fork::generation as fork_generation;

use super::ADVICE;
use super::api::*;
use crate::handles::lock;
use crate::{Error, Native};

/// One of [`Api`]'s functions.
macro_rules! function {
    ($name:ident) => {
        $crate::opencl::library::find(stringify!($name), |api| api.$name)
    };
}

/// Calls a function that returns a status.
macro_rules! call {
    ($name:ident($($argument:expr),* $(,)?)) => {
        $crate::opencl::library::function!($name).and_then(|function| {
            let _turn = $crate::opencl::library::take_turn();
            $crate::opencl::library::check(stringify!($name), function($($argument),*))
        })
    };
}

/// Calls a function that returns a handle, and whose last parameter is a place for its status.
macro_rules! create {
    ($name:ident($($argument:expr),* $(,)?)) => {
        $crate::opencl::library::function!($name).and_then(|function| {
            let (_turn, mut status) = ($crate::opencl::library::take_turn(), 0);
            let handle = function($($argument,)* &raw mut status);
            $crate::opencl::library::check(stringify!($name), status).map(|()| handle)
        })
    };
}

/// Calls a function that answers a question, and gives the [`Answer`].
macro_rules! ask {
    ($name:ident($($argument:expr),* $(,)?)) => {
        $crate::opencl::library::Answer::of(|size, bytes, needed| {
            $crate::opencl::library::call!($name($($argument,)* size, bytes, needed))
        })
    };
}

pub(super) use {ask, call, create, function};

/// Present if a driver cannot take calls from two threads at once.
static TURNS: OnceLock<Mutex<()>> = OnceLock::new();

pub(super) fn make_threads_take_turns() {
    TURNS.get_or_init(Mutex::default);
}

pub(super) fn take_turn() -> Option<MutexGuard<'static, ()>> {
    TURNS.get().map(lock)
}

/// The [`fork_generation`] that loaded OpenCL.
static LOADED_IN: OnceLock<u32> = OnceLock::new();

/// A driver's threads do not survive a `fork`, so a call in the child would wait for ever.
pub(super) fn refuse_if_forked() -> Result<(), Error> {
    if LOADED_IN.get().is_some_and(|&generation| generation != fork_generation()) {
        let reason = "OpenCL cannot be used after a fork from a process that has used it: \
                      start processes with \"spawn\" or \"forkserver\"";
        return Err(Error::Unavailable(reason.into()));
    }
    Ok(())
}

pub(super) fn find<F>(name: &str, field: fn(&Api) -> Option<F>) -> Result<F, Error> {
    static API: OnceLock<Result<Api, String>> = OnceLock::new();
    refuse_if_forked()?;
    let api = API.get_or_init(load).as_ref().map_err(|reason| Error::Unavailable(reason.clone()))?;
    field(api)
        .ok_or_else(|| Error::Unavailable(format!("the OpenCL loader lacks {name}: install a newer one")))
}

/// The library's symbols stay local, as do ours, so a driver's own LLVM never meets the one linked in here.
fn load() -> Result<Api, String> {
    // SAFETY: this is the loader's standard name.
    unsafe {
        let library = Library::new("libOpenCL.so.1").map_err(|error| {
            let cause = error.source().unwrap_or(&error);
            format!("{cause}: {ADVICE}, and the loader (ocl-icd-libopencl1)")
        })?;
        LOADED_IN.get_or_init(fork_generation);
        Ok(Api::of(Box::leak(Box::new(library))))
    }
}

/// For the calls that start a driver. Its LLVM takes over the process's signals, and swallows `SIGUSR1`.
/// Those that a fault raises stay with the driver, which may use them to move memory.
pub(super) fn keeping_signals<T>(start: impl FnOnce() -> T) -> T {
    use libc::{SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ, sigaction};
    let signals = [SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ];
    // SAFETY: zeros are a valid action, and each signal only gets back the one that it had.
    let actions = signals.map(|signal| unsafe {
        let mut action = std::mem::zeroed();
        sigaction(signal, null(), &raw mut action);
        action
    });
    let started = start();
    for (signal, action) in signals.into_iter().zip(&actions) {
        // SAFETY: as above.
        unsafe { sigaction(signal, action, null_mut()) };
    }
    started
}

pub(super) fn check(call: &'static str, code: cl_int) -> Result<(), Error> {
    match code {
        CL_SUCCESS => Ok(()),
        _ => Err(Error::Driver { call, code, words: error_name(code).unwrap_or("an OpenCL error").into() }),
    }
}

/// The platforms or the devices. `ask` takes a count, room for so many, and a place for the count of all.
pub(super) fn list(
    ask: impl Fn(cl_uint, *mut Native, *mut cl_uint) -> Result<(), Error>,
) -> Result<Vec<Native>, Error> {
    let mut count = 0;
    match ask(0, null_mut(), &raw mut count) {
        Err(Error::Driver { code: CL_PLATFORM_NOT_FOUND_KHR | CL_DEVICE_NOT_FOUND, .. }) => count = 0,
        other => other?,
    }
    let mut handles = vec![Native::default(); count as usize];
    if count > 0 {
        ask(count, handles.as_mut_ptr(), null_mut())?;
    }
    Ok(handles)
}

/// Words, so that a driver may store a number of any size there.
pub(super) struct Answer(pub(super) Vec<u64>);

impl Answer {
    /// `ask` takes the size and the address of a buffer, and a place for the size that is needed.
    pub(super) fn of(ask: impl Fn(usize, *mut void, *mut usize) -> Result<(), Error>) -> Result<Self, Error> {
        let mut size = 0;
        ask(0, null_mut(), &raw mut size)?;
        let mut words = vec![0; size / 8 + 1];
        ask(size, words.as_mut_ptr().cast(), null_mut())?;
        Ok(Self(words))
    }

    /// An unsigned number or a handle. Hosts are little-endian.
    pub(super) fn number(self) -> u64 {
        self.0[0]
    }

    pub(super) fn text(self) -> String {
        let bytes: Vec<_> =
            self.0.into_iter().flat_map(u64::to_le_bytes).take_while(|&byte| byte != 0).collect();
        String::from_utf8_lossy(&bytes).trim().to_owned()
    }
}
