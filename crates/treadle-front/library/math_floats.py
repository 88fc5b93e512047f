"""The functions of `math` on floats. Where CPython raises, they give a NaN or an infinity."""

import math
from typing import Any

from . import intrinsics
from .conversions import as_float, as_floats
from .intrinsics import float64, int64, like, overload, overload_method, require, select
from .maths import (
    error_function,
    exponential,
    floating,
    gamma,
    hyperbolic,
    inverse_trigonometric,
    logarithm,
    power,
    trigonometric,
)


@overload("math.exp")
def exp(x: float, /) -> float:
    return exponential.exp(as_float(x))


@overload("math.exp2")
def exp2(x: float, /) -> float:
    return exponential.exp2(as_float(x))


@overload("math.expm1")
def expm1(x: float, /) -> float:
    return exponential.expm1(as_float(x))


@overload("math.log2")
def log2(x: float, /) -> float:
    return logarithm.log2(as_float(x))


@overload("math.log10")
def log10(x: float, /) -> float:
    return logarithm.log10(as_float(x))


@overload("math.log1p")
def log1p(x: float, /) -> float:
    return logarithm.log1p(as_float(x))


@overload("math.cbrt")
def cbrt(x: float, /) -> float:
    return power.cbrt(as_float(x))


@overload("math.sin")
def sin(x: float, /) -> float:
    return trigonometric.sin(as_float(x))


@overload("math.cos")
def cos(x: float, /) -> float:
    return trigonometric.cos(as_float(x))


@overload("math.tan")
def tan(x: float, /) -> float:
    return trigonometric.tan(as_float(x))


@overload("math.asin")
def asin(x: float, /) -> float:
    return inverse_trigonometric.asin(as_float(x))


@overload("math.acos")
def acos(x: float, /) -> float:
    return inverse_trigonometric.acos(as_float(x))


@overload("math.atan")
def atan(x: float, /) -> float:
    return inverse_trigonometric.atan(as_float(x))


@overload("math.sinh")
def sinh(x: float, /) -> float:
    return hyperbolic.sinh(as_float(x))


@overload("math.cosh")
def cosh(x: float, /) -> float:
    return hyperbolic.cosh(as_float(x))


@overload("math.tanh")
def tanh(x: float, /) -> float:
    return hyperbolic.tanh(as_float(x))


@overload("math.asinh")
def asinh(x: float, /) -> float:
    return hyperbolic.asinh(as_float(x))


@overload("math.acosh")
def acosh(x: float, /) -> float:
    return hyperbolic.acosh(as_float(x))


@overload("math.atanh")
def atanh(x: float, /) -> float:
    return hyperbolic.atanh(as_float(x))


@overload("math.erf")
def erf(x: float, /) -> float:
    return error_function.erf(as_float(x))


@overload("math.erfc")
def erfc(x: float, /) -> float:
    return error_function.erfc(as_float(x))


@overload("math.frexp")
def frexp(x: float, /) -> tuple[float, int]:
    return floating.frexp(as_float(x))


@overload("math.ulp")
def ulp(x: float, /) -> float:
    return floating.ulp(as_float(x))


@overload("math.gamma")
def gamma_function(x: float, /) -> float:
    return gamma.gamma(as_float(x))


@overload("math.lgamma")
def lgamma(x: float, /) -> float:
    return gamma.lgamma(as_float(x))


@overload("math.sqrt")
def sqrt(x: float, /) -> float:
    return intrinsics.sqrt(as_float(x))


@overload("math.fabs")
def fabs(x: float, /) -> float:
    return intrinsics.fabs(as_float(x))


@overload("math.degrees")
def degrees(x: float, /) -> Any:
    return as_float(x) * (180 / math.pi)


@overload("math.radians")
def radians(x: float, /) -> Any:
    return as_float(x) * (math.pi / 180)


@overload("math.isnan")
def isnan(x: float, /) -> bool:
    return not fabs(x) <= math.inf


@overload("math.isinf")
def isinf(x: float, /) -> bool:
    return fabs(x) == math.inf


@overload("math.isfinite")
def isfinite(x: float, /) -> bool:
    return fabs(x) < math.inf


def rounded(x: float) -> float:
    """A number with no fraction as an integer. In numba.cuda a float stays one, and may be a NaN."""
    require(isinstance(x, (int, float)))
    return x if isinstance(x, float) and intrinsics.is_cuda() else int(x)


@overload("math.floor")
def floor(x: float, /) -> float:
    return rounded(intrinsics.floor(x) if isinstance(x, float) else x)


@overload("math.ceil")
def ceil(x: float, /) -> float:
    return rounded(intrinsics.ceil(x) if isinstance(x, float) else x)


@overload("math.trunc")
def trunc(x: float, /) -> float:
    return rounded(intrinsics.trunc(x) if isinstance(x, float) else x)


@overload("math.atan2")
def atan2(y: float, x: float, /) -> float:
    return inverse_trigonometric.atan2(*as_floats(y, x))


@overload("math.fmod")
def fmod(x: float, y: float, /) -> float:
    return floating.fmod(*as_floats(x, y))


@overload("math.remainder")
def remainder(x: float, y: float, /) -> float:
    return floating.remainder(*as_floats(x, y))


@overload("math.copysign")
def copysign(x: float, y: float, /) -> float:
    return intrinsics.copysign(*as_floats(x, y))


@overload("math.pow")
def float_power(x: float, y: float, /) -> Any:
    x, y = as_floats(x, y)
    return x**y


@overload("math.log")
def log(x: float, base: float | None = None, /) -> float:
    if base is None:
        return logarithm.log(as_float(x))
    x, divisor = as_floats(x, base)
    return logarithm.log(x) / logarithm.log(divisor)


@overload("math.fma")
def fma(x: float, y: float, z: float, /) -> float:
    return intrinsics.fma(as_float(x), as_float(y), as_float(z))


@overload("math.modf")
def modf(x: float, /) -> tuple[float, float]:
    x = as_float(x)
    whole = intrinsics.trunc(x)
    return intrinsics.copysign(select(x == whole, 0.0, x - whole), x), whole


@overload("math.ldexp")
def ldexp(x: float, exponent: int, /) -> float:
    require(isinstance(exponent, int))
    return floating.ldexp(as_float(x), min(exponent, int64(2**62)))


@overload("math.nextafter")
def nextafter(x: float, y: float, /, *, steps: int | None = None) -> float:
    x, y = as_floats(x, y)
    if steps is None:
        return floating.nextafter(x, y)
    if steps < 0:
        raise ValueError("steps must be a non-negative integer")
    for _ in range(steps):
        x = floating.nextafter(x, y)
        if x == y or x != x:
            break
    return x


@overload("math.hypot")
def hypot(*coordinates: float) -> Any:
    if len(coordinates) == 2:
        return power.hypot(*as_floats(*coordinates))
    length: Any = 0.0
    for x in coordinates:
        length = power.hypot(float64(length), float64(as_float(x)))
    return like(as_float(intrinsics.unify(*coordinates)[0]), length) if coordinates else length


@overload("math.dist")
def dist(p: Any, q: Any, /) -> float:
    if len(p) != len(q):
        raise ValueError("both points must have the same number of dimensions")
    length = 0.0
    for x, y in zip(p, q, strict=False):
        length = power.hypot(float64(length), float64(as_float(x)) - float64(as_float(y)))
    return length


@overload("math.isclose", "cmath.isclose")
def isclose(a: Any, b: Any, *, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> Any:
    if rel_tol < 0 or abs_tol < 0:
        raise ValueError("tolerances must be non-negative")
    a, b = a * float64(1), b * float64(1)
    difference, size = abs(a - b), max(abs(a), abs(b))
    return (a == b) | ((size < math.inf) & (difference <= max(rel_tol * size, abs_tol)))


def two_sum(x: float, y: float) -> tuple[float, float]:
    """The rounded sum, and what rounding lost."""
    total = x + y
    share = total - x
    return total, (x - (total - share)) + (y - share)


@overload("math.fsum")
def fsum(values: tuple[float, ...], /) -> float:
    """Keeps the exact sum as parts that do not overlap, smallest first, and rounds it once."""
    require(isinstance(values, tuple))
    parts: tuple[float, ...] = ()
    plain = float64(0)
    for value in values:
        carry = float64(as_float(value))
        plain += carry
        grown: tuple[float, ...] = ()
        for part in parts:
            carry, lost = two_sum(carry, part)
            grown = (*grown, lost)
        parts = (*grown, carry)
    total, lost, below = float64(0), float64(0), float64(0)
    for part in reversed(parts):
        below = select((lost != 0) & (below == 0), part, below)
        total, lost = select(lost == 0, two_sum(total, part), (total, lost))
    # What looked like a tie is not one if the parts below lean the same way.
    leans = (below != 0) & ((below < 0) == (lost < 0)) & (total + 2 * lost - total == 2 * lost)
    return select(isfinite(plain), select(leans, total + 2 * lost, total), plain)


@overload("math.sumprod")
def sumprod(p: Any, q: Any, /) -> Any:
    """Floats are summed with twice their precision, as in CPython."""
    if len(p) != len(q):
        raise ValueError("inputs are not the same length")
    total: Any = int64(0)
    lost = 0.0
    for x, y in zip(p, q, strict=False):
        if isinstance(x, int) and isinstance(y, int):
            total += int64(x) * int64(y)
        else:
            x, y = float64(x), float64(y)
            total, dropped = two_sum(float64(total), x * y)
            lost += dropped + intrinsics.fma(x, y, -(x * y))
    return select(isfinite(lost), total + lost, total) if isinstance(total, float) else total


@overload_method("is_integer")
def is_integer(x: float) -> bool:
    return isfinite(x) & (intrinsics.floor(as_float(x)) == x)
