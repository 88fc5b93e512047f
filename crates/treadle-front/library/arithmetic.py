"""The operators that take more than a few instructions, and rounding."""

import math
from typing import Any

import numpy as np

from .conversions import as_float
from .intrinsics import (
    copysign,
    fabs,
    float64,
    floor,
    fma,
    int64,
    is_constant,
    like,
    overload,
    require,
    rint,
    select,
    sqrt,
    uint64,
)
from .maths.complex_functions import complex_power
from .maths.exponential import exp2
from .maths.floating import fmod
from .maths.power import half_power, hypot, power

# Every power of ten that a float64 holds exactly.
POWERS_OF_TEN = (
    *(1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11),
    *(1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22),
)
# A complex number is raised to an integer up to this by multiplying, as in CPython.
LARGEST_MULTIPLIED_POWER = 100


@overload("treadle.float_modulo")
def float_modulo(x: float, y: float) -> float:
    remainder = fmod(x, y)
    wraps = (remainder != 0) & ((remainder < 0) != (y < 0))
    return copysign(select(wraps, remainder + y, remainder), y)


@overload("treadle.float_floor_divide")
def float_floor_divide(x: float, y: float) -> float:
    remainder = fmod(x, y)
    wraps = (remainder != 0) & ((remainder < 0) != (y < 0))
    # Whole but for its rounding, which must not carry it below the whole number.
    quotient = (x - remainder) / y - select(wraps, 1.0, 0.0)
    whole = floor(quotient)
    whole += select(quotient - whole > 0.5, 1.0, 0.0)
    return select(y == 0, x / y, copysign(whole, copysign(like(x, 1), x) * y))


@overload("treadle.mixed_divmod")
def mixed_divmod(x: Any, y: Any) -> tuple[int, int]:
    """Divides a uint64 and a signed integer exactly, and only then wraps to int64. `y` is not zero."""
    if x.dtype == np.uint64:
        size = uint64(abs(int64(y)))
        quotient, remainder = int64(x // size), int64(x % size)
        if y > 0:
            return quotient, remainder
        return -quotient - (remainder != 0), select(remainder != 0, remainder + y, 0)
    folded = uint64(select(x < 0, ~int64(x), x))
    quotient, remainder = folded // y, folded % y
    return int64(select(x < 0, ~quotient, quotient)), int64(select(x < 0, y - 1 - remainder, remainder))


@overload("treadle.complex_multiply")
def complex_multiply(x: complex, y: complex) -> complex:
    return complex(x.real * y.real - x.imag * y.imag, x.real * y.imag + x.imag * y.real)


@overload("treadle.complex_divide")
def complex_divide(x: complex, y: complex) -> complex:
    """Smith's method, which divides through by the larger part of `y` so that nothing overflows."""
    is_flat = fabs(y.real) >= fabs(y.imag)
    large, small = select(is_flat, (y.real, y.imag), (y.imag, y.real))
    ratio = select(large == 0, 0.0, small / large)
    scale = select(large == 0, 0.0, large + small * ratio)
    real = select(is_flat, x.real + x.imag * ratio, x.real * ratio + x.imag)
    imag = select(is_flat, x.imag - x.real * ratio, x.imag * ratio - x.real)
    return complex(real / scale, imag / scale)


@overload("builtins.abs", "operator.abs")
def absolute(x: Any) -> Any:
    require(isinstance(x, (int, float, complex)))
    return hypot(x.real, x.imag) if isinstance(x, complex) else abs(x)


def multiplied_power(base: Any, count: int) -> Any:
    product = like(base, 1)
    while count != 0:
        product = select(count & 1 != 0, product * base, product)
        base *= base
        count >>= 1
    return product


@overload("treadle.power")
def general_power(base: Any, exponent: Any) -> Any:
    """`base` has the result's type, and so has `exponent` unless it is an integer."""
    if isinstance(base, int):
        if exponent < 0:
            raise ValueError("integers to negative integer powers are not allowed")
        return multiplied_power(base, uint64(exponent))
    if isinstance(base, complex):
        real, imag = like(base.real, exponent.real), like(base.real, exponent.imag)
        if (imag == 0) & (real == floor(real)) & (fabs(real) <= LARGEST_MULTIPLIED_POWER):
            product = multiplied_power(base, int64(fabs(real)))
            return 1 / product if real < 0 else product
        return complex(*complex_power(base.real, base.imag, real, imag))
    if isinstance(exponent, int):
        # A float may be too short to tell whether the exponent is odd.
        size = like(base, power(float64(fabs(base)), float64(exponent)))
        return select(exponent & True != 0, copysign(size, base), size)
    if is_constant(exponent) and exponent == 0.5:
        return select(base == -math.inf, math.inf, fabs(sqrt(base)))
    if is_constant(exponent) and exponent in (-1.5, -0.5, 1.5, 2.5):
        return half_power(base, exponent)
    if is_constant(base) and base == 2:
        return exp2(exponent)
    return power(base, exponent)


def power_of_ten(exponent: int) -> float:
    return POWERS_OF_TEN[exponent] if exponent < len(POWERS_OF_TEN) else power(10.0, float64(exponent))


@overload("builtins.round")
def round_number(number: Any, ndigits: Any = None) -> Any:
    require(isinstance(number, (int, float)))
    if ndigits is None:
        return int(rint(number) if isinstance(number, float) else number)
    require(isinstance(ndigits, int))
    if isinstance(number, int):
        return round_integer(int(number), int64(ndigits))
    return like(number, round_float(float64(as_float(number)), int64(ndigits)))


def round_integer(x: int, digits: int) -> int:
    if digits >= 0:
        return x
    if digits < -19:
        return 0
    unit, size = multiplied_power(uint64(10), -digits), uint64(abs(x))
    count, rest = size // unit, size % unit
    count += (rest > unit - rest) | ((rest == unit - rest) & (count & 1 == 1))
    return like(x, select(x < 0, -(count * unit), count * unit))


def round_float(x: float, digits: int) -> float:
    """Rounds the exact value of `x`, as CPython does: what scaling lost decides an apparent tie."""
    scale = power_of_ten(abs(digits))
    scaled = select(digits >= 0, x * scale, x / scale)
    lost = select(digits >= 0, fma(x, scale, -scaled), fma(-scaled, scale, x))
    whole = rint(scaled)
    whole = select((fabs(scaled - whole) == 0.5) & (lost != 0), scaled + copysign(0.5, lost), whole)
    rounded = select(whole == 0, 0.0, select(digits >= 0, whole / scale, whole * scale))
    return select(fabs(scaled) < 2.0**53, copysign(rounded, x), x)


@overload("operator.is_not")
def is_not(x: object, y: object) -> bool:
    return x is not y
