"""A `guvectorize` along each series of prices: its fall from the peak so far, and the worst of those."""

import numpy as np
from numba import guvectorize

SIZES = (4, 50), (2000, 1000)


@guvectorize(["void(float64[:], float64[:], float64[:])"], "(n)->(n),()")
def run(prices, falls, worst):
    peak = prices[0]
    worst[0] = 0.0
    for i in range(len(prices)):
        if prices[i] > peak:
            peak = prices[i]
        falls[i] = 1 - prices[i] / peak
        worst[0] = max(worst[0], falls[i])


def problem(random, size):
    return (100 * np.exp(random.normal(0, 0.01, size).cumsum(axis=1)),)
