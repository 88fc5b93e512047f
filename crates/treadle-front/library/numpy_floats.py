"""NumPy's functions that give floats, on scalars."""

import cmath
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .conversions import as_inexact, as_inexacts
from .intrinsics import copysign, elementwise, float64, like, overload, overload_ufunc, require, select
from .math_complex import divided
from .maths import logarithm

LOG_2 = 0.6931471805599453


def either(real: Callable[[float], float], complex_: Callable[[complex], complex], x: Any) -> Any:
    return complex_(x) if isinstance(x, complex) else real(as_inexact(x))


@overload_ufunc("numpy.sqrt")
def sqrt(x: Any, /) -> Any:
    return either(math.sqrt, cmath.sqrt, x)


@overload_ufunc("numpy.exp")
def exp(x: Any, /) -> Any:
    return either(math.exp, cmath.exp, x)


@overload_ufunc("numpy.log")
def log(x: Any, /) -> Any:
    return either(math.log, cmath.log, x)


@overload_ufunc("numpy.log10")
def log10(x: Any, /) -> Any:
    return either(math.log10, cmath.log10, x)


@overload_ufunc("numpy.sin")
def sin(x: Any, /) -> Any:
    return either(math.sin, cmath.sin, x)


@overload_ufunc("numpy.cos")
def cos(x: Any, /) -> Any:
    return either(math.cos, cmath.cos, x)


@overload_ufunc("numpy.tan")
def tan(x: Any, /) -> Any:
    return either(math.tan, cmath.tan, x)


@overload_ufunc("numpy.sinh")
def sinh(x: Any, /) -> Any:
    return either(math.sinh, cmath.sinh, x)


@overload_ufunc("numpy.cosh")
def cosh(x: Any, /) -> Any:
    return either(math.cosh, cmath.cosh, x)


@overload_ufunc("numpy.tanh")
def tanh(x: Any, /) -> Any:
    return either(math.tanh, cmath.tanh, x)


@overload_ufunc("numpy.arcsin", "numpy.asin")
def asin(x: Any, /) -> Any:
    return either(math.asin, cmath.asin, x)


@overload_ufunc("numpy.arccos", "numpy.acos")
def acos(x: Any, /) -> Any:
    return either(math.acos, cmath.acos, x)


@overload_ufunc("numpy.arctan", "numpy.atan")
def atan(x: Any, /) -> Any:
    return either(math.atan, cmath.atan, x)


@overload_ufunc("numpy.arcsinh", "numpy.asinh")
def asinh(x: Any, /) -> Any:
    return either(math.asinh, cmath.asinh, x)


@overload_ufunc("numpy.arccosh", "numpy.acosh")
def acosh(x: Any, /) -> Any:
    return either(math.acosh, cmath.acosh, x)


@overload_ufunc("numpy.arctanh", "numpy.atanh")
def atanh(x: Any, /) -> Any:
    return either(math.atanh, cmath.atanh, x)


@overload_ufunc("numpy.exp2")
def exp2(x: Any, /) -> Any:
    return cmath.exp(x * LOG_2) if isinstance(x, complex) else math.exp2(as_inexact(x))


@overload_ufunc("numpy.log2")
def log2(x: Any, /) -> Any:
    return divided(cmath.log(x), LOG_2) if isinstance(x, complex) else math.log2(as_inexact(x))


@overload_ufunc("numpy.expm1")
def expm1(x: Any, /) -> Any:
    if isinstance(x, complex):
        real = math.expm1(x.real) * math.cos(x.imag) - 2 * math.sin(x.imag / 2) ** 2
        return complex(real, math.exp(x.real) * math.sin(x.imag))
    return math.expm1(as_inexact(x))


@overload_ufunc("numpy.log1p")
def log1p(x: Any, /) -> Any:
    return cmath.log(complex(x.real + 1, x.imag)) if isinstance(x, complex) else math.log1p(as_inexact(x))


@overload_ufunc("numpy.cbrt")
def cbrt(x: Any, /) -> Any:
    return math.cbrt(as_inexact(x))


@overload_ufunc("numpy.fabs")
def fabs(x: Any, /) -> Any:
    return math.fabs(as_inexact(x))


@overload_ufunc("numpy.degrees", "numpy.rad2deg")
def degrees(x: Any, /) -> Any:
    return math.degrees(as_inexact(x))


@overload_ufunc("numpy.radians", "numpy.deg2rad")
def radians(x: Any, /) -> Any:
    return math.radians(as_inexact(x))


def one_of_pair(function: Callable[[Any], Any], x: Any, which: int) -> Any:
    return function(x)[which]


def pair_of_arrays(function: Callable[[Any], Any], x: Any) -> tuple[Any, Any]:
    return np.array(elementwise(one_of_pair, function, x, 0)), np.array(
        elementwise(one_of_pair, function, x, 1)
    )


@overload("numpy.modf")
def modf(x: Any, /) -> Any:
    return pair_of_arrays(modf, x) if isinstance(x, np.ndarray) else math.modf(as_inexact(x))


@overload("numpy.frexp")
def frexp(x: Any, /) -> Any:
    return pair_of_arrays(frexp, x) if isinstance(x, np.ndarray) else math.frexp(as_inexact(x))


@overload_ufunc("numpy.arctan2", "numpy.atan2")
def atan2(x: Any, y: Any, /) -> Any:
    return math.atan2(*as_inexacts(x, y))


@overload_ufunc("numpy.hypot")
def hypot(x: Any, y: Any, /) -> Any:
    return math.hypot(*as_inexacts(x, y))


@overload_ufunc("numpy.copysign")
def with_sign(x: Any, y: Any, /) -> Any:
    return math.copysign(*as_inexacts(x, y))


@overload_ufunc("numpy.nextafter")
def nextafter(x: Any, y: Any, /) -> Any:
    return math.nextafter(*as_inexacts(x, y))


def as_reals(x: Any, y: Any) -> tuple[Any, Any]:
    x, y = as_inexacts(x, y)
    require(isinstance(x, float))
    return x, y


@overload_ufunc("numpy.logaddexp")
def logaddexp(x: Any, y: Any, /) -> Any:
    return logarithm.logaddexp(*as_reals(x, y))


@overload_ufunc("numpy.logaddexp2")
def logaddexp2(x: Any, y: Any, /) -> Any:
    return logarithm.logaddexp2(*as_reals(x, y))


@overload_ufunc("numpy.ldexp")
def ldexp(x: Any, exponent: int, /) -> Any:
    return math.ldexp(as_inexact(x), exponent)


@overload_ufunc("numpy.float_power")
def float_power(x: Any, y: Any, /) -> Any:
    return (x * float64(1)) ** (y * float64(1))


@overload_ufunc("numpy.heaviside")
def heaviside(x: Any, at_zero: Any, /) -> Any:
    x, at_zero = as_reals(x, at_zero)
    return select(x < 0, 0.0, select(x > 0, 1.0, select(x == 0, at_zero, x)))


@overload_ufunc("numpy.signbit")
def signbit(x: Any, /) -> bool:
    return copysign(1.0, as_inexact(x)) < 0


@overload_ufunc("numpy.spacing")
def spacing(x: Any, /) -> Any:
    x = as_inexact(x)
    return math.nextafter(x, like(x, select(x < 0, -math.inf, math.inf))) - x


@overload_ufunc("numpy.angle")
def angle(z: Any, deg: bool = False) -> Any:
    return select(deg, math.degrees(cmath.phase(z)), cmath.phase(z))


@overload_ufunc("numpy.sinc")
def sinc(x: Any) -> Any:
    x = x * math.pi
    return select(x == 0, 1.0, sin(x) / x)


@overload_ufunc("numpy.isposinf")
def isposinf(x: Any) -> Any:
    return math.isinf(x) & (x > 0)


@overload_ufunc("numpy.isneginf")
def isneginf(x: Any) -> Any:
    return math.isinf(x) & (x < 0)


@overload_ufunc("numpy.isclose")
def isclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Any:
    a, b = a * 1.0, b * 1.0
    is_near = (abs(a - b) <= atol + rtol * abs(b)) & cmath.isfinite(b)
    return is_near | (a == b) | (equal_nan & (a != a) & (b != b))
