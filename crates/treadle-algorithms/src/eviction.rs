//! Keeps a process's tables of code from growing with each lambda that it has ever met.

use std::hash::Hash;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rustc_hash::FxHashMap;

/// Takes an entry out of a table that has `most`. One that is as good as random needs no record of uses, and a
/// program that cycles through a few too many still finds most of them.
pub fn evict<K: Eq + Hash, V>(table: &mut FxHashMap<K, V>, most: usize) -> Option<V> {
    const GOLDEN_RATIO: u32 = 0x9E37_79B9;
    static FRACTION: AtomicU32 = AtomicU32::new(0);
    let length = Some(table.len()).filter(|&length| length >= most)?;
    let victim = (u64::from(FRACTION.fetch_add(GOLDEN_RATIO, Relaxed)) * length as u64) >> 32;
    let mut positions = 0..;
    table.extract_if(|_, _| positions.next() == Some(victim)).next().map(|(_, value)| value)
}
