"""A sparse matrix in CSR form times a vector: rows of unequal length, and indirect loads."""

from typing import Any

import numpy as np

from benchmarks.case import Array, Case, Compiled, Item, Library, Problem, Suite, Tolerance, unwritten

ROWS = 2**19
BAND = 4096


def problem(random: np.random.Generator) -> Problem:
    lengths = random.integers(8, 25, ROWS)
    starts = np.concatenate([[0], lengths.cumsum()]).astype(np.int32)
    rows = np.repeat(np.arange(ROWS), lengths)
    scattered = (rows + random.integers(-BAND, BAND, rows.size)) % ROWS
    columns = (np.sort(rows * ROWS + scattered) % ROWS).astype(np.int32)
    values, x = random.random(rows.size), random.random(ROWS)
    return Problem((ROWS,), [unwritten(ROWS, np.float64), starts, columns, values, x])


def reference(_: Array, starts: Array, columns: Array, values: Array, x: Array) -> Array:
    return np.add.reduceat(values * x[columns], starts[:-1])


def kernel(dpex: Library) -> Compiled:
    @dpex.kernel
    def spmv(item: Item, out: Array, starts: Array, columns: Array, values: Array, x: Array) -> None:
        row = item.get_id(0)
        total = 0.0
        for k in range(starts[row], starts[row + 1]):
            total += values[k] * x[columns[k]]
        out[row] = total

    return spmv


def threads(cuda: Library) -> Compiled:
    @cuda.jit
    def spmv(out: Array, starts: Array, columns: Array, values: Array, x: Array) -> None:
        row = cuda.grid(1)
        if row >= out.shape[0]:
            return
        total = 0.0
        for k in range(starts[row], starts[row + 1]):
            total += values[k] * x[columns[k]]
        out[row] = total

    return spmv


def numba(nb: Library) -> Compiled:
    @nb.njit(parallel=True)
    def spmv(out: Array, starts: Array, columns: Array, values: Array, x: Array) -> None:
        for row in nb.prange(out.size):
            total = 0.0
            for k in range(starts[row], starts[row + 1]):
                total += values[k] * x[columns[k]]
            out[row] = total

    return spmv


def taichi(ti: Library) -> Compiled:
    field: Any = ti.template()

    @ti.kernel
    def spmv(out: field, starts: field, columns: field, values: field, x: field):  # type: ignore[no-untyped-def]
        for row in out:
            total = 0.0
            for k in range(starts[row], starts[row + 1]):
                total += values[k] * x[columns[k]]
            out[row] = total

    return spmv


OPENCL = """
kernel void spmv(global double *restrict out, global const int *restrict starts,
                 global const int *restrict columns, global const double *restrict values,
                 global const double *restrict x) {
    size_t row = get_global_id(0);
    double total = 0.0;
    for (int k = starts[row], end = starts[row + 1]; k < end; k++)
        total += values[k] * x[columns[k]];
    out[row] = total;
}
"""

ISPC = """
// Scalar on purpose: a row for each lane would be nothing but gathers.
export void run(uniform int begin, uniform int end, uniform double out[],
                uniform const int starts[], uniform const int columns[],
                uniform const double values[], uniform const double x[]) {
    for (uniform int row = begin; row < end; row++) {
        uniform double total = 0;
        for (uniform int k = starts[row]; k < starts[row + 1]; k++)
            total += values[k] * x[columns[k]];
        out[row] = total;
    }
}
"""

CASE = Case(
    "CSR SpMV f64, 8.4M non-zeros",
    Suite.CLASSIC,
    problem,
    reference,
    kernel,
    OPENCL,
    numba,
    taichi,
    ISPC,
    tolerance=Tolerance(relative=1e-13),
    cuda=threads,
)
