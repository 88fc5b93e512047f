"""Cloud-in-cell: each particle adds to the four corners of its cell, with atomics on floats."""

import math

import numpy as np

SIZES = 300, 600_000


def kernel(dpex):
    kapi = dpex.kernel_api

    @dpex.kernel
    def deposit(item, grid, positions, charges):
        p = item.get_id(0)
        n = grid.shape[0]
        x, y = positions[p, 0] * n, positions[p, 1] * n
        i, j = int(math.floor(x)), int(math.floor(y))
        u, v = x - i, y - j
        kapi.AtomicRef(grid, (i, j)).fetch_add(charges[p] * (1 - u) * (1 - v))
        kapi.AtomicRef(grid, (i, (j + 1) % n)).fetch_add(charges[p] * (1 - u) * v)
        kapi.AtomicRef(grid, ((i + 1) % n, j)).fetch_add(charges[p] * u * (1 - v))
        kapi.AtomicRef(grid, ((i + 1) % n, (j + 1) % n)).fetch_add(charges[p] * u * v)

    return lambda grid, positions, charges: dpex.call_kernel(
        deposit, dpex.Range(charges.size), grid, positions, charges
    )


def loops(numba):
    # Numba has no atomics on the CPU, so the loop is serial.
    @numba.njit
    def deposit(grid, positions, charges):
        n = grid.shape[0]
        for p in range(charges.size):
            x, y = positions[p, 0] * n, positions[p, 1] * n
            i, j = int(math.floor(x)), int(math.floor(y))
            u, v = x - i, y - j
            grid[i, j] += charges[p] * (1 - u) * (1 - v)
            grid[i, (j + 1) % n] += charges[p] * (1 - u) * v
            grid[(i + 1) % n, j] += charges[p] * u * (1 - v)
            grid[(i + 1) % n, (j + 1) % n] += charges[p] * u * v

    return deposit


def problem(random, size):
    side = int(math.sqrt(size / 8))
    return np.zeros((side, side)), random.random((size, 2)), random.normal(size=size)
