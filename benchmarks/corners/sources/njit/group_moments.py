"""A group-by: each column's mean and variance for each label, by Welford's method, skipping NaNs."""

import numpy as np
from numba import njit

SIZES = 60, 250_000


@njit
def run(values, labels, groups):
    shape = groups, values.shape[1]
    counts, means, squares = np.zeros(shape, np.int64), np.zeros(shape), np.zeros(shape)
    for i, label in enumerate(labels):
        if label < 0:
            continue
        for j in range(values.shape[1]):
            value = values[i, j]
            if not np.isnan(value):
                counts[label, j] += 1
                change = value - means[label, j]
                means[label, j] += change / counts[label, j]
                squares[label, j] += change * (value - means[label, j])
    return means, squares / np.maximum(counts - 1, 1)


def problem(random, size):
    values = random.standard_normal((size, 6))
    values[random.random(values.shape) < 0.02] = np.nan
    groups = int(size**0.5)
    return values, random.integers(-1, groups, size), groups
