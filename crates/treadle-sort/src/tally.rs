//! Sorting by counting, for numbers that take few values.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use crate::buckets::{Threads, sample};
use crate::items::{Bits, Encoding};
use crate::radix::{each, in_batches};

const SAMPLES: usize = 1024;
const MOST_VALUES: usize = 64;
const SLOTS: usize = 4096;
const PART: usize = 1 << 16;

/// Does nothing, and gives `None`, unless a sample has few values and there turn out to be no others.
pub(crate) fn sort<B: Bits>(
    numbers: &[B],
    mut target: &mut [B],
    encoding: Encoding<B>,
    threads: Threads,
) -> Option<()> {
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
    let runs = totals.iter().map(|total| target.split_off_mut(..total.load(Relaxed)).unwrap_or_default());
    let parts =
        runs.zip(&values).flat_map(|(run, &value)| run.chunks_mut(PART).map(move |part| (part, value)));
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
    in_batches!(part, |batch, _| {
        let slots = each(batch, |bits, _| {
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
