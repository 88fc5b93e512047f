//! Tells of a `fork`, whose child has only one of its parent's threads, and may find locks held for ever.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};

type Handler = extern "C" fn();

/// Handlers that each `fork` runs, once they are started. They may be run twice, since threads that race to
/// start them take no lock, which a `fork` could leave held.
pub struct Watch {
    before: Option<Handler>,
    in_parent: Option<Handler>,
    in_child: Handler,
    is_started: AtomicBool,
}

impl Watch {
    /// The handler must not wait for a lock.
    pub const fn in_child(in_child: Handler) -> Self {
        Self { before: None, in_parent: None, in_child, is_started: AtomicBool::new(false) }
    }

    /// `after` runs in both processes.
    pub const fn around(before: Handler, after: Handler) -> Self {
        Self { before: Some(before), in_parent: Some(after), ..Self::in_child(after) }
    }

    #[inline]
    pub fn start(&self) {
        if !self.is_started.load(SeqCst) {
            let edge = |handler: Handler| handler as unsafe extern "C" fn();
            #[expect(unsafe_code, reason = "the standard library cannot tell of a fork")]
            // SAFETY: the handlers are safe functions.
            unsafe {
                libc::pthread_atfork(self.before.map(edge), self.in_parent.map(edge), Some(self.in_child))
            };
            self.is_started.store(true, SeqCst);
        }
    }
}

/// A number that changes in the child of each `fork`. It is cheaper than the process's id.
#[inline]
pub fn generation() -> u32 {
    static FORKS: AtomicU32 = AtomicU32::new(0);
    static WATCH: Watch = Watch::in_child(count_fork);
    extern "C" fn count_fork() {
        FORKS.fetch_add(1, SeqCst);
    }
    WATCH.start();
    FORKS.load(SeqCst)
}
