"""Sine, cosine and tangent: the nearest zero or pole is taken away, then one polynomial or ratio serves."""

import math

from ..intrinsics import (
    fabs,
    float32,
    fma,
    from_bits,
    int32,
    int64,
    is_float32,
    like,
    rare,
    rint,
    select,
    to_bits,
)
from .constants import (
    INVERSE_PI,
    INVERSE_PI_DIGIT_BITS,
    INVERSE_PI_DIGITS,
    INVERSE_PI_WORDS,
    PI,
    PI_FIRST,
    PI_LOW,
    PI_SECOND,
    PI_THIRD,
    SIN,
    TAN_DENOMINATOR,
    TAN_NUMERATOR,
)
from .extended import divide, exact_product, exact_sum, multiply, ordered_sum
from .formats import (
    ROUNDER,
    Pair,
    at_least,
    at_most,
    exponent_bias,
    exponent_field,
    fraction_bits,
    long_polynomial,
    pick,
    polynomial,
    power_of_two,
    times_sign,
)

# Below this, three words of pi are enough, and the rounded quotient is close enough to the true one.
REDUCTION_LIMIT = (32768.0, 1e12)
# The closest that a float64 comes to a multiple of pi / 2 is about 2^-61, which this many digits resolve.
DIGITS_READ = 5


def sin(x: float) -> float:
    r, _, shifted = _reduce(x, 1.0, 0.0)
    return _signed_sine(r, shifted)


def cos(x: float) -> float:
    r, _, shifted = _reduce(x, 1.0, -0.5)
    return _signed_sine(r, shifted)


def tan(x: float) -> float:
    r, r_low, shifted = _reduce(fabs(x), 0.5, 0.0)
    square = r * r
    below = polynomial(square, TAN_DENOMINATOR)
    # The factor of the low word is the denominator times the slope of tan, roughly.
    tail = fma(r * square, polynomial(square, TAN_NUMERATOR), r_low * fma(square, 0.7, 1.0))
    above = fma(r, below, tail)
    above_low = fma(r, below, -above) + tail
    odd = (to_bits(shifted) & 1) != 0
    high, low = divide(
        (select(odd, -below, above), select(odd, 0.0, above_low)),
        (select(odd, above, below), select(odd, above_low, 0.0)),
    )
    return times_sign(high + low, x)


def _signed_sine(r: float, shifted: float) -> float:
    """sin(r) for r within a quarter turn, negated if the integer in `shifted` is odd."""
    square = r * r
    # Adding zero makes the cube of -0 positive, so that the result is -0.
    value = fma(fma(r, square, 0.0), long_polynomial(square, SIN), r)
    # Rounding can pass 1, which would break a later acos or sqrt.
    value = at_least(at_most(value, 1.0), -1.0)
    return from_bits(to_bits(value) ^ (to_bits(shifted) << (31 if is_float32(r) else 63)))


def _reduce(x: float, period: float, offset: float) -> tuple[float, float, float]:
    """`x - (n + offset) * period * pi` in two words, and a float whose last bit is that of n."""
    high, low, shifted = _reduce_moderate(x, period, offset)
    if fabs(x) > pick(x, REDUCTION_LIMIT):
        if is_float32(x):
            high, low, shifted = _reduce_large_float32(x, period, offset)
        else:
            high, low, shifted = _reduce_huge(x, period, offset)
    return high, low, shifted


def _reduce_moderate(x: float, period: float, offset: float) -> tuple[float, float, float]:
    step, start, rounder = like(x, period), like(x, offset), pick(x, ROUNDER)
    inverse = pick(x, INVERSE_PI) / step
    if offset == 0.0:
        shifted = fma(x, inverse, rounder)
        n = shifted - rounder
    else:
        shifted = fma(x, inverse, -start) + rounder
        n = (shifted - rounder) + start
    second, third = -step * pick(x, PI_SECOND), -step * pick(x, PI_THIRD)
    head = fma(n, -step * pick(x, PI_FIRST), x)
    high = fma(n, third, fma(n, second, head))
    product, product_low = exact_product(n, second)
    middle, middle_low = ordered_sum(head, product)
    return high, fma(n, third, ((middle - high) + middle_low) + product_low), shifted


def _reduce_large_float32(x: float, period: float, offset: float) -> tuple[float, float, float]:
    """Payne and Hanek's reduction in integers, which a device that has no float64 can do too."""
    bits = int64(to_bits(x))
    # 96 bits of 1 / pi, ending at this one, times the significand give the quotient modulo 2, in 2^-95ths.
    last_bit = max((bits >> 23) & 0xFF, 128) - 55 + int64(period == 0.5)
    significand, quotient = (bits & 0x7FFFFF) | 0x800000, int64(0)
    for place in range(3):
        index = last_bit // 32 - place
        word = (
            (INVERSE_PI_WORDS[index] << 32 | INVERSE_PI_WORDS[index + 1]) >> (32 - last_bit % 32)
        ) & 0xFFFFFFFF
        quotient += (significand * word) >> 32 if place == 0 else (significand * word) << (32 * place - 32)
    quotient = select(bits < 0, -quotient, quotient) + (int64(offset != 0.0) << 62)
    fraction = (quotient << 1) >> 1
    high, unit = float32(fraction), float32(period * 2.0**-63)
    high, low = multiply(
        (high, float32(fraction - int64(high))), (float32(PI[0]) * unit, float32(PI_LOW[0]) * unit)
    )
    high, low = ordered_sum(high, low)
    return high + (x - x), low, from_bits(int32((quotient ^ fraction) < 0))


@rare
def _reduce_huge(x: float, period: float, offset: float) -> tuple[float, float, float]:
    """Payne and Hanek's reduction of a float64: only the digits of 1 / pi that matter are multiplied."""
    if fabs(x) == math.inf:
        return x - x, x - x, x - x
    # Earlier digits times x are even integers.
    last_bit = exponent_field(fabs(x)) - exponent_bias(x) - fraction_bits(x)
    first = max(last_bit - 1, 0) // INVERSE_PI_DIGIT_BITS
    scaled = x * power_of_two(like(x, -first * INVERSE_PI_DIGIT_BITS)) / period
    fraction, count = (like(x, -offset), like(x, 0.0)), like(x, 0.0)
    for index in range(first, first + DIGITS_READ):
        scaled = scaled * power_of_two(like(x, -INVERSE_PI_DIGIT_BITS))
        high, low = exact_product(scaled, INVERSE_PI_DIGITS[index])
        fraction, count = _accumulate(fraction, count, high)
        fraction, count = _accumulate(fraction, count, low)
    high, low = multiply(fraction, (PI[1] * period, PI_LOW[1] * period))
    high, low = ordered_sum(high, low)
    return high, low, count + ROUNDER[1]


def _accumulate(fraction: Pair, count: float, term: float) -> tuple[Pair, float]:
    """Adds `term` modulo 2, and moves the whole part to `count` before it can crowd out low bits."""
    high, low = exact_sum(fraction[0], fma(rint(0.5 * term), -2.0, term))
    whole = rint(high)
    return exact_sum(high - whole, low + fraction[1]), count + whole
