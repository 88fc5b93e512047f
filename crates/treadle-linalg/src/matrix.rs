//! Matrices in the memory of compiled code.

use faer::traits::ComplexField;
use faer::{Mat, MatMut, MatRef};

/// The type of a matrix's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Float32,
    Float64,
    Complex64,
    Complex128,
}

/// Where a matrix is. Its strides are in bytes, and may be anything.
#[derive(Clone, Copy, Debug)]
pub struct Matrix {
    pub address: usize,
    pub rows: usize,
    pub columns: usize,
    pub row_stride: isize,
    pub column_stride: isize,
}

impl Matrix {
    pub(crate) fn transposed(self) -> Self {
        let Self { address, rows, columns, row_stride, column_stride } = self;
        Self { address, rows: columns, columns: rows, row_stride: column_stride, column_stride: row_stride }
    }

    pub(crate) fn with_rows(self, rows: std::ops::Range<usize>) -> Self {
        Self { address: self.address_of(rows.start, 0), rows: rows.len(), ..self }
    }

    pub(crate) fn size(self) -> usize {
        self.rows.saturating_mul(self.columns)
    }

    /// What [`Matrix::read`] allocates.
    pub(crate) fn copied_bytes<T>(self) -> usize {
        if self.contiguous_steps::<T>().is_some() { 0 } else { self.size().saturating_mul(size_of::<T>()) }
    }

    pub(crate) fn is_empty(self) -> bool {
        self.rows == 0 || self.columns == 0
    }

    /// The matrix in place if its rows or its columns are contiguous, and otherwise a copy in `spare`.
    ///
    /// # Safety
    /// Its elements must be of type `T`, and not be written while the result lives.
    pub(crate) unsafe fn read<T: ComplexField + Copy>(self, spare: &mut Option<Mat<T>>) -> MatRef<'_, T> {
        match self.contiguous_steps::<T>() {
            // SAFETY: the elements are aligned, and the caller vouches for the rest.
            Some((down, across)) => unsafe {
                MatRef::from_raw_parts(self.address as *const T, self.rows, self.columns, down, across)
            },
            _ => {
                // SAFETY: the element is inside the matrix.
                let element =
                    |row, column| unsafe { (self.address_of(row, column) as *const T).read_unaligned() };
                Mat::as_ref(spare.insert(Mat::from_fn(self.rows, self.columns, element)))
            }
        }
    }

    /// `None` if the matrix is empty, which is how a caller says that it does not want a result.
    ///
    /// # Safety
    /// Its elements must be distinct and of type `T`, and nothing else may touch them while the result lives.
    pub(crate) unsafe fn write<'a, T>(self) -> Option<MatMut<'a, T>> {
        let (down, across) = self.steps::<T>()?;
        // SAFETY: the elements are aligned, and the caller vouches for the rest.
        Some(unsafe {
            MatMut::from_raw_parts_mut(self.address as *mut T, self.rows, self.columns, down, across)
        })
    }

    fn contiguous_steps<T>(self) -> Option<(isize, isize)> {
        self.steps::<T>().filter(|&(down, across)| down == 1 || across == 1)
    }

    /// The strides in elements, if there are elements and they are aligned.
    fn steps<T>(self) -> Option<(isize, isize)> {
        let size = size_of::<T>() as isize;
        // The stride of an axis of one element means nothing, and must not hide the other's.
        let step = |stride: isize, extent: usize, other_extent: usize| match extent {
            1 => Some(other_extent as isize),
            _ => (stride % size == 0).then_some(stride / size),
        };
        if self.is_empty() || !self.address.is_multiple_of(align_of::<T>()) {
            return None;
        }
        Some((
            step(self.row_stride, self.rows, self.columns)?,
            step(self.column_stride, self.columns, self.rows)?,
        ))
    }

    fn address_of(self, row: usize, column: usize) -> usize {
        self.address
            .wrapping_add_signed(row as isize * self.row_stride + column as isize * self.column_stride)
    }
}
