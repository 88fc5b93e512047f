//! Arrays that a kernel only adds to, as a histogram's bins. Each thread works on a copy with no locked
//! instructions, and merges it at the end.
#![expect(unsafe_code, reason = "updates the arrays of a launch")]

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use treadle_ir::{Atomic, Binary, Constant, Op, evaluate};

pub(super) use super::layout::Accumulator;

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
    pub(super) unsafe fn new(accumulators: &[Accumulator], words: &[u64]) -> Self {
        let mut words = words.to_vec();
        let copy = |&accumulator: &Accumulator| {
            let Accumulator { array, op, scalar } = accumulator;
            let (bytes, size) = (array.bytes(&words), scalar.bytes() as usize);
            let mut copy = op.neutral(scalar).bits().to_le_bytes()[..size]
                .repeat((bytes.end - bytes.start) as usize / size);
            words[array.word] = words[array.word] - bytes.start as u64 + copy.as_mut_ptr() as u64;
            (accumulator, bytes.start as usize, copy)
        };
        Self { copies: accumulators.iter().map(copy).collect(), words }
    }

    pub(super) fn words(&self) -> &[u64] {
        &self.words
    }
}

impl Drop for Copies {
    fn drop(&mut self) {
        for (Accumulator { op, scalar, .. }, original, copy) in &self.copies {
            let size = scalar.bytes() as usize;
            for (position, bytes) in copy.chunks_exact(size).enumerate() {
                let part = Constant::from_bits(
                    *scalar,
                    bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)),
                );
                let merged = |old| combine(*op, Constant::from_bits(*scalar, old), part).map(Constant::bits);
                let address = original + position * size;
                // SAFETY: the kernel changed this part, so it is an aligned element of an array that is valid.
                unsafe {
                    match size {
                        _ if part == op.neutral(*scalar) => {}
                        4 => drop(
                            AtomicU32::from_ptr(address as _)
                                .fetch_update(Relaxed, Relaxed, |old| Some(merged(old.into())? as u32)),
                        ),
                        _ => drop(AtomicU64::from_ptr(address as _).fetch_update(Relaxed, Relaxed, merged)),
                    }
                }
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
        (Atomic::Xor, _) => Binary::Xor,
        _ => Binary::Add,
    };
    evaluate(Op::Binary(binary), &[old, part], old.scalar())
}
