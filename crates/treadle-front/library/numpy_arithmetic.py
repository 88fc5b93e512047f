"""NumPy's functions that keep the kind of their arguments, on scalars."""

import math
from typing import Any

import numpy as np

from . import intrinsics
from .arithmetic import power_of_ten, round_integer
from .conversions import as_inexact
from .intrinsics import count_ones, float64, int64, like, overload, overload_ufunc, promote, require, select


def number(x: Any) -> Any:
    require(isinstance(x, (int, float, complex)))
    return x


@overload_ufunc("numpy.add")
def add(x: Any, y: Any, /) -> Any:
    return number(x) + number(y)


@overload_ufunc("numpy.subtract")
def subtract(x: Any, y: Any, /) -> Any:
    return number(x) - number(y)


@overload_ufunc("numpy.multiply")
def multiply(x: Any, y: Any, /) -> Any:
    return number(x) * number(y)


@overload_ufunc("numpy.bitwise_and")
def bitwise_and(x: Any, y: Any, /) -> Any:
    return number(x) & number(y)


@overload_ufunc("numpy.bitwise_or")
def bitwise_or(x: Any, y: Any, /) -> Any:
    return number(x) | number(y)


@overload_ufunc("numpy.bitwise_xor")
def bitwise_xor(x: Any, y: Any, /) -> Any:
    return number(x) ^ number(y)


@overload_ufunc("numpy.left_shift", "numpy.bitwise_left_shift")
def left_shift(x: Any, y: Any, /) -> Any:
    return number(x) << number(y)


@overload_ufunc("numpy.right_shift", "numpy.bitwise_right_shift")
def right_shift(x: Any, y: Any, /) -> Any:
    return number(x) >> number(y)


@overload_ufunc("numpy.equal")
def equal(x: Any, y: Any, /) -> Any:
    return number(x) == number(y)


@overload_ufunc("numpy.not_equal")
def not_equal(x: Any, y: Any, /) -> Any:
    return number(x) != number(y)


@overload_ufunc("numpy.less")
def less(x: Any, y: Any, /) -> Any:
    return number(x) < number(y)


@overload_ufunc("numpy.less_equal")
def less_equal(x: Any, y: Any, /) -> Any:
    return number(x) <= number(y)


@overload_ufunc("numpy.greater")
def greater(x: Any, y: Any, /) -> Any:
    return number(x) > number(y)


@overload_ufunc("numpy.greater_equal")
def greater_equal(x: Any, y: Any, /) -> Any:
    return number(x) >= number(y)


@overload_ufunc("numpy.logical_and")
def logical_and(x: Any, y: Any, /) -> bool:
    return bool(number(x)) & bool(number(y))


@overload_ufunc("numpy.logical_or")
def logical_or(x: Any, y: Any, /) -> bool:
    return bool(number(x)) | bool(number(y))


@overload_ufunc("numpy.logical_xor")
def logical_xor(x: Any, y: Any, /) -> bool:
    return bool(number(x)) ^ bool(number(y))


@overload_ufunc("numpy.logical_not")
def logical_not(x: Any, /) -> Any:
    return not number(x)


@overload_ufunc("numpy.negative")
def negative(x: Any, /) -> Any:
    return -number(x)


@overload_ufunc("numpy.positive")
def positive(x: Any, /) -> Any:
    return +number(x)


@overload_ufunc("numpy.invert", "numpy.bitwise_not", "numpy.bitwise_invert")
def invert(x: Any, /) -> Any:
    return ~number(x)


@overload_ufunc("numpy.absolute", "numpy.abs")
def absolute(x: Any, /) -> Any:
    return abs(number(x))


@overload_ufunc("numpy.square")
def square(x: Any, /) -> Any:
    return number(x) ** 2


@overload("numpy.real")
def real(x: Any, /) -> Any:
    return x.real


@overload("numpy.imag")
def imag(x: Any, /) -> Any:
    return x.imag


@overload_ufunc("numpy.floor")
def floor(x: Any, /) -> Any:
    return x if isinstance(x, int) else intrinsics.floor(x)


@overload_ufunc("numpy.ceil")
def ceil(x: Any, /) -> Any:
    return x if isinstance(x, int) else intrinsics.ceil(x)


@overload_ufunc("numpy.trunc", "numpy.fix")
def trunc(x: Any, /) -> Any:
    return x if isinstance(x, int) else intrinsics.trunc(x)


@overload_ufunc("numpy.rint")
def rint(x: Any, /) -> Any:
    if isinstance(x, complex):
        return complex(intrinsics.rint(x.real), intrinsics.rint(x.imag))
    return intrinsics.rint(as_inexact(x))


@overload_ufunc("numpy.round", "numpy.around")
def around(a: Any, decimals: int = 0) -> Any:
    require(isinstance(decimals, int))
    if isinstance(a, int):
        return like(a, round_integer(int(a), int64(decimals)))
    if isinstance(a, complex):
        return complex(around(a.real, decimals), around(a.imag, decimals))
    scale = like(number(a), power_of_ten(abs(int64(decimals))))
    return rint(a * scale) / scale if decimals >= 0 else rint(a / scale) * scale


@overload_ufunc("numpy.divide", "numpy.true_divide")
def divide(x: Any, y: Any, /) -> Any:
    x, y = promote(x, y)
    return float64(x) / float64(y) if isinstance(x, int) else x / y


@overload_ufunc("numpy.reciprocal")
def reciprocal(x: Any, /) -> Any:
    return select(abs(x) == 1, +x, 0) if isinstance(x, int) else 1 / number(x)


@overload("numpy.divmod")
def divide_with_remainder(x: Any, y: Any, /) -> tuple[Any, Any]:
    """An integer divided by zero gives zeros."""
    if isinstance(x, np.ndarray) or isinstance(y, np.ndarray):
        return np.floor_divide(x, y), np.remainder(x, y)
    x, y = promote(x, y)
    if isinstance(x, int):
        x, y = select(y == 0, (0, 1), (x, y))
    return x // y, x % y


@overload_ufunc("numpy.floor_divide")
def floor_divide(x: Any, y: Any, /) -> Any:
    return divide_with_remainder(number(x), number(y))[0]


@overload_ufunc("numpy.remainder", "numpy.mod")
def remainder(x: Any, y: Any, /) -> Any:
    return divide_with_remainder(number(x), number(y))[1]


@overload_ufunc("numpy.fmod")
def fmod(x: Any, y: Any, /) -> Any:
    x, y = promote(x, y)
    if not isinstance(x, int):
        return math.fmod(x, y)
    rest = remainder(x, y)
    return select((rest != 0) & ((x < 0) != (y < 0)), rest - y, rest)


@overload_ufunc("numpy.power", "numpy.pow")
def power(x: Any, y: Any, /) -> Any:
    x, y = promote(x, y)
    if isinstance(y, int) and y < 0:
        raise ValueError("integers to negative integer powers are not allowed")
    return x**y


@overload_ufunc("numpy.sign")
def sign(x: Any, /) -> Any:
    if isinstance(x, complex):
        size = select(x == 0, 1.0, abs(x))
        return complex(x.real / size, x.imag / size)
    if isinstance(x, float):
        return select(x > 0, like(x, 1), select(x < 0, like(x, -1), x + like(x, 0)))
    require(isinstance(x, int))
    return like(x, int64(x > 0) - (x < 0))


@overload_ufunc("numpy.minimum")
def minimum(x: Any, y: Any, /) -> Any:
    x, y = promote(x, y)
    return min(x, y) if isinstance(x, int) else select((x < y) | (x != x), x, y)


@overload_ufunc("numpy.maximum")
def maximum(x: Any, y: Any, /) -> Any:
    x, y = promote(x, y)
    return max(x, y) if isinstance(x, int) else select((x > y) | (x != x), x, y)


@overload_ufunc("numpy.fmin")
def fmin(x: Any, y: Any, /) -> Any:
    x, y = promote(x, y)
    return select((x <= y) | (y != y), x, y)


@overload_ufunc("numpy.fmax")
def fmax(x: Any, y: Any, /) -> Any:
    x, y = promote(x, y)
    return select((x >= y) | (y != y), x, y)


def as_bound(a: Any, bound: Any) -> Any:
    """A uint64 and a signed integer would meet as floats."""
    is_mixed = isinstance(a, np.uint64) and isinstance(bound, np.signedinteger)
    return like(a, max(bound, 0)) if is_mixed else bound


@overload_ufunc("numpy.clip")
def clip(a: Any, a_min: Any = None, a_max: Any = None) -> Any:
    raised = number(a) if a_min is None else maximum(a, as_bound(a, a_min))
    return raised if a_max is None else minimum(raised, as_bound(raised, a_max))


@overload_ufunc("numpy.where")
def where(condition: Any, x: Any, y: Any, /) -> Any:
    return select(number(condition), *promote(x, y))


@overload_ufunc("numpy.gcd")
def gcd(x: Any, y: Any, /) -> Any:
    x, y = promote(x, y)
    return like(x, math.gcd(x, y))


@overload_ufunc("numpy.lcm")
def lcm(x: Any, y: Any, /) -> Any:
    x, y = promote(x, y)
    return like(x, math.lcm(x, y))


@overload_ufunc("numpy.bitwise_count")
def bitwise_count(x: Any, /) -> Any:
    return np.uint8(count_ones(abs(+x)))


@overload("numpy.isscalar")
def isscalar(element: object) -> bool:
    return isinstance(element, (int, float, complex, str))


@overload("numpy.shape")
def shape(a: Any) -> Any:
    return () if isscalar(a) else a.shape


@overload("numpy.ndim")
def ndim(a: Any) -> Any:
    return a.ndim


@overload("numpy.size")
def size(a: Any, axis: int | None = None) -> Any:
    return math.prod(shape(a)) if axis is None else a.shape[axis]
