"""NumPy's reductions of a whole array."""

from typing import Any

import numpy as np

from .intrinsics import float64, int64, overload, overload_method, require, uint64


def elements(array: Any) -> Any:
    require(isinstance(array, np.ndarray) and array.dtype.kind != "V")
    return array.flat


def widest(x: Any) -> Any:
    """Sums are kept in 64 bits, so that a long one of float32 does not stall."""
    if isinstance(x, int):
        return uint64(x) if isinstance(x, np.unsignedinteger) else int64(x)
    return x * float64(1)


def narrowed(array: Any, result: Any) -> Any:
    return result if array.dtype.kind in "biu" else array.dtype.type(result)


def wide_sum(array: Any) -> Any:
    items = elements(array)
    result = widest(array.dtype.type(0))
    for item in items:
        result += widest(item)
    return result


@overload("numpy.sum")
@overload_method("sum")
def total(array: Any) -> Any:
    result = wide_sum(array)
    return narrowed(array, result)


@overload("numpy.prod")
@overload_method("prod")
def product(array: Any) -> Any:
    items = elements(array)
    result = widest(array.dtype.type(1))
    for item in items:
        result *= widest(item)
    return narrowed(array, result)


def wide_mean(array: Any) -> Any:
    items = elements(array)
    result = array.dtype.type(0) * float64(1)
    for item in items:
        result += item
    return result / array.size


@overload("numpy.mean")
@overload_method("mean")
def mean(array: Any) -> Any:
    result = wide_mean(array)
    return narrowed(array, result)


@overload("numpy.var")
@overload_method("var")
def variance(array: Any) -> Any:
    centre, result = wide_mean(array), float64(0)
    for item in elements(array):
        result += abs(item - centre) ** 2
    return narrowed(array.real, result / array.size)


@overload("numpy.std")
@overload_method("std")
def deviation(array: Any) -> Any:
    return np.sqrt(variance(array))


@overload("numpy.dot")
@overload_method("dot")
def dot(a: Any, b: Any) -> Any:
    require(isinstance(a, np.ndarray) and isinstance(b, np.ndarray) and a.ndim == b.ndim == 1)
    if len(a) != len(b):
        raise ValueError(f"shapes {a.shape} and {b.shape} are not aligned")
    result = a.dtype.type(0) * b.dtype.type(0)
    for x, y in zip(a, b, strict=False):
        result += x * y
    return result


@overload("numpy.count_nonzero")
def count_nonzero(array: Any) -> int:
    count = int64(0)
    for item in elements(array):
        count += item != 0
    return count


@overload("numpy.any")
@overload_method("any")
def is_any_true(array: Any) -> bool:
    return count_nonzero(array) > 0


@overload("numpy.all")
@overload_method("all")
def are_all_true(array: Any) -> Any:
    return count_nonzero(array) == array.size


def extreme(array: Any, is_greatest: bool) -> tuple[int, Any]:
    """The position and the value of the first NaN, or else of the first extreme element."""
    items = elements(array)
    if len(items) == 0:
        raise ValueError("an empty array has no least or greatest element")
    found, best = int64(0), items[0]
    for position, item in enumerate(items):
        if (best == best) & ((item != item) | (item > best if is_greatest else item < best)):
            found, best = position, item
    return found, best


@overload("numpy.min", "numpy.amin")
@overload_method("min")
def least(array: Any) -> Any:
    return extreme(array, False)[1]


@overload("numpy.max", "numpy.amax")
@overload_method("max")
def greatest(array: Any) -> Any:
    return extreme(array, True)[1]


@overload("numpy.argmin")
@overload_method("argmin")
def position_of_least(array: Any) -> int:
    return extreme(array, False)[0]


@overload("numpy.argmax")
@overload_method("argmax")
def position_of_greatest(array: Any) -> int:
    return extreme(array, True)[0]
