//! A table whose copies share each item until they change it. Every part and version of a kernel copies its module.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use cranelift_entity::{EntityRef, PrimaryMap};

#[derive(Clone, Debug)]
pub struct SharedMap<K: EntityRef, V>(PrimaryMap<K, Arc<V>>);

impl<K: EntityRef, V> Default for SharedMap<K, V> {
    fn default() -> Self {
        Self(PrimaryMap::new())
    }
}

impl<K: EntityRef, V: Clone> SharedMap<K, V> {
    pub fn push(&mut self, item: V) -> K {
        self.0.push(item.into())
    }

    pub fn next_key(&self) -> K {
        self.0.next_key()
    }

    pub fn get(&self, key: K) -> Option<&V> {
        self.0.get(key).map(Arc::as_ref)
    }

    /// Replaces an item, with no copy of the old one.
    pub fn set(&mut self, key: K, item: V) {
        self.0[key] = item.into();
    }

    pub fn keys(&self) -> impl DoubleEndedIterator<Item = K> + ExactSizeIterator + use<K, V> {
        self.0.keys()
    }

    /// `first` and those after it.
    pub fn keys_from(&self, first: K) -> impl Iterator<Item = K> + use<K, V> {
        self.keys().skip(first.index())
    }

    pub fn values(&self) -> impl DoubleEndedIterator<Item = &V> {
        self.0.values().map(Arc::as_ref)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        self.0.values_mut().map(Arc::make_mut)
    }

    pub fn iter(&self) -> impl Iterator<Item = (K, &V)> {
        self.keys().zip(self.values())
    }
}

impl<K: EntityRef, V> Index<K> for SharedMap<K, V> {
    type Output = V;

    fn index(&self, key: K) -> &V {
        &self.0[key]
    }
}

impl<K: EntityRef, V: Clone> IndexMut<K> for SharedMap<K, V> {
    fn index_mut(&mut self, key: K) -> &mut V {
        Arc::make_mut(&mut self.0[key])
    }
}
