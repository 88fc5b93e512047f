"""The gamma function and its logarithm, both from a float64 double word for log |gamma|."""

import math

from ..intrinsics import copysign, fabs, float64, floor, fma, horner, like, rare, rint, select
from .exponential import exp_extended
from .extended import add, exact_product, multiply, negate, ordered_sum
from .formats import Pair, at_most
from .gamma_constants import (
    INVERSE_GAMMA_HIGH,
    INVERSE_GAMMA_LOW,
    INVERSE_GAMMA_TERMS,
    NEAR_TWO_FIRST,
    NEAR_TWO_REST,
    NEAR_TWO_SECOND,
    STIRLING_OFFSET,
    STIRLING_SERIES,
    STIRLING_START,
    ZERO_RADIUS,
    ZEROS,
)
from .logarithm import log_of_sum, log_size

# Below this, the recurrence would be long. lgamma has no zero there that a float64 comes near.
REFLECTION_START = -20.0
# gamma overflows before this.
GAMMA_OVERFLOW = 200.0
# A smaller lgamma of a negative number has lost too many bits to cancellation.
CANCELLATION = 0.25


def gamma(x: float) -> float:
    wide = at_most(float64(x), GAMMA_OVERFLOW)
    size = exp_extended(_log_gamma(wide))
    whole = floor(wide)
    result = select((wide < 0.0) & (floor(0.5 * whole) != 0.5 * whole), -size, size)
    at_pole = select(wide == 0.0, copysign(math.inf, wide), math.nan)
    return like(x, select((wide <= 0.0) & (wide == whole), at_pole, result))


def lgamma(x: float) -> float:
    wide = float64(x)
    result = _log_gamma(wide)[0]
    if (wide < 0.0) & (fabs(result) < CANCELLATION):
        result = _near_negative_zero(wide)
    # Poles, infinities and overflow all leave a NaN in a double word.
    return like(x, select(result == result, result, fabs(wide) + math.inf))


def _log_gamma(x: float) -> Pair:
    if x < REFLECTION_START:
        return _reflected(x)
    return _log_gamma_direct(x)


def _log_gamma_direct(x: float) -> Pair:
    """`rest + factor * log(argument)`, by the recurrence or by Stirling's series."""
    if x < STIRLING_START:
        argument = _steps_from_two(x)
        factor = select(rint(x) < 2.0, float64(-1.0), 1.0), float64(0.0)
        rest = _log_gamma_near_two(x - rint(x))
        shift = float64(0.0)
    else:
        argument = x, float64(0.0)
        factor = ordered_sum(x, -0.5)
        inverse = 1.0 / x
        high, low = ordered_sum(STIRLING_OFFSET[0], inverse * horner(inverse * inverse, STIRLING_SERIES))
        rest = high, low + STIRLING_OFFSET[1]
        shift = float64(-1.0)
    return add(multiply(add(log_size(argument), (shift, 0.0)), factor), rest)


@rare
def _reflected(x: float) -> Pair:
    # gamma(x) gamma(-x) = -pi / (x sin(pi x)), and gamma(2 + t) gamma(2 - t) = pi t (1 - t^2) / sin(pi t).
    t = x - rint(x)
    sides = add(_log_gamma_near_two(t), _log_gamma_near_two(-t))
    divisor = multiply(exact_product(t, x), add((1.0, 0.0), exact_product(t, -t)))
    return add(sides, negate(add(log_size(divisor), _log_gamma_direct(-x))))


@rare
def _near_negative_zero(x: float) -> float:
    """lgamma from 1 / gamma in double words, or from a Taylor series where even those cancel."""
    for zero, value, slope, slope_low, curvature in ZEROS:
        step = x - zero
        if fabs(step) < ZERO_RADIUS:
            return fma(step, slope, fma(step, fma(step, curvature, slope_low), value))
    t = x - rint(x)
    series = float64(0.0), float64(0.0)
    for index in range(INVERSE_GAMMA_TERMS):
        series = add(multiply(series, (t, 0.0)), (INVERSE_GAMMA_HIGH[index], INVERSE_GAMMA_LOW[index]))
    high, low = multiply(series, _steps_from_two(x))
    high, low = ordered_sum(high, low)
    return -log_of_sum(fabs(high), select(high < 0.0, -low, low))


def _steps_from_two(x: float) -> Pair:
    """The factor between gamma(x) and gamma(2 + t), where t is the distance to the nearest integer."""
    n = rint(x)
    t = x - n
    step, last = select(n < 2.0, n, 2.0), select(n < 2.0, 2.0, n)
    product = float64(1.0), float64(0.0)
    while step < last:
        product = multiply(product, ordered_sum(step, t))
        step = step + 1.0
    return product


def _log_gamma_near_two(t: float) -> Pair:
    high, low = ordered_sum(NEAR_TWO_SECOND[0], t * horner(t, NEAR_TWO_REST))
    linear = add(multiply((high, low + NEAR_TWO_SECOND[1]), (t, 0.0)), NEAR_TWO_FIRST)
    return multiply(linear, (t, 0.0))
