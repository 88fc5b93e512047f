//! The program that Treadle is a part of: its output and its exit.

use std::fmt::Display;
use std::io::Write;
use std::sync::Once;

use treadle_runtime::{Caller, Device};

use crate::Error;
use crate::error::catch_panic;

/// The caller of the runtime: it holds no lock, and leaves signals to the program.
pub(crate) struct Process;

impl Caller for Process {
    fn block_on(&self, work: &mut (dyn FnMut() + Send)) {
        work();
    }

    fn interrupted(&self) -> bool {
        false
    }

    fn print(&self, text: &str) {
        // A closed output is no reason to fail a launch.
        let mut out = std::io::stdout().lock();
        _ = out.write_all(text.as_bytes()).and_then(|()| out.flush());
    }
}

/// For what has no caller to go to.
pub(crate) fn warn(error: impl Display) {
    _ = writeln!(std::io::stderr(), "treadle: {error}");
}

pub(crate) fn at_exit(once: &Once, handler: extern "C" fn()) {
    #[expect(unsafe_code, reason = "the C library's handlers")]
    // SAFETY: the handler is a safe function.
    once.call_once(|| _ = unsafe { libc::atexit(handler) });
}

/// Comes before work that nobody may wait for, so that its prints and faults are shown. Some drivers crash if
/// the process ends under them.
pub(crate) fn wait_at_exit() {
    static ONCE: Once = Once::new();
    extern "C" fn wait() {
        for device in Device::in_use() {
            let wait = || device.default_queue()?.wait(&Process).map_err(Error::from);
            catch_panic(wait).flatten().unwrap_or_else(warn);
        }
    }
    at_exit(&ONCE, wait);
}
