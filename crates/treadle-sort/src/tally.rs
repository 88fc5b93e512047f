//! Sorting by counting, for numbers that take few values.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use crate::items::{Bits, Encoding};
use crate::radix::{each, in_batches};
use crate::threads::{Threads, lock, sample};

const SAMPLES: usize = 1024;
const MOST_VALUES: usize = 64;
const SLOTS: usize = 4096;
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
    let mut values: Vec<B> = sample(numbers, SAMPLES).collect();
    values.sort_unstable_by_key(|bits| bits.encode(encoding));
    values.dedup();
    if values.len() > MOST_VALUES {
        return None;
    }
    // Most multipliers give each value a slot of its own.
    let (multiplier, table) = (1..32).find_map(|attempt: u64| {
        let (multiplier, mut table) =
            (0x9E37_79B9_7F4A_7C15_u64.wrapping_mul(2 * attempt - 1), [values[0]; SLOTS]);
        values.iter().for_each(|&value| table[slot(value, multiplier)] = value);
        values.iter().all(|&value| table[slot(value, multiplier)] == value).then_some((multiplier, table))
    })?;
    let (totals, has_others) =
        (Vec::from_iter(values.iter().map(|_| AtomicUsize::new(0))), AtomicBool::new(false));
    let count_part = |part: &[B], (): &mut ()| {
        match (!has_others.load(Relaxed)).then(|| count(part, multiplier, &table)).flatten() {
            Some(counts) => totals.iter().zip(&values).for_each(|(total, &value)| {
                total.fetch_add(counts[slot(value, multiplier)] as usize, Relaxed);
            }),
            None => has_others.store(true, Relaxed),
        }
        Ok(())
    };
    threads.each(numbers.chunks(PART), count_part).ok().filter(|()| !has_others.load(Relaxed))?;
    fill(target, values.into_iter().zip(totals.into_iter().map(AtomicUsize::into_inner)), threads)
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

/// How many numbers each slot has, unless one is not that slot's value.
#[inline(never)]
fn count<B: Bits>(part: &[B], multiplier: u64, table: &[B; SLOTS]) -> Option<[u32; SLOTS]> {
    let (mut counts, mut differences) = ([0; SLOTS], 0);
    in_batches!(part, |batch| {
        let slots = each(batch, |bits| {
            differences |= table[slot(bits, multiplier)].key() ^ bits.key();
            slot(bits, multiplier)
        });
        slots.iter().for_each(|&slot| counts[slot] += 1);
    });
    (differences == 0).then_some(counts)
}

#[inline(always)]
fn slot<B: Bits>(bits: B, multiplier: u64) -> usize {
    (bits.key().wrapping_mul(multiplier) >> (64 - SLOTS.ilog2())) as usize
}
