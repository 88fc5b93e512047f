//! Sorting and selection. Elements become unsigned keys in the same order, so a few types serve every dtype.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod buckets;
mod items;
mod order;
#[cfg(target_arch = "x86_64")]
mod quick;
mod radix;
mod tally;
mod threads;

pub use buckets::sort;
pub use items::{Bits, Encoding, Item, Kind};
pub use order::order;
pub use threads::{Outcome, Threads};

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

    /// Keys that reach each way of sorting: even spreads, few values, one stray among them, a long tail, sorted
    /// ones with and without a stray, and those that are alike but for their lowest bits.
    const SHAPES: [fn(u64, usize) -> u64; 9] = [
        |bits, _| bits,
        |bits, _| bits >> 44,
        |bits, _| (bits >> 60) << 28,
        |bits, at| if at == 77 { 5 } else { (bits >> 60) << 28 },
        |bits, _| bits >> (bits >> 20 & 63),
        |_, at| at as u64,
        |_, at| if at == 8192 { 0 } else { at as u64 },
        |bits, _| bits & (3 << 62) | bits >> 40 & 1023,
        |bits, _| u64::MAX - (bits >> 57),
    ];

    fn check<B: Bits>(narrow: fn(u64) -> B, signed: fn(B) -> i64) {
        let encoding = B::encoding(Kind::Signed, false);
        let lengths =
            (0..=150).map(|length| (length, 1)).chain([(1003, 1), (40_001, 1), (200_003, 3), (70_001, 9)]);
        for ((length, count), shape) in lengths.flat_map(|it| SHAPES.map(|shape| (it, shape))) {
            let threads = Threads { count, share: &|count, run| (0..count).for_each(run) };
            let random = |at: usize| (at as u64).pow(2).wrapping_mul(0x9E37_79B9_7F4A_7C15);
            let numbers: Vec<B> = (0..length).map(|at| narrow(shape(random(at), at))).collect();
            let mut expected = Vec::from_iter(0..length);
            expected.sort_by_key(|&at| signed(numbers[at]));
            let (mut sorted, mut positions) = (vec![B::default(); length], vec![0; length]);
            sort(&numbers, &mut sorted, encoding, threads).unwrap();
            order(&numbers, &mut positions, encoding, threads).unwrap();
            assert!(sorted.iter().eq(expected.iter().map(|&at| &numbers[at])), "{length}");
            assert!(positions.iter().map(|&position| position as usize).eq(expected), "{length}");
        }
    }

    #[test]
    fn sorts_and_orders_agree_with_the_standard_library() {
        check(|bits| bits, u64::cast_signed);
        check(|bits| bits as u16, |bits| bits.cast_signed().into());
        check(|bits| bits as u32, |bits| bits.cast_signed().into());
    }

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
