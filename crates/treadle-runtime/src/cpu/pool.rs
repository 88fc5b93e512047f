//! The threads that help with launches.
#![expect(unsafe_code, reason = "no lock can be trusted after a fork")]

use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::time::Duration;

use rayon::{ThreadPool, ThreadPoolBuilder};
use treadle_fork::Watch;

/// Waiting for the other threads' last work any longer than this is worth a sleep.
pub(super) const SPIN: Duration = Duration::from_micros(200);

/// Null, or a pool that is never freed.
static POOL: AtomicPtr<ThreadPool> = AtomicPtr::new(null_mut());
static WATCH: Watch = Watch::in_child(forget);

/// A pool of at least this many threads. If the system will not give them, the caller works alone.
pub(super) fn with_at_least(threads: usize) -> Option<&'static ThreadPool> {
    let current = POOL.load(Ordering::Acquire);
    // SAFETY: see `POOL`.
    if let Some(pool) = unsafe { current.as_ref() }.filter(|pool| pool.current_num_threads() >= threads) {
        return Some(pool);
    }
    let builder =
        ThreadPoolBuilder::new().num_threads(threads).thread_name(|number| format!("treadle-{number}"));
    let pool = Box::into_raw(Box::new(builder.panic_handler(drop).build().ok()?));
    WATCH.start();
    // SAFETY: the box is ours until it is published.
    unsafe {
        if POOL.compare_exchange(current, pool, Ordering::AcqRel, Ordering::Acquire).is_ok() {
            return Some(&*pool);
        }
        drop(Box::from_raw(pool));
    }
    with_at_least(threads)
}

/// A child process has none of its parent's threads.
extern "C" fn forget() {
    POOL.store(null_mut(), Ordering::Release);
}
