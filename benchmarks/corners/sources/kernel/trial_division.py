"""Each number's least factor: most loops end at once, and a few run for hundreds of trips."""

import numpy as np

SIZES = 100, 60_000


def least_factor(n):
    if n % 2 == 0:
        return 2
    divisor = 3
    while divisor * divisor <= n:
        if n % divisor == 0:
            return divisor
        divisor += 2
    return n


def kernel(dpex):
    factor = dpex.device_func(least_factor)

    @dpex.kernel
    def factors(item, out, numbers):
        i = item.get_id(0)
        out[i] = factor(numbers[i])

    return lambda out, numbers: dpex.call_kernel(factors, dpex.Range(out.size), out, numbers)


def loops(numba):
    factor = numba.njit(least_factor)

    @numba.njit(parallel=True)
    def factors(out, numbers):
        for i in numba.prange(out.size):
            out[i] = factor(numbers[i])

    return factors


def problem(random, size):
    return np.zeros(size, np.int64), random.integers(2, 10**7, size)
