//! Sorting by counting, for numbers that take few values.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use crate::items::{Bits, Encoding};
use crate::radix::in_batches;
use crate::threads::{Threads, lock, sample, widened};

/// 2**64 over the golden ratio.
const GOLDEN: u64 = 0x9E37_79B9_7F4A_7C15;
const MOST_SAMPLES: usize = 1024;
const NUMBERS_PER_SAMPLE: usize = 32;
const MOST_VALUES: usize = 64;
/// So many numbers stay in the nearest cache.
const STRIP: usize = 2048;
const PART: usize = 1 << 16;
/// Long enough that adding up the counts of 16-bit keys is a small share of its work.
const NARROW_PART: usize = 1 << 19;

/// Does nothing, and gives `None`, unless the type is narrow, or a sample has few values and there are no others.
pub(crate) fn sort<B: Bits>(
    numbers: &[B],
    target: &mut [B],
    encoding: Encoding<B>,
    threads: Threads,
) -> Option<()> {
    if size_of::<B>() <= 2 {
        return sort_narrow(numbers, target, encoding, threads);
    }
    let mut values = distinct(sample(numbers, (numbers.len() / NUMBERS_PER_SAMPLE).min(MOST_SAMPLES)))?;
    values.sort_unstable_by_key(|bits| bits.encode(encoding));
    let (totals, has_others) =
        (Vec::from_iter(values.iter().map(|_| AtomicUsize::new(0))), AtomicBool::new(false));
    let count_part = |part: &[B], (): &mut ()| {
        let counts = widened(
            #[inline(always)]
            || count(part, &values),
        );
        totals.iter().zip(counts).for_each(|(total, count)| _ = total.fetch_add(count, Relaxed));
        has_others.fetch_or(counts[..values.len()].iter().sum::<usize>() != part.len(), Relaxed);
        Ok(())
    };
    let parts = numbers.chunks(PART).take_while(|_| !has_others.load(Relaxed));
    threads.each(parts, count_part).ok().filter(|()| !has_others.load(Relaxed))?;
    fill(target, values.into_iter().zip(totals.into_iter().map(AtomicUsize::into_inner)), threads)
}

/// Each of the values once, unless there are too many.
fn distinct<B: Bits>(mut sample: impl Iterator<Item = B>) -> Option<Vec<B>> {
    let (first, mut values) = (sample.next()?, Vec::with_capacity(MOST_VALUES + 1));
    let mut latest = [first; 256];
    values.push(first);
    for bits in sample {
        if std::mem::replace(&mut latest[(bits.key().wrapping_mul(GOLDEN) >> 56) as usize], bits) != bits
            && !values.contains(&bits)
        {
            values.push(bits);
            (values.len() <= MOST_VALUES).then_some(())?;
        }
    }
    Some(values)
}

/// Every key has a count of its own.
fn sort_narrow<B: Bits>(
    numbers: &[B],
    target: &mut [B],
    encoding: Encoding<B>,
    threads: Threads,
) -> Option<()> {
    let keys = 1 << (8 * size_of::<B>());
    let totals = Mutex::new(vec![0; keys]);
    let count_part = |part: &[B], (): &mut ()| {
        let mut counts = vec![0_u32; keys];
        in_batches!(part, |batch| batch.iter().for_each(|bits| counts[bits.key() as usize] += 1));
        lock(&totals).iter_mut().zip(counts).for_each(|(total, count)| *total += count as usize);
        Ok(())
    };
    threads.each(numbers.chunks(NARROW_PART), count_part).ok()?;
    let totals = &*lock(&totals);
    let values = (0..keys).map(|key| B::from_key(key as u64).decode(encoding));
    fill(target, values.map(|value| (value, totals[value.key() as usize])), threads)
}

/// Puts each value this many times.
fn fill<B: Bits>(
    mut target: &mut [B],
    runs: impl Iterator<Item = (B, usize)> + Send,
    threads: Threads,
) -> Option<()> {
    let parts = runs.flat_map(move |(value, count)| {
        target.split_off_mut(..count).unwrap_or_default().chunks_mut(PART).map(move |part| (part, value))
    });
    let fill = |(part, value): (&mut [B], B), (): &mut ()| {
        part.fill(value);
        Ok(())
    };
    threads.each(parts, fill).ok()
}

/// How many numbers have each value. SIMD compares with a few dozen sooner than counts in memory can be raised.
#[inline(always)]
fn count<B: Bits>(part: &[B], values: &[B]) -> [usize; MOST_VALUES] {
    let mut counts = [0; MOST_VALUES];
    for strip in part.chunks(STRIP) {
        for (counts, values) in counts.chunks_mut(4).zip(values.chunks(4)) {
            let found = B::count_each(strip, std::array::from_fn(|at| values[at.min(values.len() - 1)]));
            counts.iter_mut().zip(found).for_each(|(count, found)| *count += found.key() as usize);
        }
    }
    counts
}
