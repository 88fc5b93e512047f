//! A stable radix sort of as many items as fit in the cache.
//!
//! Two passes order the items by the highest bits in which their keys differ: a few more bits than would tell
//! them all apart if they were spread evenly. What is then still out of order is sorted the same way.

use std::collections::TryReserveError;

use crate::items::Item;

const MOST_INSERTED: usize = 24;
const MOST_DIGIT_BITS: u32 = 12;
const SPARE_BITS: u32 = 5;

/// Runs a body on arrays of items.
///
/// Where speculation is restricted, as on most virtual machines, a load waits for the address of every store
/// before it. So a body does all its loads for a batch, and then the stores whose addresses depend on them.
macro_rules! in_batches {
    ($items:expr, |$batch:ident| $body:expr) => {{
        let (whole, rest) = $items.as_chunks::<8>();
        for &$batch in whole {
            $body
        }
        for &item in rest {
            let $batch = [item];
            $body
        }
    }};
}
pub(crate) use in_batches;

/// As `map`, but sure to be inlined.
#[inline(always)]
pub(crate) fn each<T: Copy, U: Copy, const N: usize>(batch: [T; N], mut map: impl FnMut(T) -> U) -> [U; N] {
    let mut results = [map(batch[0]); N];
    for at in 1..N {
        results[at] = map(batch[at]);
    }
    results
}

/// Memory that one thread keeps from one sort to the next.
#[derive(Default)]
pub(crate) struct Scratch<T> {
    items: Vec<T>,
    counts: Vec<u32>,
}

pub(crate) fn sort<T: Item>(items: &mut [T], scratch: &mut Scratch<T>) -> Result<(), TryReserveError> {
    if items.len() <= MOST_INSERTED {
        insert_each(items);
        return Ok(());
    }
    if items.is_sorted_by_key(|item| item.key()) {
        return Ok(());
    }
    if u32::try_from(items.len()).is_err() {
        items.sort_unstable();
        return Ok(());
    }
    let (least, greatest) =
        items.iter().fold((items[0], items[0]), |(low, high), &it| (low.min(it), high.max(it)));
    let (least, bits) = (least.key(), (greatest.key() - least.key()).ilog2() + 1);
    let needed = items.len().ilog2() + SPARE_BITS;
    // If a few more bits are all there are, they cost less than a search for what is left.
    let digit_bits = if bits <= needed + SPARE_BITS { bits } else { needed }.div_ceil(2).min(MOST_DIGIT_BITS);
    let shift = bits.saturating_sub(2 * digit_bits);
    let prefix = |item: T| ((item.key() - least) >> shift) as usize;

    if scratch.items.len() < items.len() {
        scratch.items = Vec::new();
        scratch.items.try_reserve_exact(items.len())?;
        scratch.items.resize(items.len(), T::default());
    }
    sort_by_prefix(items, scratch, least, shift, digit_bits);

    let mut next = if shift == 0 { items.len() } else { 0 };
    while let Some(found) = items[next..].windows(2).position(|pair| pair[1].key() < pair[0].key()) {
        let place = next + found;
        let is_alike = |item: &&T| prefix(**item) == prefix(items[place]);
        let start = place - items[..place].iter().rev().take_while(is_alike).count();
        next = place + items[place..].iter().take_while(is_alike).count();
        sort(&mut items[start..next], scratch)?;
    }
    Ok(())
}

/// Sorts by the two digits of `bits` above `shift`, in each key less `least`.
fn sort_by_prefix<T: Item>(items: &mut [T], scratch: &mut Scratch<T>, least: u64, shift: u32, bits: u32) {
    let mask = (1 << bits) - 1;
    let above = |item: T, shift: u32| ((item.key() - least) >> shift) as usize;
    scratch.counts.clear();
    scratch.counts.resize(2 << bits, 0);
    let (low, high) = scratch.counts.split_at_mut(mask + 1);
    let (low, high, spare) = (&mut low[..=mask], &mut high[..=mask], &mut scratch.items[..items.len()]);
    in_batches!(items, |batch| for prefix in each(batch, |item| above(item, shift)) {
        low[prefix & mask] += 1;
        high[prefix >> bits & mask] += 1;
    });
    let mut totals = (0, 0);
    for (low, high) in low.iter_mut().zip(high.iter_mut()) {
        ((*low, *high), totals) = (totals, (totals.0 + *low, totals.1 + *high));
    }
    deal(items, spare, low, |item| above(item, shift) & mask);
    deal(spare, items, high, |item| above(item, shift + bits) & mask);
}

#[inline(always)]
fn deal<T: Item>(from: &[T], to: &mut [T], places: &mut [u32], digit: impl Fn(T) -> usize) {
    in_batches!(from, |batch| {
        let taken = each(each(batch, &digit), |digit| {
            places[digit] += 1;
            places[digit] - 1
        });
        taken.iter().zip(&batch).for_each(|(&place, &item)| to[place as usize] = item);
    });
}

fn insert_each<T: Item>(items: &mut [T]) {
    for end in 1..items.len() {
        let (item, mut place) = (items[end], end);
        while place > 0 && item.key() < items[place - 1].key() {
            items[place] = items[place - 1];
            place -= 1;
        }
        items[place] = item;
    }
}
