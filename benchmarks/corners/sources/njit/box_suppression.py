"""Non-maximum suppression as it is written for NumPy, with arrays of indices and masks."""

import numpy as np
from numba import njit

SIZES = 12, 1500


@njit
def run(boxes, scores, limit):
    x1, y1, x2, y2 = boxes[:, 0], boxes[:, 1], boxes[:, 2], boxes[:, 3]
    areas = (x2 - x1) * (y2 - y1)
    order = scores.argsort()[::-1]
    kept = []
    while order.size > 0:
        i, rest = order[0], order[1:]
        kept.append(i)
        width = np.maximum(0.0, np.minimum(x2[i], x2[rest]) - np.maximum(x1[i], x1[rest]))
        height = np.maximum(0.0, np.minimum(y2[i], y2[rest]) - np.maximum(y1[i], y1[rest]))
        shared = width * height
        order = rest[shared / (areas[i] + areas[rest] - shared) <= limit]
    return np.array(kept)


def problem(random, size):
    corners = random.uniform(0, 600, (size, 2))
    return np.hstack([corners, corners + random.uniform(20, 120, (size, 2))]), random.random(size), 0.4
