//! The product of two matrices.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::traits::math_utils::one;
use faer::{Accum, MatMut, MatRef, Par, c32, c64};

use crate::vectors::{Number, VectorProduct};
use crate::{Element, Matrix};

/// A part of a product is worth a thread if it takes about as long as this many multiply-adds.
const WORK_OF_A_PART: usize = 1 << 19;
/// This many take a thread some tenths of a second.
const LONG_WORK: usize = 1 << 33;
/// Reading an element from memory takes about as long as this many.
const WORK_OF_A_READ: usize = 4;
/// A part has at least this many rows. Where columns are contiguous, parts start at multiples of it, so that they
/// fill whole registers and share no cache line.
const ROWS_OF_A_STRIP: usize = 16;
/// Where rows are contiguous, parts start at multiples of this, which faer computes together.
const ROWS_OF_A_TILE: usize = 4;
/// A panel of the factor that faer packs has this many bytes across, and stays in the second cache...
const PANEL_BYTES: usize = 768;
/// ...if it is this deep.
const PANEL_DEPTH: usize = 512;
/// It reads the other factor in place. If each step of a sum is then in another cache line, only this many stay.
const STRIDED_DEPTH: usize = 192;

/// `out = left @ right`, in parts that are bands of rows or of columns. No sum is cut between parts.
pub struct Product {
    element: Element,
    out: Matrix,
    left: Matrix,
    right: Matrix,
    work: usize,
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
        let work = left.size().saturating_mul(out.columns + WORK_OF_A_READ);
        let parts = threads.min(work / WORK_OF_A_PART).min(out.rows / ROWS_OF_A_STRIP).max(1);
        Self { element, out, left, right, work, parts }
    }

    pub fn parts(&self) -> usize {
        self.parts
    }

    /// In multiply-adds.
    pub fn work(&self) -> usize {
        self.work
    }

    /// Two products that make up this one, if its parts would be long.
    pub fn halves(&self) -> Option<[Self; 2]> {
        let Self { element, out, left, right, work, parts } = *self;
        let middle = (out.rows / 2).next_multiple_of(ROWS_OF_A_STRIP);
        let half = |rows: Range<usize>| {
            Self::new(element, out.with_rows(rows.clone()), left.with_rows(rows), right, parts)
        };
        (work / parts > LONG_WORK && middle >= parts * ROWS_OF_A_STRIP && middle < out.rows)
            .then(|| [0..middle, middle..out.rows].map(half))
    }

    /// What its parts allocate, for copies of matrices that are not contiguous.
    pub fn spare_bytes(&self) -> usize {
        let copied = match self.element {
            Element::Float32 => Matrix::copied_bytes::<f32>,
            Element::Float64 => Matrix::copied_bytes::<f64>,
            Element::Complex64 => Matrix::copied_bytes::<c32>,
            Element::Complex128 => Matrix::copied_bytes::<c64>,
        };
        copied(self.right).saturating_mul(self.parts).saturating_add(copied(self.left))
    }

    /// # Safety
    /// The matrices must hold elements of the product's type, and `out` must be aligned and apart from the
    /// others. No other thread may be computing the same part.
    pub unsafe fn compute(&self, part: usize) {
        let has_rows = self.out.row_stride.abs() > self.out.column_stride.abs() && self.out.columns > 1;
        let unit = if has_rows { ROWS_OF_A_TILE } else { ROWS_OF_A_STRIP };
        let edge =
            |part: usize| (self.out.rows * part / self.parts).next_multiple_of(unit).min(self.out.rows);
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

/// Makes faer allocate the room in which this thread packs panels: twice the machine's last caches.
pub fn allocate_panels() {
    let zeros = faer::Mat::<f64>::zeros(2 * ROWS_OF_A_STRIP, 2 * ROWS_OF_A_STRIP);
    matmul(&mut zeros.clone(), Accum::Replace, &zeros, &zeros, 1.0, Par::Seq);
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
    match out.row_stride().abs() > out.col_stride().abs() {
        _ if out.ncols() < ROWS_OF_A_STRIP || left.ncols() <= STRIDED_DEPTH => {
            matmul(out, Accum::Replace, left, right, one(), Par::Seq);
        }
        true => multiply_panels(out.transpose_mut(), right.transpose(), left.transpose()),
        false => multiply_panels(out, left, right),
    }
}

/// For an `out` whose columns are contiguous. faer's own blocks are too large for the caches.
fn multiply_panels<T: Number>(mut out: MatMut<T>, left: MatRef<T>, right: MatRef<T>) {
    let deepest = if right.row_stride() == 1 { PANEL_DEPTH } else { STRIDED_DEPTH };
    for terms in pieces(left.ncols(), left.ncols().div_ceil(left.ncols().div_ceil(deepest))) {
        let accumulate = if terms.start == 0 { Accum::Replace } else { Accum::Add };
        for rows in pieces(out.nrows(), PANEL_BYTES / size_of::<T>()) {
            let (panel, out) = (left.get(rows.clone(), terms.clone()), out.as_mut().get_mut(rows, ..));
            matmul(out, accumulate, panel, right.get(terms.clone(), ..), one(), Par::Seq);
        }
    }
}

/// A short remainder joins the last piece, since faer would round a thin product in another way.
fn pieces(length: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    let count = ((length + size * 3 / 4) / size).max(1);
    (0..count).map(move |at| at * size..if at + 1 < count { at * size + size } else { length })
}
