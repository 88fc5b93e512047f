//! Sorting and selection within each row of a contiguous array of keys.
#![expect(unsafe_code, reason = "compiled code passes its arrays by address")]

use std::slice;

use treadle_sort::{Key, Pair};

use super::Environment;
use crate::Error;

/// Takes the keys' address, size and count, the length of a row, and the address and count of the places to
/// select, which this sorts. A count of -1 asks for a whole sort.
///
/// # Safety
/// Both arrays must be aligned and writable. The keys are unsigned integers, or of 16 bytes and [`Pair`]s. The
/// places are `u64`s.
pub(super) unsafe fn arrange(operands: &[u64], _: &mut Environment) -> Result<u64, Error> {
    let arrange = match operands[1] {
        1 => arrange_rows::<u8>,
        2 => arrange_rows::<u16>,
        4 => arrange_rows::<u32>,
        8 => arrange_rows::<u64>,
        _ => arrange_rows::<Pair>,
    };
    let [address, _, count, length, places, place_count] = std::array::from_fn(|at| operands[at] as usize);
    if count == 0 || place_count == 0 {
        return Ok(0);
    }
    // SAFETY: neither array is empty, and the caller vouches for the rest.
    unsafe {
        let places = (place_count != usize::MAX).then(|| {
            let places = slice::from_raw_parts_mut(places as *mut u64, place_count);
            u64::sort(places);
            &*places
        });
        arrange(address, count, length, places);
    }
    Ok(0)
}

unsafe fn arrange_rows<K: Key>(address: usize, count: usize, length: usize, places: Option<&[u64]>) {
    // SAFETY: see `arrange`.
    for row in unsafe { slice::from_raw_parts_mut(address as *mut K, count) }.chunks_mut(length) {
        match places {
            Some(places) => K::select(row, places),
            None => K::sort(row),
        }
    }
}
