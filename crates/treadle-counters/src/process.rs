//! Global state that survives `fork`, after which a lock may be held by a thread that is gone.

use std::sync::{Mutex, MutexGuard, PoisonError};

use once_cell::race::OnceBox;
pub(crate) use treadle_fork::generation;

/// A list that only grows, and takes no lock.
pub(crate) struct List<T>(OnceBox<(T, List<T>)>);

impl<T> List<T> {
    pub(crate) const fn new() -> Self {
        Self(OnceBox::new())
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        std::iter::successors(self.0.get(), |(_, rest)| rest.0.get()).map(|(item, _)| item)
    }

    /// What `make` gives must be wanted.
    pub(crate) fn find_or_add(&self, is_wanted: impl Fn(&T) -> bool, make: impl Fn() -> T) -> &T {
        let mut list = self;
        loop {
            let (item, rest) = list.0.get_or_init(|| Box::new((make(), Self::new())));
            if is_wanted(item) {
                return item;
            }
            list = rest;
        }
    }
}

/// A value that the child of a `fork` starts afresh.
pub(crate) struct PerProcess<T>(List<(u32, Mutex<T>)>);

impl<T: Default> PerProcess<T> {
    pub(crate) const fn new() -> Self {
        Self(List::new())
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        let now = generation();
        lock(&self.0.find_or_add(|(made, _)| *made == now, || (now, Mutex::default())).1)
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
