"""Layer normalisation and a softmax, a row at a time."""

import numpy as np
from numba import prange

from benchmarks.case import Tolerance
from benchmarks.programs.decorators import njit

TOLERANCE = Tolerance(relative=1e-4)


@njit(parallel=True)
def normalised_softmax(x, gain, bias):
    out = np.empty_like(x)
    for i in prange(x.shape[0]):
        row = (x[i] - x[i].mean()) / np.sqrt(x[i].var() + 1e-5) * gain + bias
        e = np.exp(row - row.max())
        out[i] = e / e.sum()
    return out


def problem(random):
    return (
        normalised_softmax,
        random.standard_normal((4096, 512), np.float32),
        *random.random((2, 512), np.float32),
    )
