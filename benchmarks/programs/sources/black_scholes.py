"""Option prices as array expressions, with a ufunc for the normal distribution."""

import math

import numpy as np

from benchmarks.programs.decorators import njit, vectorize


@vectorize(["float64(float64)"])
def normal_cdf(x):
    return 0.5 * (1.0 + math.erf(x / math.sqrt(2.0)))


@njit(parallel=True)
def prices(spot, strike, years, rate, sigma):
    d1 = (np.log(spot / strike) + (rate + 0.5 * sigma**2) * years) / (sigma * np.sqrt(years))
    d2 = d1 - sigma * np.sqrt(years)
    discounted = strike * np.exp(-rate * years)
    call = spot * normal_cdf(d1) - discounted * normal_cdf(d2)
    return call, call - spot + discounted


def problem(random):
    spot, strike = random.uniform(50, 150, (2, 500_000))
    return prices, spot, strike, random.uniform(0.25, 5, spot.size), 0.02, 0.3
