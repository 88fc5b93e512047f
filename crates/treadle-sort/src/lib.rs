//! Sorting and selection. Elements become unsigned keys in the same order, so a few types serve every dtype.

mod buckets;
mod items;
mod radix;

pub use buckets::{Outcome, Threads, order, sort};
pub use items::{Bits, Encoding, Item, Kind, Packed, Placed};

/// A key with the position that it came from, which breaks ties.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Pair {
    pub position: u64,
    pub key: u64,
}

impl Ord for Pair {
    /// As one wide number, which needs no branch.
    #[inline]
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        let wide = |pair: &Self| u128::from(pair.key) << 64 | u128::from(pair.position);
        wide(self).cmp(&wide(other))
    }
}

impl PartialOrd for Pair {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

/// The method is not generic, so that it is compiled once, in this crate.
pub trait Key: Sized {
    /// Gives each of these ascending places the key that a sort would, with none greater before it and none
    /// less after it. A place past the end is passed over.
    fn select(keys: &mut [Self], places: &[u64]);
}

macro_rules! keys {
    ($($key:ty),*) => {$(
        impl Key for $key {
            fn select(keys: &mut [Self], places: &[u64]) {
                select_from(0, keys, places);
            }
        }
    )*};
}
keys!(u8, u16, u32, u64, Pair);

/// `first` is the place of `keys[0]`.
fn select_from<K: Ord>(first: u64, keys: &mut [K], places: &[u64]) {
    let places = &places[places.partition_point(|&place| place < first)..];
    let places = &places[..places.partition_point(|&place| place - first < keys.len() as u64)];
    if let Some(&middle) = places.get(places.len() / 2) {
        let (before, _, after) = keys.select_nth_unstable((middle - first) as usize);
        select_from(first, before, places);
        select_from(middle + 1, after, places);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selection_takes_repeated_places_and_ignores_those_past_the_end() {
        let mut keys: Vec<u32> = (0..101).map(|i| i * 37 % 101).collect();
        u32::select(&mut keys, &[0, 40, 40, 41, 100, 101]);
        for place in [0, 40, 41, 100] {
            assert_eq!(keys[place], place as u32);
            assert!(keys[..place].iter().all(|&key| key < place as u32));
        }
    }
}
