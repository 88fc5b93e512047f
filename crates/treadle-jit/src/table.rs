//! Things that were compiled, by the types that they were compiled for.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{Arguments, Token};

type Entry<T> = (Box<[Token]>, Arc<T>);

/// No lock is held while a `T` is dropped.
pub struct Table<T>(Mutex<Vec<Entry<T>>>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Table<T> {
    #[inline]
    pub fn find(&self, arguments: &Arguments) -> Option<Arc<T>> {
        self.lock().iter().find(|entry| *entry.0 == *arguments.tokens).map(|entry| entry.1.clone())
    }

    /// Adds `value`, in place of any other for the same types.
    pub fn insert(&self, arguments: &Arguments, value: T) -> Arc<T> {
        let new = Arc::new(value);
        let mut entries = self.lock();
        let replaced = match entries.iter_mut().find(|entry| *entry.0 == *arguments.tokens) {
            Some(entry) => Some(std::mem::replace(&mut entry.1, new.clone())),
            None => {
                entries.push((arguments.tokens.as_slice().into(), new.clone()));
                None
            }
        };
        drop(entries);
        drop(replaced);
        new
    }

    /// In the order of their first compilation.
    pub fn values(&self) -> Vec<Arc<T>> {
        self.lock().iter().map(|entry| entry.1.clone()).collect()
    }

    pub fn clear(&self) {
        let entries = std::mem::take(&mut *self.lock());
        drop(entries);
    }

    #[inline]
    fn lock(&self) -> MutexGuard<'_, Vec<Entry<T>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
