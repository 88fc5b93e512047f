"""A confidence interval for a mean, by resampling."""

import numpy as np

from benchmarks.programs.decorators import njit


@njit
def interval(data, resamples, seed):
    np.random.seed(seed)
    means = np.empty(resamples)
    for i in range(resamples):
        means[i] = data[np.random.randint(0, len(data), len(data))].mean()
    return np.percentile(means, 2.5), np.percentile(means, 97.5)


def problem(random):
    return interval, random.exponential(size=1000), 2000, 1
