"""Exact operations on floats: remainders, exponents and neighbours."""

import math

from ..intrinsics import copysign, fabs, fma, from_bits, int32, like, rare, select, to_bits, trunc
from .formats import (
    EPSILON,
    SMALLEST_NORMAL,
    at_least,
    exponent_bias,
    exponent_field,
    fraction_bits,
    pick,
    times_sign,
)


def fmod(x: float, y: float) -> float:
    size, modulus = fabs(x), fabs(y)
    quotient = size / modulus
    result = _take_multiple(size, modulus, quotient)
    if not ((quotient < 2.0 / pick(x, EPSILON)) & (modulus < math.inf)):
        result = _long_division(size, modulus)
    return copysign(result, x)


def remainder(x: float, y: float) -> float:
    # What is left of twice the modulus tells an odd quotient from an even one, which settles ties.
    modulus = fabs(y)
    left = fmod(fabs(x), modulus + modulus)
    if left + left > modulus:
        left = left - modulus
        if left + left >= modulus:
            left = left - modulus
    return times_sign(left, x)


def frexp(x: float) -> tuple[float, int]:
    size = fabs(x)
    subnormal = size < pick(x, SMALLEST_NORMAL)
    normal = select(subnormal, size * (1.0 / pick(x, EPSILON)), size)
    excess = exponent_field(normal) - (exponent_bias(x) - 1)
    fraction = copysign(from_bits(to_bits(normal) - (excess << fraction_bits(x))), x)
    exponent = excess - select(subnormal, fraction_bits(x), 0)
    ordinary = (size > 0.0) & (size < math.inf)
    return select(ordinary, fraction, x), int32(select(ordinary, exponent, 0))


def ldexp(x: float, n: int) -> float:
    # Scaling the fraction in two equal steps leaves the only rounding to the second.
    fraction, exponent = frexp(x)
    bias = int32(exponent_bias(x))
    total = _clamp(int32(_clamp(n, like(n, 4 * bias))) + exponent, bias + (bias >> 1))
    return fraction * _two_to_the(x, total >> 1) * _two_to_the(x, total - (total >> 1))


def nextafter(x: float, y: float) -> float:
    bits = to_bits(x)
    neighbour = from_bits(select((x < y) == (x > 0.0), bits + 1, bits - 1))
    neighbour = select(x == 0.0, copysign(_smallest(x), y), neighbour)
    return select((x < y) | (x > y), neighbour, select(x == y, y, x + y))


def ulp(x: float) -> float:
    binade = from_bits(to_bits(x) & to_bits(like(x, math.inf)))
    return select(x == x, at_least(binade * pick(x, EPSILON), _smallest(x)), x)


def _take_multiple(size: float, modulus: float, quotient: float) -> float:
    """`size` modulo `modulus`, exactly, if every integer up to their rounded `quotient` is a float."""
    left = fma(-trunc(quotient), modulus, size)
    return left + select(left < 0.0, modulus, 0.0)


@rare
def _long_division(size: float, modulus: float) -> float:
    if not ((size < math.inf) & (modulus > 0.0)):
        return like(size, math.nan)
    while size >= modulus:
        gap = frexp(size)[1] - frexp(modulus)[1] - fraction_bits(size)
        multiple = ldexp(modulus, max(gap, 0))
        size = _take_multiple(size, multiple, size / multiple)
    return size


def _clamp(n: int, limit: int) -> int:
    return min(max(n, -limit), limit)


def _two_to_the(model: float, n: int) -> float:
    return from_bits((like(to_bits(model), n) + exponent_bias(model)) << fraction_bits(model))


def _smallest(model: float) -> float:
    return pick(model, SMALLEST_NORMAL) * pick(model, EPSILON)
