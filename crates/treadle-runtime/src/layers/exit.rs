//! What the layers do when the process ends or forks.

use std::sync::Once;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use treadle_fork::Watch;

use super::{LEAKS, LOG, ON, TRACE, leaks, log};
use crate::handles::Unattended;
use crate::{Device, trace};

/// How long the exit waits for devices. A kernel that was given up may never end.
const PATIENCE: Duration = Duration::from_secs(5);

/// Waits for the devices' work, and lets go of what it kept. A host whose own objects are among that calls
/// this before it takes them apart.
pub fn settle() {
    if ON.load(Relaxed) & (LEAKS | TRACE) != 0 {
        let leaving = Unattended { deadline: Some(Instant::now() + PATIENCE) };
        // A device that has failed has nothing more to end.
        Device::in_use().for_each(|device| drop(device.settle(&leaving)));
    }
}

/// Writes the trace's file and lists the leaks, once. The C library's `exit` calls it, unless the host has.
pub fn finish() {
    settle();
    let was_on = ON.fetch_and(!(LEAKS | TRACE), Relaxed);
    if was_on & TRACE != 0
        && let Err(error) = trace::write_file()
    {
        log::say(&error);
    }
    if let Some(report) = (was_on & LEAKS != 0).then(|| leaks::LEAKS.report()).flatten() {
        log::say(&report);
    }
}

pub(super) fn watch_process() {
    static EXIT: Once = Once::new();
    static FORK: Watch = Watch::in_child(in_child);
    extern "C" fn at_exit() {
        finish();
    }
    /// The others' records are the parent's, and another of its threads may have held their locks.
    extern "C" fn in_child() {
        ON.fetch_and(LOG, Relaxed);
    }
    FORK.start();
    #[expect(unsafe_code, reason = "the C library's handlers")]
    // SAFETY: the handler is safe to call at any time.
    EXIT.call_once(|| _ = unsafe { libc::atexit(at_exit) });
}
