//! Products and decompositions. A matrix is five words: its address, its two extents and its two strides.
#![expect(unsafe_code, reason = "compiled code passes its arrays by address")]

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use treadle_linalg::{Decomposition, Element, Matrix, Product};

use super::Environment;
use crate::cpu::pool;
use crate::{Error, require_headroom};

/// Waiting for the other threads' parts any longer than this is worth a sleep.
const SPIN: Duration = Duration::from_micros(200);

/// Takes whether the elements are complex, their size, and the matrices `out`, `left` and `right`.
///
/// # Safety
/// As for [`Product::compute`].
pub(super) unsafe fn multiply(operands: &[u64], environment: &mut Environment) -> Result<u64, Error> {
    let element = match (operands[0] != 0, operands[1]) {
        (false, 4) => Element::Float32,
        (false, _) => Element::Float64,
        (true, 8) => Element::Complex64,
        (true, _) => Element::Complex128,
    };
    let [out, left, right] = [2, 7, 12].map(|start| matrix(&operands[start..]));
    // SAFETY: the caller vouches for it.
    unsafe { compute(&Product::new(element, out, left, right, environment.threads), environment) }.map(|()| 0)
}

/// A long product is cut up, so that it can be stopped.
unsafe fn compute(product: &Product, environment: &mut Environment) -> Result<(), Error> {
    if let Some(halves) = product.halves() {
        // SAFETY: passed on to our caller.
        return halves.iter().try_for_each(|half| unsafe { compute(half, environment) });
    }
    require_headroom(product.spare_bytes(), "to multiply these matrices")?;
    // SAFETY: each part is computed once, and the caller vouches for the rest.
    share(product.parts(), |part| unsafe { product.compute(part) });
    (environment.spend)(product.work() as u64)
}

/// Takes a position in [`Decomposition::ALL`], whether the matrix is complex, the matrix, and three results, of
/// which the spare ones are empty. Gives whether it succeeded.
///
/// # Safety
/// As for [`Decomposition::compute`].
pub(super) unsafe fn decompose(operands: &[u64], environment: &mut Environment) -> Result<u64, Error> {
    let [input, results @ ..] = [2, 7, 12, 17].map(|start| matrix(&operands[start..]));
    let (decomposition, is_complex) = (Decomposition::ALL[operands[0] as usize], operands[1] != 0);
    let bytes = decomposition.spare_bytes(is_complex, input, &results);
    require_headroom(bytes, "to decompose this matrix")?;
    // SAFETY: the caller vouches for it.
    let has_succeeded = unsafe { decomposition.compute(is_complex, input, &results) };
    (environment.spend)(bytes as u64).map(|()| has_succeeded.into())
}

fn matrix(words: &[u64]) -> Matrix {
    Matrix {
        address: words[0] as usize,
        rows: words[1] as usize,
        columns: words[2] as usize,
        row_stride: words[3] as isize,
        column_stride: words[4] as isize,
    }
}

/// Runs each part once, on this thread or one of the pool's.
pub(super) fn share(parts: usize, run: impl Fn(usize) + Sync) {
    let Some(pool) = (parts > 1).then(|| pool::with_at_least(parts - 1)).flatten() else {
        return (0..parts).for_each(run);
    };
    let (taken, finished) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let work = || {
        while let part = taken.fetch_add(1, SeqCst)
            && part < parts
        {
            run(part);
            finished.fetch_add(1, SeqCst);
        }
    };
    pool.in_place_scope(|scope| {
        (1..parts).for_each(|_| scope.spawn(|_| treadle_counters::as_worker(work)));
        work();
        let idle_since = Instant::now();
        while finished.load(SeqCst) < parts && idle_since.elapsed() < SPIN {
            std::hint::spin_loop();
        }
    });
}
