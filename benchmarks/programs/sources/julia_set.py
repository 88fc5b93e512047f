"""A Julia set, with complex numbers and a helper that returns early."""

import numpy as np

from benchmarks.case import Tolerance
from benchmarks.programs.decorators import njit

TOLERANCE = Tolerance(outliers=1e-3)


@njit
def escape_time(z, c, limit):
    for i in range(limit):
        if z.real * z.real + z.imag * z.imag > 4.0:
            return i
        z = z * z + c
    return limit


@njit
def draw(c, width, height, limit):
    image = np.zeros((height, width), dtype=np.int32)
    xs = np.linspace(-1.6, 1.6, width)
    ys = np.linspace(-1.0, 1.0, height)
    for row in range(height):
        for column in range(width):
            image[row, column] = escape_time(complex(xs[column], ys[row]), c, limit)
    return image


def problem(random):
    return draw, -0.8 + 0.156j, 480, 300, 200
