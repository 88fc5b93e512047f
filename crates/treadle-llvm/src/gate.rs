//! Makes a `fork` wait until no thread is in LLVM, whose locks would otherwise stay held in the child.

use std::cell::Cell;
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use treadle_fork::Watch;

static GATE: RwLock<()> = RwLock::new(());

thread_local! {
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
    static FORKING: Cell<Option<RwLockWriteGuard<'static, ()>>> = const { Cell::new(None) };
}

/// No `fork` happens while this lives. It is empty if its thread already had one.
pub(crate) struct Inside(Option<RwLockReadGuard<'static, ()>>);

pub(crate) fn enter() -> Inside {
    static WATCH: Watch = Watch::around(close, open);
    WATCH.start();
    Inside((!IS_INSIDE.replace(true)).then(|| GATE.read().unwrap_or_else(PoisonError::into_inner)))
}

impl Drop for Inside {
    fn drop(&mut self) {
        IS_INSIDE.set(self.0.is_none());
    }
}

extern "C" fn close() {
    let take = || GATE.write().unwrap_or_else(PoisonError::into_inner);
    let _ = FORKING.try_with(|held| held.set(Some(held.take().unwrap_or_else(take))));
}

extern "C" fn open() {
    let _ = FORKING.try_with(Cell::take);
}
