"""Polynomials, as vectors of coefficients from the highest power down."""

from typing import Any

import numpy as np

from treadle import pndindex

from ..intrinsics import float64, overload, promote, require, unchecked
from .support import common_type, float_type, vector


@unchecked
def value_at(coefficients: Any, x: Any) -> Any:
    total = promote(x, coefficients.dtype.type(0))[1]
    for i in range(len(coefficients)):
        total = total * x + coefficients[i]
    return total


@overload("numpy.polyval")
@unchecked
def polyval(p: Any, x: Any) -> Any:
    coefficients = vector(p)
    if isinstance(x, np.generic):
        return value_at(coefficients, x.dtype.type(x))
    points = np.asarray(x)
    result = np.empty(points.shape, common_type(points.dtype, coefficients.dtype))
    for index in pndindex(points.shape):
        result[index] = value_at(coefficients, points[index])
    return result


@overload("numpy.polynomial.polynomial.polyval")
def polyval_ascending(x: Any, c: Any) -> Any:
    coefficients = vector(c)
    return polyval(np.asarray(coefficients, float_type(coefficients.dtype))[::-1], x)


@overload("numpy.vander")
@unchecked
def vander(x: Any, N: int | None = None, increasing: bool = False) -> Any:
    points = vector(x)
    dtype = common_type(points.dtype, np.dtype(np.int64))
    result = np.empty((len(points), len(points) if N is None else N), dtype)
    powers = result[:, :: 1 if increasing else -1]
    for i, point in enumerate(points):
        power = dtype.type(1)
        for j in range(powers.shape[1]):
            powers[i, j] = power
            power *= point
    return result


@overload("numpy.roots")
def roots(p: Any) -> Any:
    """Those of real coefficients must be real, as the eigenvalues of a real matrix must."""
    leading = np.trim_zeros(vector(p), "f")
    coefficients = np.trim_zeros(leading, "b")
    degree, dtype = max(len(coefficients) - 1, 0), float_type(leading.dtype)
    result = np.zeros(max(len(leading) - 1, 0), dtype)
    if degree > 0:
        companion = np.eye(degree, k=-1, dtype=dtype)
        companion[0] = -(coefficients[1:] / coefficients[0])
        result[:degree] = np.linalg.eigvals(companion)
    return result


@overload("numpy.polyfit")
def polyfit(x: Any, y: Any, deg: int) -> Any:
    require(isinstance(deg, int))
    if deg < 0:
        raise ValueError("expected deg >= 0")
    powers, values = vander(vector(x) * float64(1), deg + 1), np.asarray(y)
    if len(powers) == 0 or len(powers) != len(values):
        raise TypeError("expected x and y to have the same length, and not to be empty")
    # Columns of one length make a better conditioned problem.
    scale = np.linalg.norm(powers, axis=0)
    fitted = np.linalg.lstsq(powers / scale, values * float64(1), len(powers) * np.finfo(np.float64).eps)[0]
    return (fitted.T / scale).T


def series(c: Any) -> Any:
    """Ascending coefficients as floats, with no zero at the end but a first."""
    given = vector(np.atleast_1d(c))
    if len(given) == 0:
        raise ValueError("Coefficient array is empty")
    return given[: max(len(np.trim_zeros(given, "b")), 1)].astype(float_type(given.dtype))


@overload("numpy.polynomial.polynomial.polyadd")
def polyadd(c1: Any, c2: Any) -> Any:
    first, second = series(c1), series(c2)
    total = np.zeros(max(len(first), len(second)), common_type(first.dtype, second.dtype))
    total[: len(first)] = first
    total[: len(second)] += second
    return series(total)


@overload("numpy.polynomial.polynomial.polysub")
def polysub(c1: Any, c2: Any) -> Any:
    return polyadd(c1, -series(c2))


@overload("numpy.polynomial.polynomial.polymul")
def polymul(c1: Any, c2: Any) -> Any:
    return series(np.convolve(series(c1), series(c2)))
