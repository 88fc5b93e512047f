"""The textbook matrix product, with its outer loop in parallel."""

import numpy as np
from numba import prange

from benchmarks.programs.decorators import njit


@njit(parallel=True)
def multiply(a, b):
    c = np.zeros((a.shape[0], b.shape[1]))
    for i in prange(a.shape[0]):
        for j in range(b.shape[1]):
            for k in range(a.shape[1]):
                c[i, j] += a[i, k] * b[k, j]
    return c


def problem(random):
    return multiply, random.random((300, 300)), random.random((300, 300))
