//! Sorting and selection within each row of a contiguous array.
#![expect(unsafe_code, reason = "compiled code passes its arrays by address")]

use std::slice;

use treadle_sort::{Bits, Key, Kind, Outcome, Pair, Threads};

use super::Environment;
use super::parts::share;
use crate::Error;

/// Takes the numbers' address, size and count, and the length of a row; their kind, as 0, 1 or 2 for unsigned,
/// signed or float; whether to descend, and to use threads; the target's address; and whether that gets
/// the positions of the sorted numbers, as `u64`s, and not the numbers.
///
/// # Safety
/// Both arrays must be aligned and apart.
pub(super) unsafe fn sort(operands: &[u64], environment: &mut Environment) -> Result<u64, Error> {
    let sort = match operands[1] {
        1 => sort_rows::<u8>,
        2 => sort_rows::<u16>,
        4 => sort_rows::<u32>,
        _ => sort_rows::<u64>,
    };
    let count = if operands[6] as u8 != 0 { environment.threads } else { 1 };
    let threads = Threads { count, share: &share };
    // SAFETY: the caller vouches for it.
    match unsafe { sort(operands, threads) } {
        Ok(()) => (environment.spend)(operands[2]).map(|()| 0),
        Err(_) => Err(Error::exhausted("to sort")),
    }
}

unsafe fn sort_rows<B: Bits>(operands: &[u64], threads: Threads) -> Outcome {
    let [address, _, count, length, kind, _, _, target] = std::array::from_fn(|at| operands[at] as usize);
    let encoding = B::encoding([Kind::Unsigned, Kind::Signed, Kind::Float][kind], operands[5] as u8 != 0);
    let mut first = 0;
    while first < count {
        // SAFETY: see `sort`.
        unsafe {
            let numbers = slice::from_raw_parts((address as *const B).add(first), length);
            match operands[8] as u8 {
                0 => treadle_sort::sort(numbers, row(target, first, length), encoding, threads),
                _ => treadle_sort::order(numbers, row(target, first, length), encoding, threads),
            }?;
        }
        first += length.max(1);
    }
    Ok(())
}

/// Takes the keys' address, size and count, the length of a row, and the address and count of the places to
/// select, which this sorts.
///
/// # Safety
/// Both arrays must be aligned and writable. The keys are unsigned integers, or of 16 bytes and [`Pair`]s. The
/// places are `u64`s.
pub(super) unsafe fn select(operands: &[u64], environment: &mut Environment) -> Result<u64, Error> {
    let select = match operands[1] {
        1 => select_in_rows::<u8>,
        2 => select_in_rows::<u16>,
        4 => select_in_rows::<u32>,
        8 => select_in_rows::<u64>,
        _ => select_in_rows::<Pair>,
    };
    let [address, _, count, length, places, place_count] = std::array::from_fn(|at| operands[at] as usize);
    if count == 0 || place_count == 0 {
        return Ok(0);
    }
    // SAFETY: neither array is empty, and the caller vouches for the rest.
    unsafe {
        let places = row::<u64>(places, 0, place_count);
        places.sort_unstable();
        select(address, count, length, places);
    }
    (environment.spend)(count as u64).map(|()| 0)
}

unsafe fn select_in_rows<K: Key>(address: usize, count: usize, length: usize, places: &[u64]) {
    // SAFETY: see `select`.
    unsafe { row(address, 0, count) }.chunks_mut(length).for_each(|keys| K::select(keys, places));
}

unsafe fn row<'a, T>(address: usize, first: usize, length: usize) -> &'a mut [T] {
    // SAFETY: passed on to our caller.
    unsafe { slice::from_raw_parts_mut((address as *mut T).add(first), length) }
}
