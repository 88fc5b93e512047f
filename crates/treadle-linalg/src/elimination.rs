//! Gaussian elimination, for what faer does badly. Its setting up takes ten times as long as a small matrix does,
//! and it multiplies by the reciprocal of a pivot, which a subnormal one does not have.

use faer::traits::ComplexField;
use faer::traits::math_utils::{abs1, mul, mul_real, neg, recip, sub, zero};
use faer::{ColMut, MatMut, MatRef};

/// So many rows are worked on the stack.
pub(crate) const FEW_ROWS: usize = 8;

/// It makes any subnormal number a normal one, exactly.
const BOOST: f64 = (1u64 << 54) as f64;

pub(crate) fn is_subnormal<T: ComplexField<Real = f64>>(number: &T) -> bool {
    abs1(number).is_subnormal()
}

/// As [`Decomposition::Lu`](crate::Decomposition::Lu), with partial pivoting.
pub(crate) fn eliminate<T>(matrix: MatRef<'_, T>, pivots: ColMut<'_, T>, sides: MatMut<'_, T>)
where
    T: ComplexField<Real = f64> + Copy,
{
    match matrix.nrows() {
        size @ ..=FEW_ROWS => {
            eliminate_in(&mut [[zero::<T>(); FEW_ROWS]; FEW_ROWS][..size], matrix, pivots, sides);
        }
        size => eliminate_in(&mut vec![vec![zero::<T>(); size]; size], matrix, pivots, sides),
    }
}

fn eliminate_in<T, Row>(rows: &mut [Row], matrix: MatRef<T>, mut pivots: ColMut<T>, mut sides: MatMut<T>)
where
    T: ComplexField<Real = f64> + Copy,
    Row: AsRef<[T]> + AsMut<[T]>,
{
    let size = rows.len();
    for (row, items) in rows.iter_mut().zip(matrix.row_iter()) {
        row.as_mut().iter_mut().zip(items.iter()).for_each(|(to, from)| *to = *from);
    }
    for step in 0..size {
        let magnitude = |row: usize| abs1(&rows[row].as_ref()[step]);
        let best = (step + 1..size)
            .fold(step, |best, row| if magnitude(row) > magnitude(best) { row } else { best });
        rows.swap(best, step);
        for side in 0..sides.ncols() {
            (sides[(step, side)], sides[(best, side)]) = (sides[(best, side)], sides[(step, side)]);
        }
        let (done, below) = rows.split_at_mut(step + 1);
        let pivot_row = done[step].as_ref();
        pivots[step] = if best == step { pivot_row[step] } else { neg(&pivot_row[step]) };
        let divided = division_by(&pivot_row[step]);
        for (row, items) in (step + 1..).zip(below.iter_mut().map(Row::as_mut)) {
            let factor = divided(&items[step]);
            for column in step + 1..size {
                items[column] = sub(&items[column], &mul(&factor, &pivot_row[column]));
            }
            for side in 0..sides.ncols() {
                sides[(row, side)] = sub(&sides[(row, side)], &mul(&factor, &sides[(step, side)]));
            }
        }
    }
    for (row, items) in rows.iter().map(Row::as_ref).enumerate().rev() {
        let divided = division_by(&items[row]);
        for side in 0..sides.ncols() {
            let reduced = |rest: T, known: usize| sub(&rest, &mul(&items[known], &sides[(known, side)]));
            sides[(row, side)] = divided(&(row + 1..size).fold(sides[(row, side)], reduced));
        }
    }
}

fn division_by<T: ComplexField<Real = f64>>(pivot: &T) -> impl Fn(&T) -> T + use<T> {
    let boost = is_subnormal(pivot).then_some(BOOST);
    let boosted = move |number: &T| boost.map_or_else(|| number.clone(), |boost| mul_real(number, &boost));
    let reciprocal = recip(&boosted(pivot));
    move |number| mul(&boosted(number), &reciprocal)
}
