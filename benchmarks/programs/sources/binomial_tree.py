"""An American put on a binomial tree."""

import numpy as np

from benchmarks.programs.decorators import njit


@njit
def american_put(spot, strike, rate, sigma, years, steps):
    dt = years / steps
    up = np.exp(sigma * np.sqrt(dt))
    p = (np.exp(rate * dt) - 1 / up) / (up - 1 / up)
    discount = np.exp(-rate * dt)
    stock = spot * up ** (2.0 * np.arange(steps + 1) - steps)
    values = np.maximum(strike - stock, 0.0)
    for level in range(steps - 1, -1, -1):
        for j in range(level + 1):
            stock[j] *= up
            values[j] = max(discount * (p * values[j + 1] + (1 - p) * values[j]), strike - stock[j])
    return values[0]


def problem(random):
    return american_put, 100.0, 105.0, 0.05, 0.25, 1.0, 7000
