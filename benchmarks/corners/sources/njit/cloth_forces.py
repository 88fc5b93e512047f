"""Springs and wind on a mesh of triangles, with NumPy's functions on vectors of three numbers."""

import numpy as np
from numba import njit

SIZES = 3, 70


@njit
def spring(a, b, rest):
    span = b - a
    length = np.linalg.norm(span)
    return 50.0 * (length - rest) * span / length


@njit
def run(positions, triangles, wind):
    forces = np.zeros_like(positions)
    for corners in triangles:
        a, b, c = positions[corners[0]], positions[corners[1]], positions[corners[2]]
        normal = np.cross(b - a, c - a)
        drag = normal * np.sum(normal * wind) / (6 * np.sqrt(np.sum(normal**2)))
        for k in range(3):
            i, j = corners[k], corners[(k + 1) % 3]
            pull = spring(positions[i], positions[j], 1.0)
            forces[i] += pull + drag
            forces[j] -= pull
    return forces


def problem(random, size):
    positions = np.mgrid[:size, :size, :1].reshape(3, -1).T + random.normal(0, 0.1, (size * size, 3))
    cells = np.arange(size * size).reshape(size, size)[:-1, :-1].reshape(-1, 1, 1)
    triangles = cells + np.array([[0, 1, size], [1, size + 1, size]])
    return positions, triangles.reshape(-1, 3), np.array([0.3, 0.1, 2.0])
