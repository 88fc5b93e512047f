//! Stable sorts of numbers from one array into another.
//!
//! One pass deals the numbers into buckets that fit in the cache, right where they belong in the target, and
//! each bucket is then sorted alone. So the only scratch memory is that of a bucket for each thread.
//! A bucket that has a large share of the numbers is dealt again.

use std::slice::IterMut;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::items::{Bits, Encoding, Item};
use crate::radix::{self, Scratch, each, in_batches};
use crate::tally;
use crate::threads::{Outcome, Threads, sample, sample_places};

const MOST_IN_ONE_BUCKET: usize = 1 << 16;
/// With fewer numbers, a table of counts takes too long to set up.
const LEAST_TALLIED: usize = 1 << 12;
const USUAL_BUCKET: usize = 1 << 13;
/// The pass writes to all of them in turn, so their ends must stay in the nearest cache.
const MOST_BUCKETS: usize = 512;
const SAMPLES_PER_BUCKET: usize = 32;
const STRIP: usize = 64;
const CELL_BITS: u32 = 14;

pub fn sort<B: Bits>(numbers: &[B], target: &mut [B], encoding: Encoding<B>, threads: Threads) -> Outcome {
    let is_long = numbers.len() > MOST_IN_ONE_BUCKET;
    if is_long && copy_sorted(numbers, target, encoding, threads)? {
        return Ok(());
    }
    if (is_long || size_of::<B>() > 2 && numbers.len() >= LEAST_TALLIED)
        && tally::sort(numbers, target, encoding, threads.for_length(numbers.len())).is_some()
    {
        return Ok(());
    }
    if let Some(outcome) = B::quicksort(numbers, target, encoding, threads) {
        return outcome;
    }
    sort_items(
        numbers,
        target,
        threads,
        move |bits, _| bits.encode(encoding),
        move |key| key.decode(encoding),
    )
}

/// Whether the numbers are in order already. It gives up at the first sign that they are not.
fn copy_sorted<B: Bits>(
    numbers: &[B],
    target: &mut [B],
    encoding: Encoding<B>,
    threads: Threads,
) -> Outcome<bool> {
    let key = move |bits: &B| bits.encode(encoding);
    if !sample(numbers, SAMPLES_PER_BUCKET).is_sorted_by_key(|bits| key(&bits)) {
        return Ok(false);
    }
    let is_sorted = AtomicBool::new(true);
    let parts = target.chunks_mut(USUAL_BUCKET).zip((0..).step_by(USUAL_BUCKET));
    threads.each(parts.take_while(|_| is_sorted.load(Relaxed)), |(part, first), ()| {
        let read = &numbers[first..numbers.len().min(first + part.len() + 1)];
        part.copy_from_slice(&read[..part.len()]);
        if !read.iter().zip(&read[1..]).fold(true, |rises, (x, y)| rises & (key(x) <= key(y))) {
            is_sorted.store(false, Relaxed);
        }
        Ok(())
    })?;
    Ok(is_sorted.into_inner())
}

pub(crate) fn sort_items<B: Bits, T: Item>(
    numbers: &[B],
    target: &mut [T],
    threads: Threads,
    make: impl Fn(B, usize) -> T + Copy + Sync,
    finish: impl Fn(T) -> T + Copy + Sync,
) -> Outcome {
    let sort_bucket = move |bucket: &mut [T], scratch: &mut Scratch<T>| {
        radix::sort(bucket, scratch).map(|()| bucket.iter_mut().for_each(|item| *item = finish(*item)))
    };
    if numbers.len() <= MOST_IN_ONE_BUCKET {
        target.iter_mut().zip(numbers).enumerate().for_each(|(at, (item, &bits))| *item = make(bits, at));
        return sort_bucket(target, &mut Scratch::default());
    }
    let large = (numbers.len() / 8).max(MOST_IN_ONE_BUCKET);
    let (mut waiting, mut ready) = (vec![distribute(numbers, target, threads, make)?], Vec::new());
    while let Some(buckets) = waiting.pop() {
        let has_shrunk = buckets.len() > 1;
        for bucket in buckets {
            // A bucket of one number is the usual large one, and it is in order already.
            if has_shrunk && bucket.len() > large && !sample(bucket, SAMPLES_PER_BUCKET).is_sorted() {
                let mut copy = Vec::new();
                copy.try_reserve_exact(bucket.len())?;
                copy.extend_from_slice(bucket);
                waiting.push(distribute(&copy, bucket, threads, |item, _| item)?);
            } else {
                ready.push(bucket);
            }
        }
    }
    threads.each(ready.into_iter(), sort_bucket)
}

/// Deals the items that are made from `source` into `target`, and gives the buckets that have any.
fn distribute<'t, S: Copy + Sync, T: Item>(
    source: &[S],
    mut target: &'t mut [T],
    threads: Threads,
    make: impl Fn(S, usize) -> T + Copy + Sync,
) -> Outcome<Vec<&'t mut [T]>> {
    let map = &Map::new(source.len(), |at| make(source[at], at).key());
    let part_length = source.len().div_ceil(threads.count.min(source.len() / MOST_IN_ONE_BUCKET + 1));
    let mut counts = vec![[0; MOST_BUCKETS]; source.len().div_ceil(part_length)];
    threads.each(
        source.chunks(part_length).zip(&mut counts).enumerate(),
        |(number, (part, counts)), ()| {
            count(part, number * part_length, counts, map, make);
            Ok(())
        },
    )?;

    let (mut rest, mut places) = (&mut *target, Vec::from_iter(counts.iter().map(|_| Vec::new())));
    for bucket in 0..MOST_BUCKETS {
        for (places, counts) in places.iter_mut().zip(&counts) {
            places.push(rest.split_off_mut(..counts[bucket]).unwrap_or_default().iter_mut());
        }
    }
    threads.each(
        source.chunks(part_length).zip(places).enumerate(),
        |(number, (part, mut places)), ()| {
            deal(part, number * part_length, &mut places, map, make);
            Ok(())
        },
    )?;
    let lengths = (0..MOST_BUCKETS).map(|bucket| counts.iter().map(|counts| counts[bucket]).sum::<usize>());
    Ok(lengths.filter(|&length| length > 0).filter_map(|length| target.split_off_mut(..length)).collect())
}

#[inline(never)]
fn count<S: Copy, T: Item>(
    part: &[S],
    start: usize,
    counts: &mut [usize; MOST_BUCKETS],
    map: &Map,
    make: impl Fn(S, usize) -> T,
) {
    let find = map.finder();
    in_strips(part, start, make, |items| {
        in_batches!(items, |batch| for bucket in each(batch, |item| find(item.key())) {
            counts[bucket] += 1;
        });
    });
}

#[inline(never)]
fn deal<S: Copy, T: Item>(
    part: &[S],
    start: usize,
    places: &mut [IterMut<T>],
    map: &Map,
    make: impl Fn(S, usize) -> T,
) {
    let (find, places) = (map.finder(), &mut places[..MOST_BUCKETS]);
    in_strips(part, start, make, |strip| {
        in_batches!(strip, |items| {
            // There is no room only if another thread has changed the numbers since they were counted.
            let (buckets, mut taken) =
                (each(items, |item| find(item.key())), each(items, |_| ()).map(|()| None));
            for at in 0..items.len() {
                taken[at] = places[buckets[at]].next();
            }
            for (place, &item) in taken.iter_mut().zip(&items) {
                if let Some(place) = place {
                    prefetch_after::<T>(*place);
                    **place = item;
                }
            }
        })
    });
}

/// Making items is a loop of its own, which the compiler can widen.
#[inline(always)]
fn in_strips<S: Copy, T: Item>(
    part: &[S],
    start: usize,
    make: impl Fn(S, usize) -> T,
    mut take: impl FnMut(&[T]),
) {
    let mut items = [T::default(); STRIP];
    for (number, strip) in part.chunks(STRIP).enumerate() {
        let items = &mut items[..strip.len()];
        for at in 0..strip.len() {
            items[at] = make(strip[at], start + number * STRIP + at);
        }
        take(items);
    }
}

/// The processor cannot follow so many streams of writes by itself.
#[inline(always)]
#[cfg_attr(target_arch = "x86_64", expect(unsafe_code, reason = "a prefetch is an intrinsic"))]
fn prefetch_after<T>(_place: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has it, and it may be given any address.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(_place.cast::<i8>().wrapping_add(128));
    }
}

/// Which bucket a key goes to. The range of most keys is cut into equal cells, and a sample says which
/// neighbouring cells make a bucket.
struct Map {
    least: u64,
    shift: u32,
    buckets: Box<[u16; 1 << CELL_BITS]>,
}

impl Map {
    fn new(length: usize, key: impl Fn(usize) -> u64) -> Self {
        let count = (length / USUAL_BUCKET).min(MOST_BUCKETS) * SAMPLES_PER_BUCKET;
        let mut sample: Vec<u64> = sample_places(length, count).map(key).collect();
        sample.sort_unstable();
        let (least, greatest) = (sample[SAMPLES_PER_BUCKET / 2], sample[count - 1 - SAMPLES_PER_BUCKET / 2]);
        // The first cell and the last take all that lies beyond.
        let shift = ((greatest - least).saturating_add(2).ilog2() + 1).saturating_sub(CELL_BITS);
        let mut map = Self { least: least.saturating_sub(1 << shift), shift, buckets: Box::new([0; _]) };
        let (mut before, least) = (0, map.least);
        for (number, bucket) in map.buckets.iter_mut().enumerate() {
            // A cell goes by its middle, so that one with many keys has a bucket to itself.
            let inside =
                sample[before..].iter().take_while(|&&key| cell(key, least, shift) == number).count();
            *bucket = ((before + inside / 2).min(count - 1) / SAMPLES_PER_BUCKET) as u16;
            before += inside;
        }
        map
    }

    /// It holds the fields in registers.
    #[inline(always)]
    fn finder(&self) -> impl Fn(u64) -> usize {
        let (least, shift, buckets) = (self.least, self.shift, &*self.buckets);
        move |key| usize::from(buckets[cell(key, least, shift)]) % MOST_BUCKETS
    }
}

#[inline(always)]
fn cell(key: u64, least: u64, shift: u32) -> usize {
    (key.saturating_sub(least) >> shift).min((1 << CELL_BITS) - 1) as usize
}
