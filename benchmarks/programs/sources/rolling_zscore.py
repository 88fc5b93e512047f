"""How far each sample is from the mean of the window before it."""

import numpy as np

from benchmarks.programs.decorators import njit


@njit
def zscores(x, window):
    out = np.full(len(x), np.nan)
    for i in range(window, len(x)):
        recent = x[i - window : i]
        out[i] = (x[i] - recent.mean()) / recent.std()
    return out[window:]


def problem(random):
    return zscores, random.standard_normal(60_000).cumsum(), 100
