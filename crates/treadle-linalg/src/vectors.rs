//! The product of a matrix and a vector. Memory bounds it, and reading several lines of the matrix at once takes
//! about two thirds of the time of faer's one.

use std::array;
use std::ops::{Add, Mul};

use faer::ColRef;
use faer::traits::ComplexField;
use faer::traits::pulp::{Arch, Simd, WithSimd};
use faer::utils::simd::SimdCtx;

/// The lines that are read together.
const LINES: usize = 4;

pub(crate) trait Number:
    ComplexField + Copy + Default + Add<Output = Self> + Mul<Output = Self>
{
}
impl<T: ComplexField + Copy + Default + Add<Output = T> + Mul<Output = T>> Number for T {}

/// `out = matrix @ vector`, where `line(i)` is a row of the matrix if `has_rows`, and otherwise a column.
pub(crate) struct VectorProduct<'a, T, F> {
    pub(crate) out: &'a mut [T],
    pub(crate) line: F,
    pub(crate) has_rows: bool,
    pub(crate) vector: &'a [T],
}

impl<'a, T: Number, F: Fn(usize) -> &'a [T]> VectorProduct<'a, T, F> {
    pub(crate) fn compute(self) {
        Arch::new().dispatch(self);
    }

    #[inline(always)]
    fn with_rows<const COUNT: usize, S: Simd>(&mut self, simd: S, first: usize) {
        faer::with_dim!(length, self.vector.len());
        let simd = SimdCtx::<T, S>::new(T::simd_ctx(simd), length);
        let view =
            |items| ColRef::from_slice(items).as_row_shape(length).try_as_col_major().expect("a slice");
        let (vector, rows): (_, [_; COUNT]) =
            (view(self.vector), array::from_fn(|row| view((self.line)(first + row))));
        let (mut sums, (_, body, tail)) = ([simd.zero(); COUNT], simd.indices());
        for place in body {
            for row in 0..COUNT {
                sums[row] = simd.mul_add(simd.read(rows[row], place), simd.read(vector, place), sums[row]);
            }
        }
        for row in 0..COUNT {
            if let Some(place) = tail {
                sums[row] = simd.mul_add(simd.read(rows[row], place), simd.read(vector, place), sums[row]);
            }
            self.out[first + row] = simd.reduce_sum(sums[row]);
        }
    }

    #[inline(always)]
    fn with_columns<const COUNT: usize>(&mut self, first: usize) {
        let columns: [_; COUNT] = array::from_fn(|column| {
            (&(self.line)(first + column)[..self.out.len()], self.vector[first + column])
        });
        for (row, sum) in self.out.iter_mut().enumerate() {
            *sum = columns.iter().fold(*sum, |sum, &(column, weight)| sum + column[row] * weight);
        }
    }
}

impl<'a, T: Number, F: Fn(usize) -> &'a [T]> WithSimd for VectorProduct<'a, T, F> {
    type Output = ();

    /// Inlined into code for the instruction set that the CPU has.
    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let count = if self.has_rows { self.out.len() } else { self.vector.len() };
        let (mut first, whole) = (0, count - count % LINES);
        self.out.fill(T::default());
        while first < count {
            match (self.has_rows, first < whole) {
                (true, true) => self.with_rows::<LINES, S>(simd, first),
                (true, false) => self.with_rows::<1, S>(simd, first),
                (false, true) => self.with_columns::<LINES>(first),
                (false, false) => self.with_columns::<1>(first),
            }
            first += if first < whole { LINES } else { 1 };
        }
    }
}
