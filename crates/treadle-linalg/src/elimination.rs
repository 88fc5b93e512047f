//! Gaussian elimination of a small matrix, on the stack. faer's setting up would take ten times as long.

use faer::traits::ComplexField;
use faer::traits::math_utils::{abs1, mul, neg, recip, sub, zero};
use faer::{ColMut, MatMut, MatRef};

pub(crate) const MOST_ROWS: usize = 8;

/// As [`Decomposition::Lu`](crate::Decomposition::Lu), with partial pivoting.
pub(crate) fn eliminate<T>(matrix: MatRef<'_, T>, mut pivots: ColMut<'_, T>, mut sides: MatMut<'_, T>)
where
    T: ComplexField<Real = f64> + Copy,
{
    let size = matrix.nrows();
    let mut rows = [[zero::<T>(); MOST_ROWS]; MOST_ROWS];
    for (row, items) in rows.iter_mut().zip(matrix.row_iter()) {
        row.iter_mut().zip(items.iter()).for_each(|(to, from)| *to = *from);
    }
    for step in 0..size {
        let larger = |best: usize, row: usize| {
            if abs1(&rows[row][step]) > abs1(&rows[best][step]) { row } else { best }
        };
        let best = (step + 1..size).fold(step, larger);
        let pivot_row = rows[best];
        (rows[best], rows[step]) = (rows[step], pivot_row);
        for side in 0..sides.ncols() {
            (sides[(step, side)], sides[(best, side)]) = (sides[(best, side)], sides[(step, side)]);
        }
        pivots[step] = if best == step { pivot_row[step] } else { neg(&pivot_row[step]) };
        rows[step][step] = recip(&pivot_row[step]);
        for row in step + 1..size {
            let factor = mul(&rows[row][step], &rows[step][step]);
            for column in step + 1..size {
                rows[row][column] = sub(&rows[row][column], &mul(&factor, &pivot_row[column]));
            }
            for side in 0..sides.ncols() {
                sides[(row, side)] = sub(&sides[(row, side)], &mul(&factor, &sides[(step, side)]));
            }
        }
    }
    for side in 0..sides.ncols() {
        for row in (0..size).rev() {
            let reduced = |rest: T, known: usize| sub(&rest, &mul(&rows[row][known], &sides[(known, side)]));
            sides[(row, side)] = mul(&(row + 1..size).fold(sides[(row, side)], reduced), &rows[row][row]);
        }
    }
}
