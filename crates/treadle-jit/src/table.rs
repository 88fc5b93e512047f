//! A function's specialisations, by the types and the device that they were compiled for.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use treadle_runtime::Device;

use crate::{Arguments, Token};

/// `B` is what the host must check before it trusts the code `C`: its bindings of global names.
pub struct Specialization<C, B> {
    pub(crate) tokens: Box<[Token]>,
    pub device: Device,
    pub code: C,
    pub bindings: B,
}

/// No lock is held while a specialisation is dropped.
pub struct Table<C, B>(Mutex<Vec<Arc<Specialization<C, B>>>>);

impl<C, B> Default for Table<C, B> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<C, B> Specialization<C, B> {
    #[inline(always)]
    fn is_for(&self, arguments: &Arguments, device: Device) -> bool {
        let tokens = &arguments.tokens[..];
        (self.device, self.tokens.len()) == (device, tokens.len())
            && self.tokens.iter().zip(tokens).all(|(x, y)| x.is(y))
    }
}

impl<C, B> Table<C, B> {
    #[inline(always)]
    pub fn find(&self, arguments: &Arguments, device: Device) -> Option<Arc<Specialization<C, B>>> {
        lock(&self.0).iter().find(|entry| entry.is_for(arguments, device)).cloned()
    }

    /// Adds a specialisation, in place of any other for the same types and device.
    pub fn insert(
        &self,
        arguments: &Arguments,
        device: Device,
        code: C,
        bindings: B,
    ) -> Arc<Specialization<C, B>> {
        let new =
            Arc::new(Specialization { tokens: arguments.tokens.as_slice().into(), device, code, bindings });
        let mut entries = lock(&self.0);
        let replaced = match entries.iter_mut().find(|entry| entry.is_for(arguments, device)) {
            Some(entry) => Some(std::mem::replace(entry, new.clone())),
            None => {
                entries.push(new.clone());
                None
            }
        };
        drop(entries);
        drop(replaced);
        new
    }

    /// In the order of their first compilation.
    pub fn all(&self) -> Vec<Arc<Specialization<C, B>>> {
        lock(&self.0).clone()
    }

    /// The same, without those that differ from an earlier one only in their device.
    pub fn one_for_each_signature(&self) -> Vec<Arc<Specialization<C, B>>> {
        let all = self.all();
        let is_first =
            |index: &usize| all[..*index].iter().all(|earlier| earlier.tokens != all[*index].tokens);
        (0..all.len()).filter(is_first).map(|index| all[index].clone()).collect()
    }

    pub fn clear(&self) {
        let entries = std::mem::take(&mut *lock(&self.0));
        drop(entries);
    }
}

#[inline]
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
