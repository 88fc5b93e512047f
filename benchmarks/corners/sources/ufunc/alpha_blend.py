"""A `vectorize` on bytes, with one operand broadcast over the three colours."""

import numpy as np
from numba import vectorize

SIZES = 8, 900


@vectorize(["uint8(uint8, uint8, uint8)"])
def run(front, back, alpha):
    return (front * alpha + back * (255 - alpha) + 127) // 255


def problem(random, size):
    return tuple(random.integers(256, size=(size, size * 4 // 3, n), dtype=np.uint8) for n in (3, 3, 1))
