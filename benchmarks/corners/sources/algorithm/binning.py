"""A histogram with bins of unequal widths."""

import numpy as np

SIZES = 200, 1_000_000


def algorithm(algorithms):
    return algorithms.histogram


def numpy(np):
    return lambda x, edges: np.histogram(x, edges)[0]


def loops(numba):
    return numba.njit(lambda x, edges: np.histogram(x, edges)[0])


def problem(random, size):
    return random.lognormal(size=size), np.geomspace(0.01, 100, 51)
