"""What differs between float32 and float64, so that the functions can be written once.

A constant that depends on the precision is a pair, with the float32 one first.
"""

import math

from ..intrinsics import fma, from_bits, horner, is_float32, like, select, to_bits, uint32, uint64

Pair = tuple[float, float]
Table = tuple[tuple[float, ...], ...]

EPSILON = (1.1920928955078125e-07, 2.220446049250313e-16)
SMALLEST_NORMAL = (1.1754943508222875e-38, 2.2250738585072014e-308)
# Adding 1.5 / EPSILON rounds a number to an integer, which is then in the low bits of the sum.
ROUNDER = (12582912.0, 6755399441055744.0)


def pick(model: float, pair: Pair) -> float:
    return like(model, pair[0] if is_float32(model) else pair[1])


def polynomial(x: float, table: Table) -> float:
    """By Horner's rule, which rounds least."""
    return horner(x, table[0] if is_float32(x) else table[1])


def split_polynomial(x: float, table: Table) -> float:
    """In even and odd halves that run side by side, for a polynomial that is a small part of a result."""
    return _halves(x, table[0] if is_float32(x) else table[1])


def long_polynomial(x: float, table: Table) -> float:
    """As accurate as `polynomial`. In float64, all but its three leading terms are split into halves."""
    if is_float32(x):
        return horner(x, table[0])
    first, second, third = table[1][:3]
    return fma(fma(fma(_halves(x, table[1][3:]), x, third), x, second), x, first)


def _halves(x: float, coefficients: tuple[float, ...]) -> float:
    square = x * x
    return fma(horner(square, coefficients[1::2]), x, horner(square, coefficients[::2]))


def fraction_bits(model: float) -> int:
    return like(to_bits(model), 23 if is_float32(model) else 52)


def exponent_bias(model: float) -> int:
    return like(to_bits(model), 127 if is_float32(model) else 1023)


def unsigned(model: float, bits: int) -> int:
    return uint32(bits) if is_float32(model) else uint64(bits)


def exponent_field(x: float) -> int:
    """The biased exponent of a float whose sign bit is clear. AVX2 has no signed 64-bit shift."""
    bits = to_bits(x)
    return like(bits, unsigned(x, bits) >> unsigned(x, fraction_bits(x)))


def is_positive_normal(x: float) -> bool:
    """Whether `SMALLEST_NORMAL <= x < inf`, by one comparison of integers."""
    smallest = to_bits(pick(x, SMALLEST_NORMAL))
    return unsigned(x, to_bits(x) - smallest) < unsigned(x, to_bits(like(x, math.inf)) - smallest)


def add_exponent(x: float, shifted: float) -> float:
    """`x * 2**n`, where `shifted` is `n + ROUNDER`. Unless n is 0, x and the result must be normal."""
    return from_bits(to_bits(x) + (to_bits(shifted) << fraction_bits(x)))


def power_of_two(n: float) -> float:
    """`2**n` for a whole number in the normal range."""
    return add_exponent(like(n, 1.0), n + pick(n, ROUNDER))


def times_sign(x: float, sign: float) -> float:
    """`x`, negated if the sign bit of `sign` is set."""
    return from_bits(to_bits(x) ^ (to_bits(sign) & to_bits(-like(x, 0.0))))


def at_most(x: float, limit: float) -> float:
    """The smaller of the two. A NaN in `x` stays."""
    bound = like(x, limit)
    return select(bound < x, bound, x)


def at_least(x: float, limit: float) -> float:
    """The larger of the two. A NaN in `x` stays."""
    bound = like(x, limit)
    return select(bound > x, bound, x)
