"""A finite impulse response filter."""

import numpy as np

from benchmarks.programs.decorators import njit


@njit
def filtered(signal, taps):
    out = np.zeros(len(signal) - len(taps) + 1)
    for i in range(len(out)):
        total = 0.0
        for k in range(len(taps)):
            total += taps[k] * signal[i + len(taps) - 1 - k]
        out[i] = total
    return out


def problem(random):
    return filtered, random.standard_normal(250_000), np.hamming(63) * np.sinc(0.2 * np.arange(-31, 32))
