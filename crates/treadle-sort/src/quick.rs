//! A quicksort of 32-bit numbers, which beats dealing them one by one where SIMD can split a register of them.
//!
//! Numbers with one key have the same bits, so their order cannot be seen.

use std::convert::identity;
use std::mem::take;
use std::sync::Mutex;

use crate::avx2::{Avx2, FEW};
use crate::items::{Bits, Encoding};
use crate::threads::{Outcome, Threads, lock, sample};

/// Its first splits use few threads, so with more than this the buckets are done sooner.
const MOST_THREADS: usize = 8;
/// A piece up to this length moves to spare memory and back. A longer one is split where it is.
const CACHED: usize = 1 << 15;
/// The keys of a piece this short are mostly spread evenly, so the middle of their range is near the median.
const SMOOTH: usize = 1 << 13;
const PIECES_PER_THREAD: usize = 4;

/// Gives `None`, and does nothing, if this is not the best way on this machine.
pub(crate) fn sort(
    numbers: &[u32],
    target: &mut [u32],
    encoding: Encoding<u32>,
    threads: Threads,
) -> Option<Outcome> {
    let sorter = Sorter { simd: Avx2::detect()?, encoding };
    if numbers.len() <= FEW {
        let mut sorted = [0; FEW];
        sorter.simd.sort(numbers, &mut sorted, Some(encoding), move |key| key.decode(encoding));
        target.copy_from_slice(&sorted[..numbers.len()]);
        return Some(Ok(()));
    }
    if numbers.len() <= 2 * CACHED {
        sorter.encode(numbers, target);
        return Some(sorter.sort((target, Bounds::ALL), &mut Vec::new()));
    }
    (threads.count <= MOST_THREADS).then(|| sorter.sort_many(numbers, target, threads))
}

type Piece<'a> = (&'a mut [u32], Bounds);

/// What is known of a piece's keys.
#[derive(Clone, Copy)]
struct Bounds {
    least: u32,
    greatest: u32,
    /// Whether to split it at the middle of that range, and not at a sample's median.
    is_halved: bool,
}

impl Bounds {
    const ALL: Self = Self { least: 0, greatest: u32::MAX, is_halved: false };

    /// The two ways take turns while splits are uneven, so the depth is bounded whatever the keys.
    fn split(self, limit: u32, low: usize, length: usize) -> [Self; 2] {
        let is_even = low.min(length - low) >= length / 4;
        let is_halved = if is_even { length <= SMOOTH } else { !self.is_halved };
        [Self { greatest: limit, is_halved, ..self }, Self { least: limit + 1, is_halved, ..self }]
    }
}

#[derive(Clone, Copy)]
struct Sorter {
    simd: Avx2,
    encoding: Encoding<u32>,
}

impl Sorter {
    fn sort_many(self, numbers: &[u32], target: &mut [u32], threads: Threads) -> Outcome {
        let long = (numbers.len() / (PIECES_PER_THREAD * threads.count)).max(CACHED);
        let pieces = Mutex::new(Vec::from(self.split_into(numbers, target, threads)?));
        loop {
            let is_long = |(keys, bounds): &mut Piece| keys.len() > long && bounds.least < bounds.greatest;
            let round: Vec<_> = lock(&pieces).extract_if(.., is_long).collect();
            if round.is_empty() {
                break;
            }
            threads.each(round.into_iter(), |piece, ()| {
                let halves = self.split_in_place(piece);
                lock(&pieces).extend(halves);
                Ok(())
            })?;
        }
        let mut pieces = take(&mut *lock(&pieces));
        pieces.sort_unstable_by_key(|(keys, _)| keys.len());
        threads.each(pieces.into_iter().rev(), |piece, spare| self.sort(piece, spare))
    }

    /// The first split, in which each thread fills the target from both of its ends.
    fn split_into<'t>(
        self,
        numbers: &[u32],
        target: &'t mut [u32],
        threads: Threads,
    ) -> Outcome<[Piece<'t>; 2]> {
        let limit = self.limit(numbers, Bounds::ALL, |bits| bits.encode(self.encoding));
        let state = Mutex::new((&mut *target, 0));
        threads.each(numbers.chunks(CACHED / 2), |part, spare: &mut Vec<u32>| {
            let (keys, spread) = room(spare, 2 * part.len())?.split_at_mut(part.len());
            self.encode(part, keys);
            let low = self.simd.spread(keys, limit, spread);
            let (low, high) = spread.split_at(low);
            let places = {
                let (rest, lows) = &mut *lock(&state);
                *lows += low.len();
                [rest.split_off_mut(..low.len()), rest.split_off_mut(rest.len() - high.len()..)]
            };
            places
                .into_iter()
                .flatten()
                .zip([low, high])
                .for_each(|(place, keys)| place.copy_from_slice(keys));
            Ok(())
        })?;
        let low = lock(&state).1;
        Ok(halves((target, Bounds::ALL), limit, low))
    }

    fn sort(self, (keys, bounds): Piece, spare: &mut Vec<u32>) -> Outcome {
        if keys.len() <= FEW || bounds.least == bounds.greatest {
            self.sort_between::<true>(keys, &mut [], bounds);
        } else if keys.len() <= CACHED {
            self.sort_between::<true>(keys, room(spare, keys.len())?, bounds);
        } else {
            self.split_in_place((keys, bounds)).into_iter().try_for_each(|half| self.sort(half, spare))?;
        }
        Ok(())
    }

    fn split_in_place<'a>(self, (keys, bounds): Piece<'a>) -> [Piece<'a>; 2] {
        let limit = self.limit(keys, bounds, |key| key);
        let low = self.simd.spread_in_place(keys, limit);
        halves((keys, bounds), limit, low)
    }

    /// Each split moves the keys across. The numbers end up where the keys are if they are `HOME`.
    fn sort_between<const HOME: bool>(self, keys: &mut [u32], other: &mut [u32], bounds: Bounds) {
        let bounds = self.tightened(keys, bounds);
        if bounds.least == bounds.greatest {
            return if HOME { keys } else { other }.fill(bounds.least.decode(self.encoding));
        }
        if keys.len() <= FEW {
            let mut sorted = [0; FEW];
            self.simd.sort(keys, &mut sorted, None, move |key| key.decode(self.encoding));
            let home = if HOME { keys } else { other };
            return home.copy_from_slice(&sorted[..home.len()]);
        }
        let limit = self.limit(keys, bounds, |key| key);
        let low = self.simd.spread(keys, limit, other);
        let (low_other, high_other) = keys.split_at_mut(low);
        let [(low, below), (high, above)] = halves((other, bounds), limit, low);
        let sort = if HOME { Self::sort_between::<false> } else { Self::sort_between::<true> };
        sort(self, low, low_other, below);
        sort(self, high, high_other, above);
    }

    /// The exact bounds, if the keys may well be all the same. Splits would take long to find that out.
    fn tightened(self, keys: &[u32], bounds: Bounds) -> Bounds {
        let length = keys.len();
        if length <= FEW
            || bounds.least == bounds.greatest
            || keys[0] != keys[length / 2]
            || keys[1] != keys[length - 1]
            || keys[0] != keys[1]
        {
            return bounds;
        }
        let join = |(least, greatest): (u32, u32), &key: &u32| (least.min(key), greatest.max(key));
        let (least, greatest) = self.simd.run(move || keys.iter().fold((u32::MAX, 0), join));
        Bounds { least, greatest, is_halved: true }
    }

    /// The greatest key of the lower half. Both halves have a narrower range than the whole.
    fn limit(self, items: &[u32], bounds: Bounds, key: impl Fn(u32) -> u32) -> u32 {
        if bounds.is_halved {
            return bounds.least.midpoint(bounds.greatest);
        }
        let (mut keys, mut sorted) = ([0; FEW], [0; FEW]);
        let count = if items.len() > CACHED { FEW } else { FEW / 4 };
        keys.iter_mut().zip(sample(items, count)).for_each(|(place, item)| *place = key(item));
        self.simd.sort(&keys[..count], &mut sorted, None, identity);
        sorted[count / 2].min(bounds.greatest - 1)
    }

    fn encode(self, numbers: &[u32], keys: &mut [u32]) {
        self.simd.run(move || {
            keys.iter_mut().zip(numbers).for_each(|(key, bits)| *key = bits.encode(self.encoding))
        });
    }
}

fn halves((keys, bounds): Piece, limit: u32, low: usize) -> [Piece; 2] {
    let [below, above] = bounds.split(limit, low, keys.len());
    let (low, high) = keys.split_at_mut(low);
    [(low, below), (high, above)]
}

fn room(spare: &mut Vec<u32>, length: usize) -> Outcome<&mut [u32]> {
    if spare.len() < length {
        spare.try_reserve(length - spare.len())?;
        spare.resize(length, 0);
    }
    Ok(&mut spare[..length])
}
