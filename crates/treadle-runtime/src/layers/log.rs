//! `log`: a line on standard error for each call, when it returns.

use std::cell::Cell;
use std::fs::File;
use std::io::Write;
use std::os::fd::AsFd;

use super::{Call, Layer, Outcome, Reply};
use crate::{Device, Identity};

thread_local! {
    /// The event that this thread's last call found not to have happened.
    static POLLED: Cell<Option<Identity>> = const { Cell::new(None) };
}

pub(super) struct Log;

impl Layer for Log {
    fn around(&self, device: Device, call: &Call<'_>, next: &mut dyn FnMut() -> Outcome) -> Outcome {
        let outcome = next();
        let polled = match (call, &outcome) {
            (Call::HasHappened { event }, Ok(Reply::Truth(false))) => Some(event.identity),
            _ => None,
        };
        // A wait asks thousands of times.
        if POLLED.replace(polled) != polled || polled.is_none() {
            say(&match &outcome {
                Ok(reply) => format!("{device} {call} -> {reply}"),
                Err(words) => {
                    format!("{device} {call} -> error: {}", words.lines().next().unwrap_or_default())
                }
            });
        }
        outcome
    }
}

/// One write, so that threads' lines stay whole, and without the lock of `Stderr`, which a `fork` may leave held.
pub(super) fn say(text: &str) {
    let file = std::io::stderr().as_fd().try_clone_to_owned().map(File::from);
    // There is nowhere to report that standard error is closed.
    _ = file.and_then(|mut file| file.write_all(format!("treadle: {text}\n").as_bytes()));
}
