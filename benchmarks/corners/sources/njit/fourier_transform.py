"""An iterative radix-2 transform of each row, in complex numbers."""

import cmath

import numpy as np
from numba import njit

SIZES = (2, 64), (300, 1024)


@njit
def transform(a):
    n = len(a)
    j = 0
    for i in range(1, n):
        bit = n >> 1
        while j & bit:
            j ^= bit
            bit >>= 1
        j ^= bit
        if i < j:
            a[i], a[j] = a[j], a[i]
    length = 2
    while length <= n:
        half = length // 2
        root = cmath.exp(-2j * np.pi / length)
        for start in range(0, n, length):
            w = 1 + 0j
            for k in range(half):
                even, odd = a[start + k], a[start + k + half] * w
                a[start + k] = even + odd
                a[start + k + half] = even - odd
                w *= root
        length *= 2


@njit
def run(signals):
    spectra = signals.astype(np.complex128)
    for row in spectra:
        transform(row)
    return spectra


def problem(random, size):
    return (random.standard_normal(size),)
