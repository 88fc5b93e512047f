"""The edges of a colour photograph: grey levels, then Sobel's gradient."""

import math

import numpy as np

from benchmarks.case import Tolerance
from benchmarks.programs.decorators import njit

TOLERANCE = Tolerance(absolute=1)


@njit
def edges(rgb):
    height, width, _ = rgb.shape
    g = 0.299 * rgb[:, :, 0] + 0.587 * rgb[:, :, 1] + 0.114 * rgb[:, :, 2]
    out = np.zeros((height, width), dtype=np.uint8)
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            gx = g[y - 1, x + 1] + 2 * g[y, x + 1] + g[y + 1, x + 1]
            gx -= g[y - 1, x - 1] + 2 * g[y, x - 1] + g[y + 1, x - 1]
            gy = g[y + 1, x - 1] + 2 * g[y + 1, x] + g[y + 1, x + 1]
            gy -= g[y - 1, x - 1] + 2 * g[y - 1, x] + g[y - 1, x + 1]
            out[y, x] = min(255, int(math.sqrt(gx * gx + gy * gy)))
    return out


def problem(random):
    return edges, random.integers(0, 256, (1080, 1920, 3), np.uint8)
