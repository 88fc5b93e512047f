"""Laplace's equation by Jacobi's iteration, in parallel loops that track the largest change."""

from numba import prange

from benchmarks.programs.decorators import njit


@njit(parallel=True)
def relax(grid, tolerance, most_iterations):
    a = grid.copy()
    b = grid.copy()
    n, m = a.shape
    error = 1.0
    iteration = 0
    while error > tolerance and iteration < most_iterations:
        error = 0.0
        for i in prange(1, n - 1):
            for j in range(1, m - 1):
                b[i, j] = 0.25 * (a[i + 1, j] + a[i - 1, j] + a[i, j + 1] + a[i, j - 1])
                error = max(error, abs(b[i, j] - a[i, j]))
        a, b = b, a
        iteration += 1
    return a, error


def problem(random):
    return relax, random.random((512, 512)), 1e-6, 60
