"""Logarithms: x = m 2^k with m between sqrt(1/2) and sqrt(2), and a polynomial for log(m)."""

import math

from ..intrinsics import copysign, fabs, fma, from_bits, horner, is_float32, like, select, to_bits
from .constants import (
    LN2,
    LN2_LOW,
    LOG,
    LOG2_E,
    LOG2_E_LOW,
    LOG10_2,
    LOG10_2_LOW,
    LOG10_E,
    LOG10_E_LOW,
    LOG_EXTENDED,
    SQRT_HALF,
)
from .exponential import exp_extended
from .extended import exact_product, exact_sum, multiply, ordered_sum
from .formats import (
    EPSILON,
    ROUNDER,
    Pair,
    exponent_bias,
    exponent_field,
    fraction_bits,
    is_positive_normal,
    pick,
    split_polynomial,
)

# Above this, the low word of an argument is lost in the logarithm's own rounding.
NEGLIGIBLE_LOW = 1e30


def log(x: float) -> float:
    m, k = decompose(x)
    f, left, right = _log_terms(m)
    return fma(k, pick(x, LN2), fma(left, right, f))


def log2(x: float) -> float:
    m, k = decompose(x)
    f, left, right = _log_terms(m)
    factor = pick(x, LOG2_E)
    return k + fma(f, factor, fma(left * right, factor, f * pick(x, LOG2_E_LOW)))


def log10(x: float) -> float:
    m, k = decompose(x)
    f, left, right = _log_terms(m)
    factor = pick(x, LOG10_E)
    low = fma(k, pick(x, LOG10_2_LOW), f * pick(x, LOG10_E_LOW))
    return fma(k, pick(x, LOG10_2), fma(f, factor, fma(left * right, factor, low)))


def log1p(x: float) -> float:
    high = 1.0 + x
    return copysign(log_of_sum(high, x - (high - 1.0)), x)


def logaddexp(x: float, y: float) -> float:
    result = _add_to_larger(x, y, _softplus(_gap(x, y)))
    return select(x == y, x + pick(x, LN2), result)


def logaddexp2(x: float, y: float) -> float:
    natural = _softplus(multiply(_gap(x, y), (pick(x, LN2), pick(x, LN2_LOW))))
    result = _add_to_larger(x, y, multiply(natural, (pick(x, LOG2_E), pick(x, LOG2_E_LOW))))
    return select(x == y, x + 1.0, result)


def log_of_sum(high: float, low: float) -> float:
    """`log(high + low)`, where `low` is about an ulp of `high` at most."""
    m, k = decompose(high)
    f, left, right = _log_terms(m)
    # Mirroring the bits about 1 and taking one step of Newton's gives low / high well enough.
    inverse = from_bits(2 * to_bits(like(high, 1.0)) - to_bits(high))
    ratio = select(high < NEGLIGIBLE_LOW, low * inverse * fma(-high, inverse, 2.0), 0.0)
    return fma(k, pick(high, LN2), f + fma(left, right, ratio))


def log_size(x: Pair) -> Pair:
    """`log(abs(x))`, from a double word to a double word."""
    m, k = decompose(fabs(x[0]))
    high, low = log_extended(m, k)
    return ordered_sum(high, low + x[1] / x[0])


def log_extended(m: float, k: float) -> Pair:
    """`log(m * 2**k)` as a double word, with about ten bits more than a float."""
    # log(m) = s + s^3 weight, where s = 2 (m - 1) / (m + 1).
    f = m - 1.0
    half = 0.5 * f
    inverse = 1.0 / (1.0 + half)
    s = f * inverse
    s_low = fma(-s, half, f - s) * inverse
    square, square_low = exact_product(s, s)
    cube, cube_low = exact_product(square, s)
    rest = split_polynomial(square, LOG_EXTENDED[1:])
    weight, weight_low = _product_added(square, rest, pick(m, LOG_EXTENDED[0]))
    head, low = _product_added(cube, weight, s)
    low = fma(fma(square_low, s, cube_low), weight, fma(cube, weight_low, low))
    low = fma(s_low, horner(square, (1.0, 0.25, 0.0625)), low)
    high = fma(k, pick(m, LN2), head)
    return high, (fma(k, pick(m, LN2), -high) + head) + fma(k, pick(m, LN2_LOW), low)


def decompose(x: float) -> Pair:
    """m near 1 and whole k with `x = m * 2**k`. If log(x) is infinite or NaN, then k is that."""
    m, k = decompose_normal(x)
    if not is_positive_normal(x):
        m, k = decompose_normal(x * (1.0 / pick(x, EPSILON)))
        special = select(x == 0.0, -math.inf, select(x < 0.0, math.nan, x))
        k = select((x > 0.0) & (x < 1.0), k - like(x, fraction_bits(x)), special)
    return m, k


def decompose_normal(x: float) -> Pair:
    """As `decompose`, for a positive normal number. m is near 1 whatever x is."""
    start = to_bits(pick(x, SQRT_HALF))
    width = fraction_bits(x)
    offset = to_bits(x) - start
    m = from_bits((offset & ((1 << width) - 1)) + start)
    if is_float32(x):
        return m, like(x, offset >> width)
    biased = exponent_field(from_bits(offset + to_bits(like(x, 1.0))))
    rounder = pick(x, ROUNDER)
    return m, from_bits(biased | to_bits(rounder)) - (rounder + like(x, exponent_bias(x)))


def _log_terms(m: float) -> tuple[float, float, float]:
    """f, left and right with `log(m) = f + left * right`. Only float64 is worth a division."""
    f = m - 1.0
    if is_float32(m):
        return f, f * f, split_polynomial(f, LOG)
    s = f / (m + 1.0)
    square = s * s
    return f, s, fma(square, split_polynomial(square, LOG), -f)


def _product_added(x: float, y: float, larger: float) -> Pair:
    """`x * y + larger` as a double word, where the product is less than half of `larger`."""
    high = fma(x, y, larger)
    return high, fma(x, y, larger - high)


def _gap(x: float, y: float) -> Pair:
    """The smaller minus the larger."""
    return exact_sum(select(x > y, y, x), -select(x > y, x, y))


def _softplus(x: Pair) -> Pair:
    """`log(1 + exp(x))` for negative x."""
    return log_size(ordered_sum(like(x[0], 1.0), exp_extended(x)))


def _add_to_larger(x: float, y: float, term: Pair) -> float:
    high, low = exact_sum(select(x > y, x, y), term[0])
    return select(fabs(high) < math.inf, high + (low + term[1]), high)
