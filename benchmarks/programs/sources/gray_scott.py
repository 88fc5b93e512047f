"""Reaction and diffusion on a periodic grid, in plain loops."""

import numpy as np

from benchmarks.programs.decorators import njit


@njit
def laplacian(a, i, j):
    n, m = a.shape
    return a[(i + 1) % n, j] + a[(i - 1) % n, j] + a[i, (j + 1) % m] + a[i, (j - 1) % m] - 4.0 * a[i, j]


@njit
def simulate(u, v, feed, kill, steps):
    for _ in range(steps):
        next_u = np.empty_like(u)
        next_v = np.empty_like(v)
        for i in range(u.shape[0]):
            for j in range(u.shape[1]):
                reaction = u[i, j] * v[i, j] ** 2
                next_u[i, j] = u[i, j] + 0.16 * laplacian(u, i, j) - reaction + feed * (1 - u[i, j])
                next_v[i, j] = v[i, j] + 0.08 * laplacian(v, i, j) + reaction - (feed + kill) * v[i, j]
        u, v = next_u, next_v
    return u, v


def problem(random):
    return simulate, 1 - 0.5 * random.random((200, 200)), 0.25 * random.random((200, 200)), 0.06, 0.062, 40
