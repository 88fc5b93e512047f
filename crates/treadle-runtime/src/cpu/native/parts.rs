//! Shares the parts of a native function's work among threads.
#![expect(unsafe_code, reason = "helpers borrow from a caller that does not wait for the late ones")]

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread::{self, Thread};
use std::time::Instant;

use crate::cpu::pool;

type Run<'a> = dyn Fn(usize) + Sync + 'a;

/// Runs each part once, on this thread or one of the pool's. Those may be busy with another thread's launch for
/// any time, so it waits only for the ones that have started.
pub(super) fn share(count: usize, run: &Run<'_>) {
    let Some(pool) = (count > 1).then(|| pool::with_at_least(count - 1)).flatten() else {
        return (0..count).for_each(run);
    };
    // SAFETY: only its lifetime changes, and `Parts::work` sees to that.
    let run = unsafe { std::mem::transmute::<*const Run<'_>, *const Run<'static>>(run) };
    let (taken, helping, has_panicked) = Default::default();
    let parts = Arc::new(Parts { run, count, taken, helping, has_panicked, leader: thread::current() });
    for _ in 1..count {
        let parts = parts.clone();
        pool.spawn(move || {
            parts.helping.fetch_add(1, SeqCst);
            treadle_counters::as_worker(|| parts.work());
            if parts.helping.fetch_sub(1, SeqCst) == 1 {
                parts.leader.unpark();
            }
        });
    }
    parts.work();
    let idle_since = Instant::now();
    while parts.helping.load(SeqCst) != 0 {
        if idle_since.elapsed() < pool::SPIN { std::hint::spin_loop() } else { thread::park() }
    }
    assert!(!parts.has_panicked.load(SeqCst), "a thread of a native function panicked");
}

struct Parts {
    run: *const Run<'static>,
    count: usize,
    taken: AtomicUsize,
    /// The helpers that may be running a part.
    helping: AtomicUsize,
    has_panicked: AtomicBool,
    leader: Thread,
}

// SAFETY: `run` stands for a shared reference to something that is `Sync`.
unsafe impl Send for Parts {}
// SAFETY: as above.
unsafe impl Sync for Parts {}

impl Parts {
    /// Returns when every part is taken, even after a panic.
    fn work(&self) {
        while let part = self.taken.fetch_add(1, SeqCst)
            && part < self.count
        {
            // SAFETY: a part was left, so the leader has not returned. It waits for this thread.
            let run = unsafe { &*self.run };
            if catch_unwind(AssertUnwindSafe(|| run(part))).is_err() {
                self.has_panicked.store(true, SeqCst);
            }
        }
    }
}
