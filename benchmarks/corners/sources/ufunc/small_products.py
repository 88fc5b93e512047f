"""A parallel `guvectorize` with tiny cores: a 4 x 4 matrix for each point."""

import numpy as np
from numba import guvectorize

from benchmarks.case import Tolerance

SIZES = 30, 400_000
TOLERANCE = Tolerance(1e-5, 1e-6)


@guvectorize(["void(float32[:, :], float32[:], float32[:])"], "(m,n),(n)->(m)", target="parallel")
def run(matrix, point, moved):
    for i in range(matrix.shape[0]):
        moved[i] = 0
        for j in range(matrix.shape[1]):
            moved[i] += matrix[i, j] * point[j]


def problem(random, size):
    return random.random((size, 4, 4), np.float32), random.random((size, 4), np.float32)
