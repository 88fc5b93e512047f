"""Floyd and Steinberg's error diffusion on a colour image: each pixel waits for the one before."""

import numpy as np
from numba import njit

SIZES = 8, 450


@njit
def run(image, levels):
    rows, columns, channels = image.shape
    work = image.astype(np.float32)
    step = 255 / (levels - 1)
    for y in range(rows):
        for x in range(columns):
            for c in range(channels):
                old = work[y, x, c]
                new = min(max(round(old / step) * step, 0), 255)
                work[y, x, c] = new
                error = old - new
                if x + 1 < columns:
                    work[y, x + 1, c] += error * 7 / 16
                if y + 1 < rows:
                    if x > 0:
                        work[y + 1, x - 1, c] += error * 3 / 16
                    work[y + 1, x, c] += error * 5 / 16
                    if x + 1 < columns:
                        work[y + 1, x + 1, c] += error / 16
    return work.astype(np.uint8)


def problem(random, size):
    return random.integers(256, size=(size, size * 4 // 3, 3), dtype=np.uint8), 4
