"""A predator and its prey, by fourth-order Runge-Kutta steps on small arrays."""

import numpy as np

from benchmarks.programs.decorators import njit


@njit
def rates(state, a, b, c, d):
    prey, predators = state
    return np.array([a * prey - b * prey * predators, d * prey * predators - c * predators])


@njit
def integrate(start, dt, steps):
    path = np.empty((steps + 1, start.size))
    path[0] = start
    for i in range(steps):
        y = path[i]
        k1 = rates(y, 1.1, 0.4, 0.4, 0.1)
        k2 = rates(y + 0.5 * dt * k1, 1.1, 0.4, 0.4, 0.1)
        k3 = rates(y + 0.5 * dt * k2, 1.1, 0.4, 0.4, 0.1)
        k4 = rates(y + dt * k3, 1.1, 0.4, 0.4, 0.1)
        path[i + 1] = y + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    return path


def problem(random):
    return integrate, np.array([10.0, 5.0]), 0.001, 40_000
