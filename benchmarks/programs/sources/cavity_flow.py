"""The pressure iterations of a lid-driven cavity, ported from NumPy by adding the decorator."""

import numpy as np

from benchmarks.programs.decorators import njit


@njit
def source_term(u, v, rho, dt, dx, dy):
    b = np.zeros_like(u)
    dudx = (u[1:-1, 2:] - u[1:-1, :-2]) / (2 * dx)
    dvdy = (v[2:, 1:-1] - v[:-2, 1:-1]) / (2 * dy)
    dudy = (u[2:, 1:-1] - u[:-2, 1:-1]) / (2 * dy)
    dvdx = (v[1:-1, 2:] - v[1:-1, :-2]) / (2 * dx)
    b[1:-1, 1:-1] = rho * ((dudx + dvdy) / dt - dudx**2 - 2 * dudy * dvdx - dvdy**2)
    return b


@njit
def pressure(u, v, rho, dt, dx, dy, iterations):
    b = source_term(u, v, rho, dt, dx, dy)
    p = np.zeros_like(u)
    for _ in range(iterations):
        pn = p.copy()
        p[1:-1, 1:-1] = (
            (pn[1:-1, 2:] + pn[1:-1, :-2]) * dy**2
            + (pn[2:, 1:-1] + pn[:-2, 1:-1]) * dx**2
            - b[1:-1, 1:-1] * dx**2 * dy**2
        ) / (2 * (dx**2 + dy**2))
        p[:, -1] = p[:, -2]
        p[0, :] = p[1, :]
        p[:, 0] = p[:, 1]
        p[-1, :] = 0
    return p


def problem(random):
    return pressure, random.random((129, 129)), random.random((129, 129)), 1.0, 0.01, 0.02, 0.02, 200
