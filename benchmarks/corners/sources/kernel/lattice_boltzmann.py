"""A step of the D2Q9 model: nine values in each cell, pulled from neighbours on a torus, with walls."""

import numpy as np

SIZES = 12, 300


def collide(y, x, out, f, walls, moves, weights, omega):
    ny, nx = walls.shape
    density, ux, uy = 0.0, 0.0, 0.0
    for k in range(9):
        value = f[(y - moves[k, 1]) % ny, (x - moves[k, 0]) % nx, k]
        density += value
        ux += value * moves[k, 0]
        uy += value * moves[k, 1]
    ux /= density
    uy /= density
    for k in range(9):
        value = f[(y - moves[k, 1]) % ny, (x - moves[k, 0]) % nx, k]
        if walls[y, x]:
            out[y, x, 8 - k] = value
        else:
            along = 3 * (moves[k, 0] * ux + moves[k, 1] * uy)
            balance = density * weights[k] * (1 + along + 0.5 * along * along - 1.5 * (ux * ux + uy * uy))
            out[y, x, k] = value + omega * (balance - value)


def kernel(dpex):
    cell = dpex.device_func(collide)

    @dpex.kernel
    def step(item, out, f, walls, moves, weights, omega):
        cell(item.get_id(0), item.get_id(1), out, f, walls, moves, weights, omega)

    return lambda out, *rest: dpex.call_kernel(step, dpex.Range(*out.shape[:2]), out, *rest)


def loops(numba):
    cell = numba.njit(inline="always")(collide)

    @numba.njit(parallel=True)
    def step(out, f, walls, moves, weights, omega):
        for y in numba.prange(out.shape[0]):
            for x in range(out.shape[1]):
                cell(y, x, out, f, walls, moves, weights, omega)

    return step


def problem(random, size):
    moves = np.array([(x, y) for y in (-1, 0, 1) for x in (-1, 0, 1)])
    weights = np.array([1, 4, 1, 4, 16, 4, 1, 4, 1]) / 36
    f = weights * random.uniform(0.9, 1.1, (size, 2 * size, 9))
    y, x = np.mgrid[:size, : 2 * size] - size / 2
    return np.zeros_like(f), f, x * x + y * y < (size / 5) ** 2, moves, weights, 1.7
