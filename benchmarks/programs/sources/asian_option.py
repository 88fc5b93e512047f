"""The price of an Asian option, from random paths in parallel."""

import math

import numpy as np
from numba import prange

from benchmarks.case import Tolerance
from benchmarks.programs.decorators import njit

TOLERANCE = Tolerance(relative=0.08)


@njit(parallel=True)
def price(spot, strike, rate, sigma, years, steps, paths):
    dt = years / steps
    total = 0.0
    for _ in prange(paths):
        s = spot
        running = 0.0
        for _step in range(steps):
            s *= math.exp((rate - 0.5 * sigma**2) * dt + sigma * math.sqrt(dt) * np.random.standard_normal())
            running += s
        total += max(running / steps - strike, 0.0)
    return math.exp(-rate * years) * total / paths


def problem(random):
    return price, 100.0, 95.0, 0.05, 0.2, 1.0, 64, 20_000
