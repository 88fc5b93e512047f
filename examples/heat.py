"""The kernels of both tours. Python can import this file too."""

import treadle

RATE = 1 / 4


@treadle.device_func
def neighbours(grid, i, j):
    return grid[i - 1, j] + grid[i + 1, j] + grid[i, j - 1] + grid[i, j + 1]


@treadle.kernel
def diffuse(item, new, old):
    i, j = item.get_id(0) + 1, item.get_id(1) + 1
    new[i, j] = RATE * neighbours(old, i, j)
