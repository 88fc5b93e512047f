"""A QR factorisation by the modified Gram-Schmidt process, on slices of columns."""

import numpy as np
from numba import njit

SIZES = (12, 6), (500, 90)


@njit
def run(a):
    n = a.shape[1]
    q, r = a.copy(), np.zeros((n, n))
    for k in range(n):
        r[k, k] = np.sqrt(np.sum(q[:, k] ** 2))
        q[:, k] /= r[k, k]
        for j in range(k + 1, n):
            r[k, j] = np.sum(q[:, k] * q[:, j])
            q[:, j] -= r[k, j] * q[:, k]
    return q, r


def problem(random, size):
    return (random.standard_normal(size),)
