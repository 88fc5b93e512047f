//! A lock on what can be made again, which the child of a `fork` does if it finds the lock left held.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock, TryLockError};

use treadle_fork::generation as fork_generation;

use crate::handles::lock;

pub(super) struct Renewable<T> {
    mutex: Mutex<T>,
    /// The generation of the process that last held it.
    holder: AtomicU32,
    successor: OnceLock<Box<Self>>,
}

impl<T> Renewable<T> {
    pub(super) fn new(value: T) -> Self {
        Self { mutex: Mutex::new(value), holder: fork_generation().into(), successor: OnceLock::new() }
    }

    /// A child's threads that race for their first turn may get two values, so neither must need the other.
    #[inline]
    pub(super) fn lock(&self, renew: impl FnOnce() -> T) -> MutexGuard<'_, T> {
        let guard = match self.mutex.try_lock() {
            Ok(guard) => guard,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => return self.wait(renew),
        };
        self.holder.store(fork_generation(), Relaxed);
        guard
    }

    #[cold]
    fn wait(&self, renew: impl FnOnce() -> T) -> MutexGuard<'_, T> {
        if self.holder.load(Relaxed) == fork_generation() {
            return lock(&self.mutex);
        }
        if let Some(successor) = self.successor.get() {
            return successor.lock(renew);
        }
        let successor = Box::new(Self::new(renew()));
        lock(&self.successor.get_or_init(|| successor).mutex)
    }
}

impl<T: Default> Default for Renewable<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}
