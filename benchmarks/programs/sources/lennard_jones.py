"""The forces and energy of a fluid in a periodic box, with a small vector for each pair."""

import numpy as np

from benchmarks.programs.decorators import njit


@njit
def forces(position, box, cutoff):
    n = len(position)
    force = np.zeros_like(position)
    energy = 0.0
    for i in range(n - 1):
        for j in range(i + 1, n):
            r = position[i] - position[j]
            r -= box * np.rint(r / box)
            r2 = np.sum(r * r)
            if r2 < cutoff**2:
                inverse6 = 1.0 / r2**3
                energy += 4 * inverse6 * (inverse6 - 1)
                pull = 24 * inverse6 * (2 * inverse6 - 1) / r2 * r
                force[i] += pull
                force[j] -= pull
    return force, energy


def problem(random):
    lattice = 1.1 * np.indices((8, 8, 8)).reshape(3, -1).T
    return forces, np.ascontiguousarray(lattice + random.normal(0, 0.05, lattice.shape)), 8.8, 2.5
