//! Tables about one loop. Dense ones would each be as large as the whole function, which may have thousands.

use std::hash::Hash;
use std::ops::{Index, IndexMut};

use rustc_hash::{FxHashMap, FxHashSet};

/// As a `SecondaryMap`: every key has a value, which is the default until it is set.
pub struct SparseMap<K, V> {
    values: FxHashMap<K, V>,
    default: V,
}

impl<K, V: Default> Default for SparseMap<K, V> {
    fn default() -> Self {
        Self { values: FxHashMap::default(), default: V::default() }
    }
}

impl<K, V> SparseMap<K, V> {
    /// Whether a value that has been set passes `test`.
    pub fn any(&self, test: impl FnMut(&V) -> bool) -> bool {
        self.values.values().any(test)
    }
}

impl<K: Eq + Hash, V> Index<K> for SparseMap<K, V> {
    type Output = V;

    fn index(&self, key: K) -> &V {
        self.values.get(&key).unwrap_or(&self.default)
    }
}

impl<K: Eq + Hash, V: Default> IndexMut<K> for SparseMap<K, V> {
    fn index_mut(&mut self, key: K) -> &mut V {
        self.values.entry(key).or_default()
    }
}

/// As an `EntitySet`.
pub struct SparseSet<K>(FxHashSet<K>);

impl<K> Default for SparseSet<K> {
    fn default() -> Self {
        Self(FxHashSet::default())
    }
}

impl<K: Eq + Hash> SparseSet<K> {
    pub fn contains(&self, key: K) -> bool {
        self.0.contains(&key)
    }

    /// Says whether it is new.
    pub fn insert(&mut self, key: K) -> bool {
        self.0.insert(key)
    }

    pub fn extend(&mut self, keys: impl IntoIterator<Item = K>) {
        self.0.extend(keys);
    }
}
