"""Each row's cosine with a query: a warp for each row, which sums by shuffles."""

import math

import numpy as np

from benchmarks.case import Tolerance

SIZES = (16, 64), (50_000, 256)
TOLERANCE = Tolerance(1e-4, 1e-5)


def threads(cuda):
    @cuda.jit
    def cosines(out, table, query):
        row, lane = cuda.grid(1) // 32, cuda.laneid
        if row >= table.shape[0]:
            return
        product, square = np.float32(0), np.float32(0)
        for j in range(lane, table.shape[1], 32):
            product += table[row, j] * query[j]
            square += table[row, j] * table[row, j]
        offset = 16
        while offset > 0:
            product += cuda.shfl_down_sync(0xFFFFFFFF, product, offset)
            square += cuda.shfl_down_sync(0xFFFFFFFF, square, offset)
            offset //= 2
        if lane == 0:
            out[row] = product / math.sqrt(square)

    return lambda out, *rest: cosines[(out.size + 7) // 8, 256](out, *rest)


def cosine(row, table, query):
    """The peers have no warps, so they give a row to one thread."""
    product, square = np.float32(0), np.float32(0)
    for j in range(table.shape[1]):
        product += table[row, j] * query[j]
        square += table[row, j] * table[row, j]
    return product / math.sqrt(square)


def kernel(dpex):
    one = dpex.device_func(cosine)

    @dpex.kernel
    def cosines(item, out, table, query):
        out[item.get_id(0)] = one(item.get_id(0), table, query)

    return lambda out, *rest: dpex.call_kernel(cosines, dpex.Range(out.size), out, *rest)


def loops(numba):
    one = numba.njit(inline="always")(cosine)

    @numba.njit(parallel=True)
    def cosines(out, table, query):
        for row in numba.prange(out.size):
            out[row] = one(row, table, query)

    return cosines


def problem(random, size):
    query = random.standard_normal(size[1], np.float32)
    return np.zeros(size[0], np.float32), random.standard_normal(size, np.float32), query
