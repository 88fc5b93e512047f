"""A Gaussian kernel density estimate: array code inside a parallel loop."""

import numpy as np
from numba import prange

from benchmarks.programs.decorators import njit


@njit
def gaussian(u):
    return np.exp(-0.5 * u**2) / np.sqrt(2 * np.pi)


@njit(parallel=True)
def density(points, samples, bandwidth):
    out = np.empty_like(points)
    for i in prange(len(points)):
        out[i] = np.mean(gaussian((points[i] - samples) / bandwidth)) / bandwidth
    return out


def problem(random):
    return density, np.linspace(-4, 4, 500), random.standard_normal(8000), 0.3
