"""The functions of `cmath`. Where CPython raises, they give a NaN or an infinity."""

import math
from typing import Any

from .conversions import as_complex, as_floats
from .intrinsics import overload, overload_method, overload_ufunc, require, select
from .maths import complex_functions


def parts(z: complex) -> tuple[float, float]:
    z = as_complex(z)
    return z.real, z.imag


@overload("cmath.sqrt")
def sqrt(z: complex, /) -> complex:
    return complex(*complex_functions.complex_sqrt(*parts(z)))


@overload("cmath.exp")
def exp(z: complex, /) -> complex:
    return complex(*complex_functions.complex_exp(*parts(z)))


@overload("cmath.sin")
def sin(z: complex, /) -> complex:
    return complex(*complex_functions.complex_sin(*parts(z)))


@overload("cmath.cos")
def cos(z: complex, /) -> complex:
    return complex(*complex_functions.complex_cos(*parts(z)))


@overload("cmath.tan")
def tan(z: complex, /) -> complex:
    return complex(*complex_functions.complex_tan(*parts(z)))


@overload("cmath.sinh")
def sinh(z: complex, /) -> complex:
    return complex(*complex_functions.complex_sinh(*parts(z)))


@overload("cmath.cosh")
def cosh(z: complex, /) -> complex:
    return complex(*complex_functions.complex_cosh(*parts(z)))


@overload("cmath.tanh")
def tanh(z: complex, /) -> complex:
    return complex(*complex_functions.complex_tanh(*parts(z)))


@overload("cmath.asin")
def asin(z: complex, /) -> complex:
    return complex(*complex_functions.complex_asin(*parts(z)))


@overload("cmath.acos")
def acos(z: complex, /) -> complex:
    return complex(*complex_functions.complex_acos(*parts(z)))


@overload("cmath.atan")
def atan(z: complex, /) -> complex:
    return complex(*complex_functions.complex_atan(*parts(z)))


@overload("cmath.asinh")
def asinh(z: complex, /) -> complex:
    return complex(*complex_functions.complex_asinh(*parts(z)))


@overload("cmath.acosh")
def acosh(z: complex, /) -> complex:
    return complex(*complex_functions.complex_acosh(*parts(z)))


@overload("cmath.atanh")
def atanh(z: complex, /) -> complex:
    return complex(*complex_functions.complex_atanh(*parts(z)))


@overload("cmath.log")
def log(z: complex, base: complex | None = None, /) -> complex:
    natural = complex(*complex_functions.complex_log(*parts(z)))
    return natural if base is None else natural / log(base)


def divided(z: complex, divisor: float) -> complex:
    """Each part alone, so that an infinite one does not spoil the other."""
    return complex(z.real / divisor, z.imag / divisor)


@overload("cmath.log10")
def log10(z: complex, /) -> complex:
    return divided(log(z), 2.302585092994046)


@overload("cmath.phase")
def phase(z: complex, /) -> float:
    real, imag = parts(z)
    return math.atan2(imag, real)


@overload("cmath.polar")
def polar(z: complex, /) -> tuple[float, float]:
    return math.hypot(*parts(z)), phase(z)


@overload("cmath.rect")
def rect(r: float, phi: float, /) -> complex:
    r, phi = as_floats(r, phi)
    # A length of zero or infinity survives an angle that means nothing.
    if not math.isfinite(phi) and (r == 0 or math.isinf(r)):
        return complex(abs(r), select(r == 0, abs(r), phi - phi))
    return complex(r * math.cos(phi), select(phi == 0, phi * math.copysign(type(r)(1), r), r * math.sin(phi)))


@overload("cmath.isnan")
@overload_ufunc("numpy.isnan")
def isnan(z: complex, /) -> bool:
    real, imag = parts(z)
    return math.isnan(real) | math.isnan(imag)


@overload("cmath.isinf")
@overload_ufunc("numpy.isinf")
def isinf(z: complex, /) -> bool:
    real, imag = parts(z)
    return math.isinf(real) | math.isinf(imag)


@overload("cmath.isfinite")
@overload_ufunc("numpy.isfinite")
def isfinite(z: complex, /) -> bool:
    real, imag = parts(z)
    return math.isfinite(real) & math.isfinite(imag)


@overload_ufunc("numpy.conjugate", "numpy.conj")
@overload_method("conjugate")
def conjugate(z: Any, /) -> Any:
    require(isinstance(z, (int, float, complex)))
    return complex(z.real, -z.imag) if isinstance(z, complex) else z
