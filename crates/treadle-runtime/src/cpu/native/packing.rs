//! Keeping the flagged elements of an array, several at a time, which the vectoriser has no operation for.
#![expect(unsafe_code, reason = "compiled code passes its arrays by address")]

use super::Environment;
use crate::Error;

/// Takes the address of elements and their size, that of a byte of 0 or 1 for each, and the address and the
/// number of those to be kept, which is below 2^32. It copies whole groups of 64 for as long as it has room to
/// spill over, if the processor can. It gives how many it has looked at, times 2^32, plus how many it has kept.
///
/// # Safety
/// The arrays must be contiguous and apart, and exactly that many flags must be set.
pub(super) unsafe fn pack(operands: &[u64], _: &mut Environment) -> Result<u64, Error> {
    let [source, size, flags, target, count] = std::array::from_fn(|at| operands[at] as usize);
    let (seen, kept): (usize, usize) = match size {
        // SAFETY: the processor has been asked, and the caller vouches for the rest.
        #[cfg(target_arch = "x86_64")]
        4 if avx2::is_present() => unsafe { avx2::pack::<1>(source, flags, target, count) },
        // SAFETY: as above.
        #[cfg(target_arch = "x86_64")]
        8 if avx2::is_present() => unsafe { avx2::pack::<2>(source, flags, target, count) },
        _ => {
            let _ = (source, flags, target, count);
            (0, 0)
        }
    };
    Ok((seen as u64) << 32 | kept as u64)
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    /// A store waits for its line, so those this many bytes on are fetched early.
    const AHEAD: usize = 1024;

    pub(super) fn is_present() -> bool {
        is_x86_feature_detected!("avx2") && is_x86_feature_detected!("popcnt")
    }

    /// No entry crosses a cache line.
    #[repr(align(64))]
    struct Orders([[u32; 8]; 256]);

    /// For the flags of a register of elements of this many words, the words to move to its start.
    const fn orders(words: usize) -> Orders {
        let (mut table, mut flags) = ([[0; 8]; 256], 0);
        while flags < 256 {
            let (mut word, mut kept) = (0, 0);
            while word < 8 {
                table[flags][kept] = word as u32;
                kept += flags >> (word / words) & 1;
                word += 1;
            }
            flags += 1;
        }
        Orders(table)
    }

    /// An element has `WORDS` of 32 bits.
    #[target_feature(enable = "avx2,popcnt")]
    pub(super) unsafe fn pack<const WORDS: usize>(
        source: usize,
        flags: usize,
        target: usize,
        count: usize,
    ) -> (usize, usize) {
        let (table, lanes, size) = (&const { orders(WORDS) }, 8 / WORDS, 4 * WORDS);
        let (mut seen, mut kept) = (0, 0);
        // While 64 more are to be kept, there are 64 more to read, and no store passes the last.
        while kept + 64 <= count {
            // SAFETY: see just above.
            unsafe {
                let load = |address: usize| _mm256_loadu_si256(address as *const __m256i);
                let half =
                    |at| u64::from(_mm256_movemask_epi8(_mm256_slli_epi16::<7>(load(flags + at))) as u32);
                let bits = half(seen) | half(seen + 32) << 32;
                for line in (0..64 * size).step_by(64) {
                    _mm_prefetch::<_MM_HINT_T0>((target + kept * size + line + AHEAD) as *const i8);
                }
                for first in (0..64).step_by(lanes) {
                    let chosen = (bits >> first) as usize & ((1 << lanes) - 1);
                    let order = _mm256_loadu_si256(table.0[chosen].as_ptr().cast());
                    let packed = _mm256_permutevar8x32_epi32(load(source + (seen + first) * size), order);
                    _mm256_storeu_si256((target + kept * size) as *mut __m256i, packed);
                    kept += chosen.count_ones() as usize;
                }
            }
            seen += 64;
        }
        (seen, kept)
    }
}
