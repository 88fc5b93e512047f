"""Window functions."""

from typing import Any

import numpy as np

from ..intrinsics import elementwise, float64, int64, overload, require


def abscissae(count: int) -> Any:
    """From -1 to 1, or only 0, where every window is 1."""
    require(isinstance(count, int))
    last = int64(count) - 1
    return np.arange(-last, last + 1, 2) / float64(max(last, 1))


@overload("numpy.bartlett")
def bartlett(M: int) -> Any:
    return 1 - np.abs(abscissae(M))


@overload("numpy.hanning")
def hanning(M: int) -> Any:
    return 0.5 + 0.5 * np.cos(np.pi * abscissae(M))


@overload("numpy.hamming")
def hamming(M: int) -> Any:
    return 0.54 + 0.46 * np.cos(np.pi * abscissae(M))


@overload("numpy.blackman")
def blackman(M: int) -> Any:
    angles = np.pi * abscissae(M)
    return 0.42 + 0.5 * np.cos(angles) + 0.08 * np.cos(2 * angles)


def bessel(x: Any) -> float:
    """The modified function of the first kind and order 0. Its series has no negative term to cancel."""
    require(not isinstance(x, complex))
    quarter, total, term, k = float64(x) ** 2 / 4, float64(1), float64(1), float64(0)
    while term > total * 1e-17:
        k += 1
        term *= quarter / (k * k)
        total += term
    return total


@overload("numpy.kaiser")
def kaiser(M: int, beta: float) -> Any:
    return elementwise(bessel, beta * np.sqrt(1 - abscissae(M) ** 2)) / bessel(beta)
