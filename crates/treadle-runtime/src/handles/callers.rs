//! The callers of what the runtime does on its own account. Neither takes prints.

use std::time::Instant;

use crate::Caller;

/// Passes all else on.
pub(crate) struct Muted<'a>(pub(crate) &'a dyn Caller);

impl Caller for Muted<'_> {
    fn block_on(&self, work: &mut (dyn FnMut() + Send)) {
        self.0.block_on(work);
    }

    fn interrupted(&self) -> bool {
        self.0.interrupted()
    }

    fn print(&self, _: &str) {}
}

pub(crate) struct Unattended {
    pub(crate) deadline: Option<Instant>,
}

impl Caller for Unattended {
    fn block_on(&self, work: &mut (dyn FnMut() + Send)) {
        work();
    }

    fn interrupted(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() > deadline)
    }

    fn print(&self, _: &str) {}
}
