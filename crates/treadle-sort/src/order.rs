//! The positions that sort numbers, found in the result's own memory.
//!
//! Each word has a position, below as many of its key's highest bits as fit. Words that are alike in those are
//! sorted again by the next bits.

use std::ops::RangeInclusive;
use std::sync::Mutex;

use crate::buckets::sort_items;
use crate::items::{Bits, Encoding, Kind};
use crate::radix::{self, Scratch};
use crate::threads::{Outcome, Threads, lock, widened};

const PART: usize = 1 << 16;
/// For this many numbers, a word of 32 bits has room for enough of a key, and SIMD sorts those sooner.
const NARROW: RangeInclusive<usize> = 16..=2048;

/// Equal numbers keep their order. The two zeros are equal, and so are all NaNs.
pub fn order<B: Bits>(numbers: &[B], target: &mut [u64], encoding: Encoding<B>, threads: Threads) -> Outcome {
    let key = move |bits: B| bits.canonical(encoding).encode(encoding).key();
    let position_bits = usize::BITS - numbers.len().leading_zeros();
    let mask = (1 << position_bits) - 1;
    let (least, left_out) = if size_of::<B>() > size_of::<u32>() && NARROW.contains(&numbers.len()) {
        widened(
            #[inline(always)]
            || sort_narrow_words(numbers, target, key, position_bits, threads),
        )?
    } else {
        let (least, greatest) = match 8 * size_of::<B>() as u32 + position_bits {
            ..=u64::BITS => (0, 0),
            _ => extremes(numbers, key, threads.for_length(numbers.len()))?,
        };
        let left_out = position_bits.saturating_sub((greatest - least).leading_zeros());
        let make = move |bits: B, position: usize| {
            key(bits).wrapping_sub(least) >> left_out << position_bits | position as u64
        };
        let kept = if left_out == 0 { mask } else { u64::MAX };
        sort_items(numbers, target, threads, make, move |word| word & kept)?;
        (least, left_out)
    };
    let key = move |bits: B| key(bits).wrapping_sub(least);
    if left_out == 0 {
        return Ok(());
    }
    let (mut rest, ties) =
        (target, Ties { key: |position: u64| key(numbers[position as usize]), position_bits });
    let parts = std::iter::from_fn(|| {
        let last = rest.get(PART.min(rest.len()).checked_sub(1)?)? | mask;
        rest.split_off_mut(..rest.partition_point(|&word| word <= last))
    });
    threads.for_length(numbers.len()).each(parts, |part, scratch| ties.settle(part, left_out, scratch))
}

/// Gives the least key, and how many bits the words leave out. If none, `target` gets only the positions.
#[inline(always)]
fn sort_narrow_words<B: Bits>(
    numbers: &[B],
    target: &mut [u64],
    key: impl Fn(B) -> u64,
    position_bits: u32,
    threads: Threads,
) -> Outcome<(u64, u32)> {
    let (mut least, mut greatest) = (u64::MAX, 0);
    for (place, &bits) in target.iter_mut().zip(numbers) {
        *place = key(bits);
        (least, greatest) = (least.min(*place), greatest.max(*place));
    }
    let left_out = (u32::BITS + position_bits).saturating_sub((greatest - least).leading_zeros());
    let mut room = vec![0; 2 * numbers.len()];
    let (words, sorted) = room.split_at_mut(numbers.len());
    for (position, (word, key)) in words.iter_mut().zip(&*target).enumerate() {
        *word = ((key - least) >> left_out << position_bits) as u32 | position as u32;
    }
    crate::sort(words, sorted, u32::encoding(Kind::Unsigned, false), threads)?;
    let kept = if left_out == 0 { (1 << position_bits) - 1 } else { u32::MAX };
    target.iter_mut().zip(sorted).for_each(|(place, word)| *place = u64::from(*word & kept));
    Ok((least, left_out))
}

/// There must be some numbers.
fn extremes<B: Bits>(numbers: &[B], key: impl Fn(B) -> u64 + Sync, threads: Threads) -> Outcome<(u64, u64)> {
    let (none, join) = ((u64::MAX, 0), |x: (u64, u64), y: (u64, u64)| (x.0.min(y.0), x.1.max(y.1)));
    let all = Mutex::new(none);
    threads.each(numbers.chunks(PART), |part, ()| {
        let own = part.iter().map(|&bits| (key(bits), key(bits))).fold(none, join);
        let all = &mut *lock(&all);
        *all = join(*all, own);
        Ok(())
    })?;
    Ok(*lock(&all))
}

struct Ties<K> {
    /// That of the number at a position.
    key: K,
    position_bits: u32,
}

impl<K: Fn(u64) -> u64> Ties<K> {
    /// Takes sorted words that lack this many of their keys' lowest bits, and leaves only the positions.
    fn settle(&self, words: &mut [u64], left_out: u32, scratch: &mut Scratch<u64>) -> Outcome {
        let (bits, mask) = (self.position_bits, (1 << self.position_bits) - 1);
        let still_left_out = left_out.saturating_sub(u64::BITS - bits);
        for run in words.chunk_by_mut(|x, y| x ^ y <= mask) {
            if run.len() == 1 || left_out == 0 {
                run.iter_mut().for_each(|word| *word &= mask);
                continue;
            }
            for word in &mut *run {
                let low = (self.key)(*word & mask) & ((1 << left_out) - 1);
                *word = low >> still_left_out << bits | *word & mask;
            }
            radix::sort(run, scratch)?;
            self.settle(run, still_left_out, scratch)?;
        }
        Ok(())
    }
}
