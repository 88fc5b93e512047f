//! How many threads the launches of this thread may use, and its own number among those of a launch.

use std::cell::Cell;

use super::allowance::Allowance;
use super::settings::{Settings, chosen_threads};
use crate::Error;

thread_local! {
    static LIMIT: Cell<usize> = const { Cell::new(usize::MAX) };
    static NUMBER: Cell<usize> = const { Cell::new(0) };
}

pub fn thread_count() -> Result<usize, Error> {
    Ok(within(Allowance::renew(chosen_threads()?)))
}

fn within(allowance: Allowance) -> usize {
    match LIMIT.get() {
        usize::MAX => allowance.usual,
        limit => limit.min(allowance.most),
    }
}

pub fn set_thread_count(count: i64) -> Result<(), Error> {
    let most = Settings::from_environment()?.threads;
    let valid = usize::try_from(count).ok().filter(|count| (1..=most).contains(count));
    LIMIT.set(
        valid.ok_or_else(|| Error::Limit(format!("The number of threads must be between 1 and {most}")))?,
    );
    Ok(())
}

/// Zero, except on a thread that is helping with a launch.
pub fn thread_id() -> usize {
    NUMBER.get()
}

/// The threads that a launch from this one may use.
pub(super) fn allowed(settings: Settings) -> usize {
    settings.threads.min(within(Allowance::latest()))
}

/// The size of pool for a launch that is allowed `count` threads. It has two steps, as no pool is ever freed.
pub(super) fn helpers(settings: Settings, count: usize) -> usize {
    let usual = Allowance::latest().usual;
    (if count <= usual { usual } else { settings.threads }) - 1
}

/// Runs `work`, and then puts back all that a routine can change of its thread: this limit, and the random streams.
pub(crate) fn undisturbed<T>(work: impl FnOnce() -> T) -> T {
    let (limit, result) = (LIMIT.get(), super::native::rewinding(work));
    LIMIT.set(limit);
    result
}

/// Makes this thread a helper, in a launch that was allowed `count` of them.
pub(super) fn enlist(number: usize, count: usize) {
    NUMBER.set(number);
    LIMIT.set(count);
}
