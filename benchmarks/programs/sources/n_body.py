"""Gravity between all pairs of bodies, with leapfrog steps."""

import numpy as np
from numba import prange

from benchmarks.programs.decorators import njit


@njit(parallel=True)
def accelerations(position, mass, softening):
    n = len(mass)
    out = np.zeros((n, 3))
    for i in prange(n):
        for j in range(n):
            if i != j:
                dx = position[j, 0] - position[i, 0]
                dy = position[j, 1] - position[i, 1]
                dz = position[j, 2] - position[i, 2]
                inverse_cube = (dx**2 + dy**2 + dz**2 + softening**2) ** -1.5
                out[i, 0] += mass[j] * dx * inverse_cube
                out[i, 1] += mass[j] * dy * inverse_cube
                out[i, 2] += mass[j] * dz * inverse_cube
    return out


@njit
def advance(position, velocity, mass, dt, steps):
    for _ in range(steps):
        position = position + 0.5 * dt * velocity
        velocity = velocity + dt * accelerations(position, mass, 0.1)
        position = position + 0.5 * dt * velocity
    return position, velocity


def problem(random):
    return advance, *random.standard_normal((2, 700, 3)), random.random(700), 0.001, 4
