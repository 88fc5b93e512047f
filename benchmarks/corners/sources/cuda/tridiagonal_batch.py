"""Thomas's algorithm for a system in each thread, with its scratch in a local array."""

import numpy as np

SIZES = 16, 16_000
UNKNOWNS = 48


def sweep(s, x, lower, diagonal, upper, right, ratios):
    ratios[0] = upper[s, 0] / diagonal[s, 0]
    x[s, 0] = right[s, 0] / diagonal[s, 0]
    for i in range(1, UNKNOWNS):
        pivot = diagonal[s, i] - lower[s, i] * ratios[i - 1]
        ratios[i] = upper[s, i] / pivot
        x[s, i] = (right[s, i] - lower[s, i] * x[s, i - 1]) / pivot
    for i in range(UNKNOWNS - 2, -1, -1):
        x[s, i] -= ratios[i] * x[s, i + 1]


def threads(cuda):
    one = cuda.jit(device=True)(sweep)

    @cuda.jit
    def solve(x, lower, diagonal, upper, right):
        s = cuda.grid(1)
        if s < x.shape[0]:
            one(s, x, lower, diagonal, upper, right, cuda.local.array(UNKNOWNS, np.float64))

    return lambda x, *rest: solve[(len(x) + 63) // 64, 64](x, *rest)


def kernel(dpex):
    kapi = dpex.kernel_api
    one = dpex.device_func(sweep)

    @dpex.kernel
    def solve(item, x, lower, diagonal, upper, right):
        one(item.get_id(0), x, lower, diagonal, upper, right, kapi.PrivateArray(UNKNOWNS, x.dtype))

    return lambda x, *rest: dpex.call_kernel(solve, dpex.Range(len(x)), x, *rest)


def loops(numba):
    one = numba.njit(inline="always")(sweep)

    @numba.njit(parallel=True)
    def solve(x, lower, diagonal, upper, right):
        for s in numba.prange(x.shape[0]):
            one(s, x, lower, diagonal, upper, right, np.empty(UNKNOWNS))

    return solve


def problem(random, size):
    lower, diagonal, upper, right = random.random((4, size, UNKNOWNS))
    return np.zeros_like(right), lower, diagonal + 2, upper, right
