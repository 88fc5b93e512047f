//! Products and decompositions. A matrix is five words: its address, its two extents and its two strides.
#![expect(unsafe_code, reason = "compiled code passes its arrays by address")]

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use treadle_linalg::{Decomposition, Element, Matrix, Product};

use super::Environment;
use super::parts::share;
use crate::{Error, has_headroom};

/// Work of this much, in multiply-adds or in spare bytes, is too little for faer to pack panels.
const UNPACKED: usize = 4096;
/// About the most that a processor has in its last cache for each thread.
const CACHE_BYTES: usize = 4 << 20;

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
    let has_failed = AtomicBool::new(false);
    share(product.parts(), &|part| match has_panels(product.work()) && has_headroom(product.spare_bytes()) {
        // SAFETY: each part is computed once, and the caller vouches for the rest.
        true => unsafe { product.compute(part) },
        false => has_failed.store(true, SeqCst),
    });
    if has_failed.into_inner() {
        return Err(Error::exhausted("to multiply these matrices"));
    }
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
    if !(has_panels(bytes) && has_headroom(bytes)) {
        return Err(Error::exhausted("to decompose this matrix"));
    }
    // SAFETY: the caller vouches for it.
    let has_succeeded = unsafe { decomposition.compute(is_complex, input, &results) };
    (environment.spend)(bytes as u64).map(|()| has_succeeded.into())
}

/// Whether this thread has the room that faer would take, without asking, for so much work.
#[inline]
fn has_panels(work: usize) -> bool {
    thread_local!(static HAS_PANELS: Cell<bool> = const { Cell::new(false) });
    if work <= UNPACKED || HAS_PANELS.get() {
        return true;
    }
    let size = std::fs::read_to_string("/sys/devices/system/cpu/cpu0/cache/index3/size").unwrap_or_default();
    let cache = size.trim().trim_end_matches('K').parse().unwrap_or(0usize) << 10;
    // SAFETY: it only answers a question.
    let threads = unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.max(0) as usize;
    HAS_PANELS.set(has_headroom(2 * cache.max(threads * CACHE_BYTES)));
    HAS_PANELS.get().then(treadle_linalg::allocate_panels).is_some()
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
