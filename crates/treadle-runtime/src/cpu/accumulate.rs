//! Arrays that a kernel only adds to, as a histogram's bins. Each thread works on a copy with no locked
//! instructions, and merges it at the end.
#![expect(unsafe_code, reason = "updates the arrays of a launch")]

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use treadle_ir::{Atomic, Binary, Constant, Op, Scalar, evaluate};

use crate::fitting::array::Accumulator;
use crate::has_headroom;

/// One thread's copies.
pub(super) struct Copies {
    /// The launch's words, with the addresses of the copies.
    words: Vec<u64>,
    /// Each with the lowest address of the original.
    copies: Vec<(Accumulator, usize, Vec<u8>)>,
}

impl Copies {
    /// # Safety
    /// The arrays among the words must stay valid until this is dropped.
    pub(super) unsafe fn new(accumulators: &[Accumulator], words: &[u64]) -> Option<Self> {
        let mut words = words.to_vec();
        let copy = |&accumulator: &Accumulator| {
            let Accumulator { array, op, scalar } = accumulator;
            let (bytes, size) = (array.bytes(&words), scalar.bytes() as usize);
            let length = Some((bytes.end - bytes.start) as usize).filter(|&length| has_headroom(length))?;
            let mut copy = op.neutral(scalar).bits().to_le_bytes()[..size].repeat(length / size);
            words[array.word] = words[array.word] - bytes.start as u64 + copy.as_mut_ptr() as u64;
            Some((accumulator, bytes.start as usize, copy))
        };
        Some(Self { copies: accumulators.iter().map(copy).collect::<Option<_>>()?, words })
    }

    pub(super) fn words(&self) -> &[u64] {
        &self.words
    }
}

impl Drop for Copies {
    fn drop(&mut self) {
        for &(Accumulator { op, scalar, .. }, original, ref copy) in &self.copies {
            let merge = if scalar.bytes() == 4 { merge::<4> } else { merge::<8> };
            // SAFETY: the array is valid, and an element that the kernel has changed is aligned.
            unsafe { merge(op, scalar, original, copy) }
        }
    }
}

/// Updates each element whose part of the copy has changed.
///
/// # Safety
/// Those elements must be valid and aligned.
unsafe fn merge<const BYTES: usize>(op: Atomic, scalar: Scalar, original: usize, copy: &[u8]) {
    let neutral = op.neutral(scalar).bits();
    for (position, bytes) in copy.as_chunks::<BYTES>().0.iter().enumerate() {
        let mut part = [0; 8];
        part[..BYTES].copy_from_slice(bytes);
        let (part, address) = (u64::from_le_bytes(part), original + position * BYTES);
        let merged = |old: u64| match (op, scalar) {
            // Sums are most of all merges, and must not wait for `evaluate`.
            (Atomic::Add, Scalar::F64) => Some((f64::from_bits(old) + f64::from_bits(part)).to_bits()),
            (Atomic::Add, Scalar::F32) => {
                Some((f32::from_bits(old as u32) + f32::from_bits(part as u32)).to_bits().into())
            }
            (Atomic::Add, _) => Some(old.wrapping_add(part)),
            _ => combine(op, Constant::from_bits(scalar, old), Constant::from_bits(scalar, part))
                .map(Constant::bits),
        };
        // SAFETY: passed on to our caller.
        unsafe {
            match BYTES {
                _ if part == neutral => {}
                4 => drop(
                    AtomicU32::from_ptr(address as _)
                        .fetch_update(Relaxed, Relaxed, |old| Some(merged(old.into())? as u32)),
                ),
                _ => drop(AtomicU64::from_ptr(address as _).fetch_update(Relaxed, Relaxed, merged)),
            }
        }
    }
}

fn combine(op: Atomic, old: Constant, part: Constant) -> Option<Constant> {
    let binary = match (op, old.as_float().zip(part.as_float())) {
        (Atomic::Min, Some((x, y))) => return Some(Constant::float(old.scalar(), x.min(y))),
        (Atomic::Max, Some((x, y))) => return Some(Constant::float(old.scalar(), x.max(y))),
        (Atomic::Min, _) => Binary::Min,
        (Atomic::Max, _) => Binary::Max,
        (Atomic::And, _) => Binary::And,
        (Atomic::Or, _) => Binary::Or,
        _ => Binary::Xor,
    };
    evaluate(Op::Binary(binary), &[old, part], old.scalar())
}
