"""Poisson's equation by successive over-relaxation: each point needs the one before it."""

import numpy as np

from benchmarks.programs.decorators import njit


@njit
def over_relax(f, h, omega, sweeps):
    n, m = f.shape
    u = np.zeros((n, m))
    for _ in range(sweeps):
        for i in range(1, n - 1):
            for j in range(1, m - 1):
                new = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1] - h * h * f[i, j])
                u[i, j] += omega * (new - u[i, j])
    return u


def problem(random):
    return over_relax, random.random((200, 200)), 0.005, 1.7, 40
