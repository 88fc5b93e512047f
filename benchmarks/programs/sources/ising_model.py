"""Metropolis sweeps over a lattice of spins."""

import numpy as np

from benchmarks.programs.decorators import njit


@njit
def sweep(start, beta, sweeps, seed):
    np.random.seed(seed)
    spins = start.copy()
    n = spins.shape[0]
    for _ in range(sweeps * n * n):
        i = np.random.randint(0, n)
        j = np.random.randint(0, n)
        around = spins[(i + 1) % n, j] + spins[i - 1, j] + spins[i, (j + 1) % n] + spins[i, j - 1]
        cost = 2 * spins[i, j] * around
        if cost <= 0 or np.random.rand() < np.exp(-beta * cost):
            spins[i, j] *= -1
    return spins


def problem(random):
    return sweep, random.choice([-1, 1], (100, 100)), 0.4, 40, 1
