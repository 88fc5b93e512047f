"""A group for each row: its work-items stride along it, and meet to sum in local memory."""

import math

import numpy as np

from benchmarks.case import Tolerance

SIZES = (4, 96), (8000, 768)
TOLERANCE = Tolerance(1e-4, 1e-5)
GROUP = 64


def kernel(dpex):
    kapi = dpex.kernel_api

    @dpex.kernel
    def normalise(item, out, x, gain, bias, sums, squares):
        group = item.get_group()
        row, lane, n = group.get_group_id(0), item.get_local_id(0), x.shape[1]
        total, square = 0.0, 0.0
        for j in range(lane, n, GROUP):
            total += x[row, j]
            square += x[row, j] * x[row, j]
        sums[lane], squares[lane] = total, square
        half = GROUP // 2
        while half > 0:
            kapi.group_barrier(group)
            if lane < half:
                sums[lane] += sums[lane + half]
                squares[lane] += squares[lane + half]
            half //= 2
        kapi.group_barrier(group)
        mean = sums[0] / n
        scale = 1 / math.sqrt(squares[0] / n - mean * mean + 1e-5)
        for j in range(lane, n, GROUP):
            out[row, j] = (x[row, j] - mean) * scale * gain[j] + bias[j]

    sums, squares = kapi.LocalAccessor(GROUP, np.float64), kapi.LocalAccessor(GROUP, np.float64)

    def run(out, x, gain, bias):
        space = dpex.NdRange((x.shape[0] * GROUP,), (GROUP,))
        dpex.call_kernel(normalise, space, out, x, gain, bias, sums, squares)

    return run


def loops(numba):
    @numba.njit(parallel=True)
    def normalise(out, x, gain, bias):
        n = x.shape[1]
        for row in numba.prange(x.shape[0]):
            total, square = 0.0, 0.0
            for j in range(n):
                total += x[row, j]
                square += x[row, j] * x[row, j]
            mean = total / n
            scale = 1 / math.sqrt(square / n - mean * mean + 1e-5)
            for j in range(n):
                out[row, j] = (x[row, j] - mean) * scale * gain[j] + bias[j]

    return normalise


def problem(random, size):
    x = random.standard_normal(size, np.float32)
    return np.zeros_like(x), x, *random.random((2, size[1]), np.float32)
