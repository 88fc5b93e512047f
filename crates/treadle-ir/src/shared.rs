//! A table whose copies share each item until they change it. Every part and version of a kernel copies its module.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use cranelift_entity::EntityRef;

/// Copies share whole chunks too, since a large module has many parts.
const CHUNK: usize = 64;

/// Every chunk but the last is full.
#[derive(Clone, Debug)]
pub struct SharedMap<K: EntityRef, V>(Vec<Arc<Vec<Arc<V>>>>, PhantomData<K>);

impl<K: EntityRef, V> Default for SharedMap<K, V> {
    fn default() -> Self {
        Self(Vec::new(), PhantomData)
    }
}

impl<K: EntityRef, V: Clone> SharedMap<K, V> {
    pub fn push(&mut self, item: V) -> K {
        let key = self.next_key();
        match self.0.get_mut(key.index() / CHUNK) {
            Some(last) => Arc::make_mut(last).push(item.into()),
            None => self.0.push(vec![item.into()].into()),
        }
        key
    }

    pub fn next_key(&self) -> K {
        K::new(self.0.last().map_or(0, |last| (self.0.len() - 1) * CHUNK + last.len()))
    }

    pub fn get(&self, key: K) -> Option<&V> {
        self.0.get(key.index() / CHUNK)?.get(key.index() % CHUNK).map(Arc::as_ref)
    }

    /// Replaces an item, with no copy of the old one.
    pub fn set(&mut self, key: K, item: V) {
        *self.place(key) = item.into();
    }

    pub fn keys(&self) -> impl DoubleEndedIterator<Item = K> + ExactSizeIterator + use<K, V> {
        (0..self.next_key().index()).map(K::new)
    }

    /// `first` and those after it.
    pub fn keys_from(&self, first: K) -> impl Iterator<Item = K> + use<K, V> {
        self.keys().skip(first.index())
    }

    pub fn values(&self) -> impl DoubleEndedIterator<Item = &V> {
        self.0.iter().flat_map(|chunk| chunk.iter()).map(Arc::as_ref)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        self.0.iter_mut().flat_map(Arc::make_mut).map(Arc::make_mut)
    }

    pub fn iter(&self) -> impl Iterator<Item = (K, &V)> {
        self.keys().zip(self.values())
    }

    fn place(&mut self, key: K) -> &mut Arc<V> {
        &mut Arc::make_mut(&mut self.0[key.index() / CHUNK])[key.index() % CHUNK]
    }
}

impl<K: EntityRef, V> Index<K> for SharedMap<K, V> {
    type Output = V;

    fn index(&self, key: K) -> &V {
        &self.0[key.index() / CHUNK][key.index() % CHUNK]
    }
}

impl<K: EntityRef, V: Clone> IndexMut<K> for SharedMap<K, V> {
    fn index_mut(&mut self, key: K) -> &mut V {
        Arc::make_mut(self.place(key))
    }
}
