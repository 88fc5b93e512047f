//! Decompositions. Like NumPy's, they are computed in double precision whatever the input.

use std::cmp::Ordering;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::householder::{
    apply_block_householder_sequence_on_the_left_in_place_scratch as reflect_scratch,
    apply_block_householder_sequence_on_the_left_in_place_with_conj as reflect,
};
use faer::linalg::qr::no_pivoting::factor;
use faer::linalg::solvers::Solve;
use faer::traits::ComplexField;
use faer::traits::math_utils::{as_real, mul_real, neg, real, zero};
use faer::{ColRef, Conj, Mat, MatMut, MatRef, Side, c64};

use crate::Matrix;
use crate::elimination::{FEW_ROWS, eliminate, is_subnormal};

/// Each lists its results. A vector is a column, and an empty result is not computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decomposition {
    /// The pivots, signed so that their product is the determinant; right-hand sides, which are solved in place.
    Lu,
    /// The lower factor.
    Cholesky,
    /// `Q` and `R`, thin or complete as their shapes say. `R` must start as zeros.
    Qr,
    /// The real singular values; `U` and `V`, thin or full as their shapes say.
    Singular,
    /// From the lower triangle: the real eigenvalues, ascending; the eigenvectors.
    Hermitian,
    /// The complex eigenvalues; the complex eigenvectors.
    Eigen,
}

impl Decomposition {
    /// Compiled code names one by its position here.
    pub const ALL: [Self; 6] =
        [Self::Lu, Self::Cholesky, Self::Qr, Self::Singular, Self::Hermitian, Self::Eigen];

    /// At most what [`Decomposition::compute`] allocates.
    pub fn spare_bytes(self, is_complex: bool, matrix: Matrix, results: &[Matrix]) -> usize {
        let (copies, copied) = match is_complex {
            true => (2, matrix.copied_bytes::<c64>()),
            false => (1, matrix.copied_bytes::<f64>()),
        };
        let largest = results.iter().map(|result| result.size()).fold(matrix.size(), usize::max);
        // As measured, in matrices of that size.
        let matrices = match self {
            Self::Lu | Self::Cholesky => 3,
            Self::Qr => 6,
            Self::Singular | Self::Hermitian | Self::Eigen => 12,
        };
        largest.saturating_mul(matrices * copies * size_of::<f64>()).saturating_add(copied)
    }

    /// Whether the matrix has this decomposition, and it converged.
    ///
    /// # Safety
    /// `matrix` must hold complex128 if `is_complex`, and otherwise float64. So must the results, unless they are
    /// said to be real or complex. They must be aligned, and apart from each other and from `matrix`.
    pub unsafe fn compute(self, is_complex: bool, matrix: Matrix, results: &[Matrix]) -> bool {
        let compute = if is_complex { decompose::<c64> } else { decompose::<f64> };
        // SAFETY: the caller vouches for it.
        matrix.is_empty() || unsafe { compute(self, matrix, results) }.is_some()
    }
}

unsafe fn decompose<T>(decomposition: Decomposition, matrix: Matrix, results: &[Matrix]) -> Option<()>
where
    T: ComplexField<Real = f64> + Copy,
{
    // SAFETY: see `Decomposition::compute`.
    unsafe {
        let mut copy = None;
        let a = matrix.read::<T>(&mut copy);
        match decomposition {
            Decomposition::Lu => {
                let none = MatMut::from_column_major_slice_mut(&mut [], a.nrows(), 0);
                let (mut pivots, sides) =
                    (results[0].write()?.col_mut(0), results[1].write().unwrap_or(none));
                let lu = (a.nrows() > FEW_ROWS).then(|| a.partial_piv_lu());
                match lu.filter(|lu| !lu.U().diagonal().column_vector().iter().any(is_subnormal)) {
                    None => eliminate(a, pivots, sides),
                    Some(lu) => {
                        pivots.copy_from(lu.U().diagonal().column_vector());
                        if is_odd(lu.P().arrays().0) {
                            pivots[0] = neg(&pivots[0]);
                        }
                        if sides.ncols() > 0 {
                            lu.solve_in_place(sides);
                        }
                    }
                }
            }
            Decomposition::Cholesky => store(results[0], a.llt(Side::Lower).ok()?.L()),
            Decomposition::Qr => {
                let (mut a, scale) = normalised(a).unwrap_or_else(|| (a.to_owned(), 1.0));
                let q = qr_in_place(a.as_mut(), results[0].size() / matrix.rows);
                store(results[0], q.as_ref());
                let mut r = results[1].write::<T>()?;
                for (row, column) in (0..a.ncols())
                    .flat_map(|column| (0..a.nrows().min(column + 1)).map(move |row| (row, column)))
                {
                    r[(row, column)] = mul_real(&a[(row, column)], &scale);
                }
            }
            Decomposition::Singular => {
                let (a, scale) = normalised(a)?;
                if results[1].is_empty() {
                    store_values(results[0], a.singular_values().ok()?, scale);
                } else {
                    let is_thin = results[1].columns == results[2].columns;
                    let svd = if is_thin { a.thin_svd() } else { a.svd() }.ok()?;
                    store_values(results[0], svd.S().column_vector().iter().map(real).collect(), scale);
                    store(results[1], svd.U());
                    store(results[2], svd.V());
                }
            }
            Decomposition::Hermitian => {
                let (a, scale) = normalised(lower_triangle(a).as_ref())?;
                if results[1].is_empty() {
                    store_values(results[0], a.self_adjoint_eigenvalues(Side::Lower).ok()?, scale);
                } else {
                    let eigen = a.self_adjoint_eigen(Side::Lower).ok()?;
                    store_values(results[0], eigen.S().column_vector().iter().map(real).collect(), scale);
                    store(results[1], eigen.U());
                }
            }
            Decomposition::Eigen => {
                let (a, scale) = normalised(a)?;
                if results[1].is_empty() {
                    store_values(results[0], a.eigenvalues().ok()?, scale);
                } else {
                    let eigen = a.eigen().ok()?;
                    store_values(results[0], eigen.S().column_vector().iter().copied().collect(), scale);
                    store(results[1], with_unit_columns(eigen.U())?.as_ref());
                }
            }
        }
    }
    Some(())
}

/// Leaves `R` in the upper triangle, and gives this many columns of `Q`. faer's own `qr` spends most of a small
/// matrix's time on copies.
fn qr_in_place<T: ComplexField>(mut a: MatMut<'_, T>, q_columns: usize) -> Mat<T> {
    let ((rows, columns), threads) = (a.shape(), faer::get_global_parallelism());
    let block = factor::recommended_block_size::<T>(rows, columns);
    let mut spare = MemBuffer::new(
        factor::qr_in_place_scratch::<T>(rows, columns, block, threads, Default::default())
            .or(reflect_scratch::<T>(rows, block, q_columns)),
    );
    let (mut factors, mut q) = (Mat::zeros(block, rows.min(columns)), Mat::identity(rows, q_columns));
    factor::qr_in_place(a.as_mut(), factors.as_mut(), threads, MemStack::new(&mut spare), Default::default());
    if q_columns > 0 {
        let basis = a.as_ref().subcols(0, factors.ncols());
        reflect(basis, factors.as_ref(), Conj::No, q.as_mut(), threads, MemStack::new(&mut spare));
    }
    q
}

/// A finite matrix over a power of two that brings it near one, and that power. faer squares the elements, which
/// might otherwise overflow or vanish.
fn normalised<T: ComplexField<Real = f64>>(a: MatRef<'_, T>) -> Option<(Mat<T>, f64)> {
    a.is_all_finite().then(|| {
        let largest = a.norm_max().clamp(f64::MIN_POSITIVE, 1.0 / f64::MIN_POSITIVE);
        let scale = f64::from_bits(largest.to_bits() & f64::INFINITY.to_bits());
        (scaled(a, 1.0 / scale), scale)
    })
}

fn scaled<T: ComplexField<Real = f64>>(a: MatRef<'_, T>, scale: f64) -> Mat<T> {
    Mat::from_fn(a.nrows(), a.ncols(), |row, column| mul_real(&a[(row, column)], &scale))
}

/// Nothing if one has overflowed, as the eigenvectors of a long Jordan block do.
fn with_unit_columns(a: MatRef<'_, c64>) -> Option<Mat<c64>> {
    let lengths: Vec<f64> = a.col_iter().map(|column| column.norm_l2()).collect();
    a.is_all_finite()
        .then(|| Mat::from_fn(a.nrows(), a.ncols(), |row, column| a[(row, column)] / lengths[column]))
}

/// All that is read of a Hermitian matrix, whose diagonal is real.
fn lower_triangle<T: ComplexField + Copy>(a: MatRef<'_, T>) -> Mat<T> {
    Mat::from_fn(a.nrows(), a.ncols(), |row, column| match row.cmp(&column) {
        Ordering::Less => zero(),
        Ordering::Equal => as_real(&a[(row, column)]),
        Ordering::Greater => a[(row, column)],
    })
}

unsafe fn store<T: ComplexField>(result: Matrix, value: MatRef<'_, T>) {
    // SAFETY: see `Decomposition::compute`.
    if let Some(mut result) = unsafe { result.write::<T>() } {
        result.copy_from(value);
    }
}

unsafe fn store_values<T: ComplexField<Real = f64>>(result: Matrix, values: Vec<T>, scale: f64) {
    // SAFETY: see `Decomposition::compute`.
    unsafe { store(result, scaled(ColRef::from_slice(&values).as_mat(), scale).as_ref()) }
}

/// Whether a permutation takes an odd number of swaps.
fn is_odd(permutation: &[usize]) -> bool {
    let (mut rest, mut is_odd) = (permutation.to_vec(), false);
    for place in 0..rest.len() {
        while let other = rest[place]
            && other != place
        {
            rest.swap(place, other);
            is_odd = !is_odd;
        }
    }
    is_odd
}
