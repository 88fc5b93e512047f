"""Gaussian elimination with partial pivoting, written out."""

import numpy as np

from benchmarks.programs.decorators import njit


@njit
def factorise(matrix):
    a = matrix.copy()
    n = a.shape[0]
    order = np.arange(n)
    for k in range(n - 1):
        pivot = k + np.argmax(np.abs(a[k:, k]))
        if pivot != k:
            for j in range(n):
                a[k, j], a[pivot, j] = a[pivot, j], a[k, j]
            order[k], order[pivot] = order[pivot], order[k]
        for i in range(k + 1, n):
            a[i, k] /= a[k, k]
            for j in range(k + 1, n):
                a[i, j] -= a[i, k] * a[k, j]
    return a, order


def problem(random):
    return factorise, random.standard_normal((350, 350))
