"""A two-dimensional convolution with clamped borders."""

import numpy as np
from numba import prange

from benchmarks.case import Tolerance
from benchmarks.programs.decorators import njit

TOLERANCE = Tolerance(relative=1e-5)


@njit(parallel=True)
def convolve(image, weights):
    height, width = image.shape
    radius = weights.shape[0] // 2
    out = np.empty_like(image)
    for y in prange(height):
        for x in range(width):
            total = 0.0
            for dy in range(-radius, radius + 1):
                for dx in range(-radius, radius + 1):
                    row = min(max(y + dy, 0), height - 1)
                    column = min(max(x + dx, 0), width - 1)
                    total += image[row, column] * weights[dy + radius, dx + radius]
            out[y, x] = total
    return out


def problem(random):
    bell = np.exp(-0.5 * np.arange(-2, 3) ** 2)
    weights = np.outer(bell, bell) / bell.sum() ** 2
    return convolve, random.random((900, 1200), np.float32), weights.astype(np.float32)
