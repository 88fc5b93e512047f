"""A `stencil` with loops over its neighbourhood, in a parallel function: each pixel's local z-score."""

import numpy as np
from numba import njit, stencil

SIZES = 16, 900


@stencil(neighborhood=((-2, 2), (-2, 2)))
def score(image):
    total, squares = 0.0, 0.0
    for i in range(-2, 3):
        for j in range(-2, 3):
            total += image[i, j]
            squares += image[i, j] ** 2
    mean = total / 25
    return (image[0, 0] - mean) / np.sqrt(squares / 25 - mean * mean + 1e-6)


@njit(parallel=True)
def run(image):
    out = np.zeros(image.shape)
    score(image, out=out)
    return out


def problem(random, size):
    return (random.random((size, size)),)
