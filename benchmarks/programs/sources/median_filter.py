"""A median filter that calls NumPy on each window."""

import numpy as np
from numba import prange

from benchmarks.programs.decorators import njit


@njit(parallel=True)
def despeckle(image, size):
    half = size // 2
    out = image.copy()
    for i in prange(half, image.shape[0] - half):
        for j in range(half, image.shape[1] - half):
            out[i, j] = np.median(image[i - half : i + half + 1, j - half : j + half + 1])
    return out


def problem(random):
    return despeckle, random.random((300, 300)), 5
