"""Hyperbolic functions and their inverses."""

import math

from ..intrinsics import copysign, fabs, floor, fma, like, select
from .constants import COSH, LN2, LN2_LOW, LOG2_E, SINH, TANH_DENOMINATOR, TANH_NUMERATOR
from .exponential import reduce_by_ln2, scale
from .extended import add, divide, exact_product, ordered_sum, square_root
from .formats import ROUNDER, Pair, add_exponent, at_most, pick, polynomial, power_of_two
from .logarithm import log_of_sum

# tanh rounds to 1 well before this.
TANH_SATURATION = 20.0
# Beyond this n, 4^-n is lost beside 1.
LAST_MIRROR = 40.0
# Beyond this, asinh and acosh are log(2 x). Its square is finite in float32.
ASYMPTOTE = 1e18


def sinh(x: float) -> float:
    return copysign(_exponential_pair(fabs(x), -0.5), x)


def cosh(x: float) -> float:
    return _exponential_pair(fabs(x), 0.5)


def tanh(x: float) -> float:
    # With size = k log(2) + r, exp(2 size) is 4^k (1 + tanh r) / (1 - tanh r). Since tanh r is a ratio,
    # one division serves both it (when k is 0) and 1 - 2 / (exp(2 size) + 1).
    size = at_most(fabs(x), TANH_SATURATION)
    k = floor(size * pick(x, LOG2_E))
    r = fma(k, -pick(x, LN2), size)
    square = r * r
    below = polynomial(square, TANH_DENOMINATOR)
    tail = (r * square) * polynomial(square, TANH_NUMERATOR)
    above = fma(r, below, tail)
    difference = below - above
    total = add_exponent(below + above, fma(k, 2.0, pick(x, ROUNDER))) + difference
    far = k > 0.0
    ratio = select(far, difference * -2.0, tail) / select(far, total, below)
    return copysign(select(far, 1.0, r) + ratio, x)


def asinh(x: float) -> float:
    size = fabs(x)
    root, root_low = square_root(add(exact_product(size, size), (like(x, 1.0), like(x, 0.0))))
    high, low = ordered_sum(size, root - 1.0)
    return copysign(_log1p_or_asymptote((high, low + root_low), size), x)


def acosh(x: float) -> float:
    root, root_low = square_root(add(exact_product(x, x), (like(x, -1.0), like(x, 0.0))))
    high, low = ordered_sum(root, x - 1.0)
    return select(x < 1.0, math.nan, _log1p_or_asymptote((high, low + root_low), x))


def atanh(x: float) -> float:
    size = fabs(x)
    ratio = divide((size + size, like(x, 0.0)), ordered_sum(like(x, 1.0), -size))
    return copysign(select(size == 1.0, math.inf, 0.5 * _log1p_extended(ratio)), x)


def _exponential_pair(size: float, weight: float) -> float:
    """`exp(size) / 2 + weight * exp(-size)`, from the even and odd parts of exp(r)."""
    n, shifted, head = reduce_by_ln2(size)
    low = n * -pick(size, LN2_LOW)
    r = head + low
    square = r * r
    mirror = like(size, weight) * power_of_two(-2.0 * at_most(n, LAST_MIRROR))
    even, odd = 0.5 + mirror, 0.5 - mirror
    odd_tail = fma(r * square, polynomial(square, SINH), low)
    tail = fma(even * square, polynomial(square, COSH), fma(odd, odd_tail, (0.5 - even) + mirror))
    return scale(fma(odd, head, even) + tail, shifted)


def _log1p_or_asymptote(y: Pair, size: float) -> float:
    """`log(1 + y)`, or `log(2 size)` where y may have overflowed."""
    huge = size > ASYMPTOTE
    result = _log1p_extended((select(huge, size, y[0]), select(huge, 0.0, y[1])))
    return result + select(huge, pick(size, LN2), 0.0)


def _log1p_extended(y: Pair) -> float:
    high = 1.0 + y[0]
    return log_of_sum(high, (y[0] - (high - 1.0)) + y[1])
