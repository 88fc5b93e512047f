"""The forward pass of a convolutional layer with a rectifier."""

import numpy as np
from numba import prange

from benchmarks.case import Tolerance
from benchmarks.programs.decorators import njit

TOLERANCE = Tolerance(relative=1e-4, absolute=1e-4)


@njit(parallel=True)
def forward(x, weights, bias):
    batch, channels, height, width = x.shape
    filters, _, size, _ = weights.shape
    out = np.zeros((batch, filters, height - size + 1, width - size + 1), dtype=np.float32)
    for n in prange(batch):
        for f in range(filters):
            for i in range(out.shape[2]):
                for j in range(out.shape[3]):
                    total = bias[f]
                    for c in range(channels):
                        for p in range(size):
                            for q in range(size):
                                total += x[n, c, i + p, j + q] * weights[f, c, p, q]
                    out[n, f, i, j] = max(total, 0.0)
    return out


def problem(random):
    shapes = (16, 8, 32, 32), (16, 8, 3, 3), 16
    return forward, *(random.standard_normal(shape, np.float32) for shape in shapes)
