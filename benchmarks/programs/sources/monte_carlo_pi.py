"""Pi from random points in a square."""

import numpy as np

from benchmarks.case import Tolerance
from benchmarks.programs.decorators import njit

TOLERANCE = Tolerance(absolute=0.01)


@njit
def estimate(samples):
    inside = 0
    for _ in range(samples):
        x = np.random.random()
        y = np.random.random()
        if x**2 + y**2 < 1.0:
            inside += 1
    return 4.0 * inside / samples


def problem(random):
    return estimate, 1_500_000
