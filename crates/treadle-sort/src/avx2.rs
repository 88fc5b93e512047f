//! The two steps of a quicksort of 32-bit keys, eight to a register: splitting many, and sorting a few.
#![expect(unsafe_code, reason = "SIMD loads and stores take pointers")]

use std::arch::x86_64::*;
use std::ops::Range;
use std::slice::from_raw_parts;

use crate::items::Encoding;

pub(crate) const FEW: usize = 128;
const LANES: usize = 8;
const BLOCK: usize = 512;
/// How far on the keys are that are fetched while a block is spread.
const AHEAD: isize = 2 * BLOCK.cast_signed();

/// Proof that the processor has the instructions.
#[derive(Clone, Copy)]
pub(crate) struct Avx2(());

impl Avx2 {
    pub(crate) fn detect() -> Option<Self> {
        (is_x86_feature_detected!("avx2") && is_x86_feature_detected!("popcnt")).then_some(Self(()))
    }

    /// Puts the keys that are at most `limit` at the start of `target` and the others at its end. Gives how many
    /// the first are.
    pub(crate) fn spread(self, keys: &[u32], limit: u32, target: &mut [u32]) -> usize {
        assert_eq!(keys.len(), target.len());
        let mut gap = 0..keys.len();
        if keys.len() >= 2 * LANES {
            // SAFETY: `self` vouches for the processor, and the lengths have been checked.
            unsafe { spread(keys, 0, limit, target.as_mut_ptr(), &mut gap) };
        } else {
            for &key in keys {
                let place = if key <= limit { gap.next() } else { gap.next_back() };
                place.into_iter().for_each(|place| target[place] = key);
            }
        }
        gap.start
    }

    /// The same within one array, of at least four blocks. It holds back two from each end and then always
    /// reads at the end that has less room, so both keep room for a whole block.
    pub(crate) fn spread_in_place(self, keys: &mut [u32], limit: u32) -> usize {
        let (mut unread, mut gap) = (2 * BLOCK..(keys.len() / BLOCK - 2) * BLOCK, 0..keys.len());
        assert!(keys.len() >= 4 * BLOCK);
        let (held, keys) = ([&keys[..unread.start], &keys[unread.end..]].concat(), keys.as_mut_ptr());
        while !unread.is_empty() {
            let (first, ahead) = if unread.start - gap.start <= gap.end - unread.end {
                unread.start += BLOCK;
                (unread.start - BLOCK, AHEAD)
            } else {
                unread.end -= BLOCK;
                (unread.end, -AHEAD)
            };
            // SAFETY: the block is in the array, and a block's length away from both ends of the gap.
            unsafe { spread(from_raw_parts(keys.add(first), BLOCK), ahead, limit, keys, &mut gap) };
        }
        // SAFETY: the gap is what has been held back.
        unsafe { spread(&held, 0, limit, keys, &mut gap) };
        gap.start
    }

    /// Sorts at most [`FEW`] keys, or numbers with an `encoding`. Each key is changed by `finish`, and padding
    /// follows.
    #[inline]
    pub(crate) fn sort(
        self,
        items: &[u32],
        sorted: &mut [u32; FEW],
        encoding: Option<Encoding<u32>>,
        finish: impl Fn(u32) -> u32,
    ) {
        // SAFETY: `self` vouches for the processor.
        unsafe {
            match items.len().div_ceil(LANES) {
                ..=4 => sort::<4>(items, sorted, encoding, finish),
                5..=8 => sort::<8>(items, sorted, encoding, finish),
                _ => sort::<16>(items, sorted, encoding, finish),
            }
        }
    }

    /// Runs code that the compiler may then widen.
    #[inline(always)]
    pub(crate) fn run<T>(self, work: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx2")]
        fn run<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: `self` vouches for the processor.
        unsafe { run(work) }
    }
}

/// Repeats a body for each of these numbers, so that arrays of registers have only constant indices.
macro_rules! unrolled {
    ($name:ident < $end:expr, $body:expr) => { unrolled!($name, $end, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15) };
    ($name:ident, $end:expr, $body:expr, $($number:literal)*) => {{
        $(let $name: usize = $number; if $name < $end { $body; })*
    }};
}

/// For each set of lanes: those lanes, and then the others from the last to the first.
static ORDERS: Orders = {
    let (mut table, mut set) = ([[0; LANES]; 256], 0);
    while set < 256 {
        let (mut lane, mut inside) = (0, 0);
        while lane < LANES {
            let is_inside = set >> lane & 1;
            table[set][if is_inside == 1 { inside } else { LANES - 1 - (lane - inside) }] = lane as u32;
            (lane, inside) = (lane + 1, inside + is_inside);
        }
        set += 1;
    }
    Orders(table)
};

#[repr(align(64))]
struct Orders([[u32; LANES]; 256]);

/// Fills both ends of a gap in `target`, and shrinks it.
///
/// # Safety
/// The gap must hold the keys, of which there are at least two registers. As many places at each of its ends
/// as there are keys must be writable.
#[target_feature(enable = "avx2,popcnt")]
unsafe fn spread(keys: &[u32], ahead: isize, limit: u32, target: *mut u32, gap: &mut Range<usize>) {
    let limit = _mm256_set1_epi32(limit.cast_signed());
    let arranged = |keys: &[u32; LANES], lanes: usize| {
        let keys = load(keys);
        let is_low = _mm256_cmpeq_epi32(_mm256_min_epu32(keys, limit), keys);
        let low = _mm256_movemask_ps(_mm256_castsi256_ps(is_low)) as usize & ((1 << lanes) - 1);
        (_mm256_permutevar8x32_epi32(keys, load(&ORDERS.0[low])), low.count_ones() as usize)
    };
    let (mut start, mut end) = (gap.start, gap.end);
    let mut put = |(keys, low): (__m256i, usize), lanes: usize| {
        // SAFETY: the gap shrinks by one place for each key, and a register of keys is still to be put.
        unsafe {
            _mm256_storeu_si256(target.add(start).cast(), keys);
            _mm256_storeu_si256(target.add(end - LANES).cast(), keys);
        }
        (start, end) = (start + low, end + low - lanes);
    };
    let (odd, whole) = keys.as_rchunks::<LANES>();
    if let Some(first) = keys.first_chunk().filter(|_| !odd.is_empty()) {
        put(arranged(first, odd.len()), odd.len());
    }
    // All of a batch's loads come first, for the reason that `in_batches` gives.
    let (batches, rest) = whole.as_chunks::<8>();
    for batch in batches {
        unrolled!(
            line < 4,
            _mm_prefetch::<_MM_HINT_T0>(batch[line % 4 * 2].as_ptr().wrapping_offset(ahead).cast())
        );
        let mut parts = [(limit, 0); 8];
        unrolled!(at < 8, parts[at % 8] = arranged(&batch[at % 8], LANES));
        unrolled!(at < 8, put(parts[at % 8], LANES));
    }
    rest.iter().for_each(|keys| put(arranged(keys, LANES), LANES));
    *gap = start..end;
}

#[inline]
#[target_feature(enable = "avx2")]
fn load(keys: &[u32; LANES]) -> __m256i {
    // SAFETY: they fill a register.
    unsafe { _mm256_loadu_si256(keys.as_ptr().cast()) }
}

/// As [`crate::Bits::encode`], which the compiler would not widen between a masked load and a network.
#[inline]
#[target_feature(enable = "avx2")]
fn encode(bits: __m256i, Encoding { sign, magnitude, fraction, mirror }: Encoding<u32>) -> __m256i {
    let all = |word: u32| _mm256_set1_epi32(word.cast_signed());
    let flipped =
        _mm256_xor_si256(_mm256_and_si256(_mm256_srai_epi32::<31>(bits), all(magnitude)), all(sign));
    _mm256_xor_si256(_mm256_sub_epi32(_mm256_xor_si256(bits, flipped), all(fraction)), all(mirror))
}

/// A bitonic network. Neighbouring places are in one lane of neighbouring rows, so most steps need no shuffle.
#[inline(never)]
#[target_feature(enable = "avx2")]
fn sort<const ROWS: usize>(
    keys: &[u32],
    sorted: &mut [u32; FEW],
    encoding: Option<Encoding<u32>>,
    finish: impl Fn(u32) -> u32,
) {
    let (lanes, padding) = (load(&[0, 1, 2, 3, 4, 5, 6, 7]), _mm256_set1_epi32(-1));
    let (mut rows, length) = ([padding; ROWS], _mm256_set1_epi32(keys.len().min(FEW) as i32));
    unrolled!(row < ROWS, {
        let is_key =
            _mm256_cmpgt_epi32(length, _mm256_add_epi32(lanes, _mm256_set1_epi32((LANES * row) as i32)));
        // SAFETY: only the lanes that have keys are read.
        let read = unsafe { _mm256_maskload_epi32(keys.as_ptr().wrapping_add(LANES * row).cast(), is_key) };
        let read = encoding.map_or(read, |encoding| encode(read, encoding));
        rows[row] = _mm256_or_si256(read, _mm256_xor_si256(is_key, padding));
    });
    // Each step orders pairs of places whose numbers differ in these bits of the row, and of the lane.
    macro_rules! between_rows {
        ($($bits:expr),*) => {{$(
            unrolled!(row < ROWS, if $bits < ROWS && row < row ^ $bits {
                let (x, y) = (rows[row], rows[row ^ $bits]);
                (rows[row], rows[row ^ $bits]) = (_mm256_min_epu32(x, y), _mm256_max_epu32(x, y));
            });
        )*}};
    }
    macro_rules! between_lanes {
        ($row_bits:expr, $lane_bits:expr, $later_lanes:expr) => {
            let swapped = |row| {
                _mm256_permutevar8x32_epi32(row, _mm256_xor_si256(lanes, _mm256_set1_epi32($lane_bits)))
            };
            unrolled!(
                row < ROWS,
                if row <= row ^ $row_bits {
                    let (x, y) = (rows[row], swapped(rows[row ^ $row_bits]));
                    let (low, high) = (_mm256_min_epu32(x, y), _mm256_max_epu32(x, y));
                    rows[row ^ $row_bits] = swapped(_mm256_blend_epi32::<$later_lanes>(high, low));
                    rows[row] = _mm256_blend_epi32::<$later_lanes>(low, high);
                }
            );
        };
    }
    between_rows!(1, 3, 1);
    if ROWS > 4 {
        between_rows!(7, 2, 1);
    }
    if ROWS > 8 {
        between_rows!(15, 4, 2, 1);
    }
    between_lanes!(ROWS - 1, 1, 0b1010_1010);
    between_rows!(8, 4, 2, 1);
    between_lanes!(ROWS - 1, 3, 0b1100_1100);
    between_lanes!(0, 1, 0b1010_1010);
    between_rows!(8, 4, 2, 1);
    between_lanes!(ROWS - 1, 7, 0b1111_0000);
    between_lanes!(0, 2, 0b1100_1100);
    between_lanes!(0, 1, 0b1010_1010);
    between_rows!(8, 4, 2, 1);

    // Three rounds transpose each eight rows, or four, but for the order of the results.
    macro_rules! interleave {
        ($bit:expr, $low:expr, $high:expr) => {
            unrolled!(
                row < ROWS,
                if row & $bit == 0 {
                    let (x, y) = (rows[row], rows[row | $bit]);
                    (rows[row], rows[row | $bit]) = ($low(x, y), $high(x, y));
                }
            );
        };
    }
    interleave!(1, _mm256_unpacklo_epi32, _mm256_unpackhi_epi32);
    interleave!(2, _mm256_unpacklo_epi64, _mm256_unpackhi_epi64);
    interleave!(ROWS.min(LANES) / 2, _mm256_permute2x128_si256::<0x20>, _mm256_permute2x128_si256::<0x31>);
    unrolled!(row < ROWS, {
        let place = match ROWS {
            4 => row * LANES,
            _ => [0, 2, 1, 3, 4, 6, 5, 7][row % LANES] * ROWS + row / LANES * LANES,
        };
        // SAFETY: the slice has room for a register.
        unsafe { _mm256_storeu_si256(sorted[place..place + LANES].as_mut_ptr().cast(), rows[row]) };
    });
    sorted[..LANES * ROWS].iter_mut().for_each(|key| *key = finish(*key));
}
