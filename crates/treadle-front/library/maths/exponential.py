"""Exponentials: x = n log(2) + r, a polynomial in r, and n added to the exponent."""

import math

from ..intrinsics import copysign, fabs, fma, like, select
from .constants import EXP, EXP2, EXPM1, LN2, LN2_LOW, LOG2_E
from .formats import ROUNDER, Pair, add_exponent, long_polynomial, pick, power_of_two, split_polynomial

# Below this power of two, a value near 1 stays normal.
USUAL_EXPONENT = (120.0, 1000.0)
# Above this one, it is sure to overflow or to vanish.
LAST_EXPONENT = (170.0, 1200.0)
SECOND_STEP = (64.0, 512.0)
# Up to here, 2**n - 1 is exact.
EXPM1_LIMIT = (16.0, 36.0)


def exp(x: float) -> float:
    n, shifted, r = reduce_by_ln2(x)
    return scale(long_polynomial(fma(n, -pick(x, LN2_LOW), r), EXP), shifted)


def exp2(x: float) -> float:
    shifted = x + pick(x, ROUNDER)
    return scale(long_polynomial(x - (shifted - pick(x, ROUNDER)), EXP2), shifted)


def expm1(x: float) -> float:
    n, shifted, head = reduce_by_ln2(x)
    low = n * -pick(x, LN2_LOW)
    r = head + low
    tail = fma(r * r, split_polynomial(r, EXPM1), low)
    power = add_exponent(like(x, 1.0), shifted)
    result = fma(power, tail, fma(power, head, power - 1.0))
    if not fabs(x) < pick(x, EXPM1_LIMIT):
        result = _scale_far(1.0 + (head + tail), shifted) - 1.0
    return copysign(result, x)


def exp_extended(x: Pair) -> float:
    """The exponential of a double word, which is exact if the true result is a float."""
    n, shifted, r = reduce_by_ln2(x[0])
    return scale(long_polynomial(r + fma(n, -pick(r, LN2_LOW), x[1]), EXP), shifted)


def reduce_by_ln2(x: float) -> tuple[float, float, float]:
    """The nearest multiple n, `n + ROUNDER`, and exactly `x - n * LN2`."""
    shifted = fma(x, pick(x, LOG2_E), pick(x, ROUNDER))
    n = shifted - pick(x, ROUNDER)
    return n, shifted, fma(n, -pick(x, LN2), x)


def scale(value: float, shifted: float) -> float:
    """`value * 2**n` for a positive value near 1, where `shifted` is `n + ROUNDER`.

    The value is ignored if n is huge, infinite or NaN.
    """
    result = add_exponent(value, shifted)
    if not fabs(shifted - pick(value, ROUNDER)) < pick(value, USUAL_EXPONENT):
        result = _scale_far(value, shifted)
    return result


def _scale_far(value: float, shifted: float) -> float:
    n = shifted - pick(value, ROUNDER)
    step = copysign(pick(value, SECOND_STEP), n)
    result = add_exponent(value, shifted - step) * power_of_two(step)
    return select(fabs(n) < pick(value, LAST_EXPONENT), result, select(n < 0.0, 0.0, n * math.inf))
