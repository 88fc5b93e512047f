//! Makes a `fork` wait until no thread is in LLVM, whose locks would otherwise stay held in the child.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

static GATE: RwLock<()> = RwLock::new(());

thread_local! {
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
    static FORKING: Cell<Option<RwLockWriteGuard<'static, ()>>> = const { Cell::new(None) };
}

/// No `fork` happens while this lives. It is empty if its thread already had one.
pub(crate) struct Inside(Option<RwLockReadGuard<'static, ()>>);

pub(crate) fn enter() -> Inside {
    static IS_WATCHED: AtomicBool = AtomicBool::new(false);
    if !IS_WATCHED.swap(true, SeqCst) {
        #[expect(unsafe_code, reason = "the standard library cannot tell of a fork")]
        // SAFETY: the handlers are safe functions, and those for afterwards only release a lock.
        unsafe {
            libc::pthread_atfork(Some(close), Some(open), Some(open))
        };
    }
    Inside((!IS_INSIDE.replace(true)).then(|| GATE.read().unwrap_or_else(PoisonError::into_inner)))
}

impl Drop for Inside {
    fn drop(&mut self) {
        IS_INSIDE.set(self.0.is_none());
    }
}

extern "C" fn close() {
    let _ = FORKING.try_with(|held| held.set(Some(GATE.write().unwrap_or_else(PoisonError::into_inner))));
}

extern "C" fn open() {
    let _ = FORKING.try_with(Cell::take);
}
