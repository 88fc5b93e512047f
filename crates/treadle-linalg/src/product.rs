//! The product of two matrices.

use faer::linalg::matmul::matmul;
use faer::traits::math_utils::one;
use faer::{Accum, Par, c32, c64};

use crate::vectors::{Number, VectorProduct};
use crate::{Element, Matrix};

/// A part of a product is worth a thread if it takes about as long as this many multiply-adds.
const WORK_OF_A_PART: usize = 1 << 19;
/// Reading an element from memory takes about as long as this many.
const WORK_OF_A_READ: usize = 4;
/// Parts start at multiples of this, so that they fill whole registers and share no cache line.
const ROWS_OF_A_STRIP: usize = 16;

/// `out = left @ right`, in parts that are bands of rows or of columns. No sum is cut between parts.
pub struct Product {
    element: Element,
    out: Matrix,
    left: Matrix,
    right: Matrix,
    parts: usize,
}

impl Product {
    /// A product in no more parts than `threads`.
    pub fn new(element: Element, out: Matrix, left: Matrix, right: Matrix, threads: usize) -> Self {
        let (out, left, right) = if out.rows >= out.columns {
            (out, left, right)
        } else {
            (out.transposed(), right.transposed(), left.transposed())
        };
        let work = (left.rows * left.columns).saturating_mul(out.columns + WORK_OF_A_READ);
        let parts = threads.min(work / WORK_OF_A_PART).min(out.rows / ROWS_OF_A_STRIP).max(1);
        Self { element, out, left, right, parts }
    }

    pub fn parts(&self) -> usize {
        self.parts
    }

    /// # Safety
    /// The matrices must hold elements of the product's type, and `out` must be aligned and apart from the
    /// others. No other thread may be computing the same part.
    pub unsafe fn compute(&self, part: usize) {
        let edge = |part: usize| {
            (self.out.rows * part / self.parts).next_multiple_of(ROWS_OF_A_STRIP).min(self.out.rows)
        };
        let rows = edge(part)..edge(part + 1);
        let multiply = match self.element {
            Element::Float32 => multiply::<f32>,
            Element::Float64 => multiply::<f64>,
            Element::Complex64 => multiply::<c32>,
            Element::Complex128 => multiply::<c64>,
        };
        // SAFETY: the parts' rows are distinct, and the caller vouches for the rest.
        unsafe { multiply(self.out.with_rows(rows.clone()), self.left.with_rows(rows), self.right) }
    }
}

unsafe fn multiply<T: Number>(out: Matrix, left: Matrix, right: Matrix) {
    let (mut left_copy, mut right_copy) = (None, None);
    // SAFETY: see `Product::compute`.
    let (out, left, right) =
        unsafe { (out.write::<T>(), left.read(&mut left_copy), right.read(&mut right_copy)) };
    let Some(mut out) = out else { return };
    if right.ncols() == 1
        && let Some(out) = out.as_mut().col_mut(0).try_as_col_major_mut()
        && let Some(vector) = right.col(0).try_as_col_major()
        && let has_rows = left.col_stride() == 1
        && let Some(lines) = if has_rows { left.transpose() } else { left }.try_as_col_major()
    {
        let line = |number| lines.col(number).as_slice();
        return VectorProduct { out: out.as_slice_mut(), line, has_rows, vector: vector.as_slice() }
            .compute();
    }
    matmul(out, Accum::Replace, left, right, one(), Par::Seq);
}
