"""Complex functions, on real and imaginary parts, with the branch cuts and special values of C99."""

import math

from ..intrinsics import copysign, fabs, float64, fma, like, rint, select, sqrt
from .constants import LN2, PI
from .exponential import exp
from .extended import add, exact_product
from .formats import EPSILON, Pair, pick, power_of_two, times_sign
from .hyperbolic import asinh, cosh, sinh
from .inverse_trigonometric import atan2
from .logarithm import log, log1p, log_of_sum
from .power import RESCALE_EXPONENT, hypot
from .trigonometric import cos, sin, tan

# Beyond this, exp may overflow although its product with a sine or cosine does not.
EXP_LIMIT = (88.0, 709.0)
# Beyond this, the real part of tanh is 1 or -1.
TANH_LIMIT = 20.0
# Between the inverse of this and itself, a square and its rounding error are normal.
SQUARE_LIMIT = (1e10, 1e100)
# NumPy multiplies out smaller whole powers, which keeps results such as 1j ** 2 exact.
MULTIPLIED_POWERS = 100.0


def complex_sqrt(a: float, b: float) -> Pair:
    exponent = _rescaling(a, b)
    factor = power_of_two(exponent)
    x, y = a * factor, b * factor
    larger = sqrt(0.5 * (fabs(x) + hypot(x, y))) * power_of_two(-0.5 * exponent)
    smaller = select(larger == 0.0, 0.0, fabs(b) / (larger + larger))
    if fabs(b) == math.inf:
        larger, smaller = fabs(b), fabs(b)
    elif fabs(a) == math.inf:
        larger = fabs(a)
    return select(a < 0.0, smaller, larger), copysign(select(a < 0.0, larger, smaller), b)


def complex_exp(a: float, b: float) -> Pair:
    large = a > pick(a, EXP_LIMIT)
    size = exp(select(large, 0.5 * a, a))
    again = select(large, size, 1.0)
    real, imaginary = size * cos(b) * again, size * sin(b) * again
    if (fabs(a) == math.inf) & _is_not_finite(b):
        return size, select(a < 0.0, size, math.nan)
    return real, select(b == 0.0, b, imaginary)


def complex_log(a: float, b: float) -> Pair:
    return _log_modulus(a, b), atan2(b, a)


def complex_power(a: float, b: float, c: float, d: float) -> Pair:
    if (a == 0.0) & (b == 0.0) & ((c != 0.0) | (d != 0.0)):
        at_zero = select(c > 0.0, like(a, 0.0), math.nan)
        return at_zero, at_zero
    # The error of the logarithm is multiplied by the exponent, so float32 needs the wider type.
    if (d == 0.0) & (rint(c) == c) & (fabs(c) < MULTIPLIED_POWERS):
        real, imaginary = _whole_power((float64(a), float64(b)), float64(c))
    else:
        real, imaginary = _times(complex_log(float64(a), float64(b)), (float64(c), float64(d)))
        real, imaginary = complex_exp(real, imaginary)
    return like(a, real), like(a, imaginary)


def complex_sinh(a: float, b: float) -> Pair:
    odd, even, again = _sinh_and_cosh(a)
    real, imaginary = odd * cos(b) * again, even * sin(b) * again
    kept = ((a == 0.0) | (fabs(a) == math.inf)) & _is_not_finite(b)
    return select(kept, a, real), select(b == 0.0, b, imaginary)


def complex_cosh(a: float, b: float) -> Pair:
    odd, even, again = _sinh_and_cosh(a)
    real, imaginary = even * cos(b) * again, odd * sin(b) * again
    real = select((fabs(a) == math.inf) & _is_not_finite(b), math.inf, real)
    imaginary = select((a == 0.0) & _is_not_finite(b), a, imaginary)
    return real, select(b == 0.0, times_sign(b, a), imaginary)


def complex_tanh(a: float, b: float) -> Pair:
    # Kahan's form, which has no cancellation near the poles.
    tangent, odd = tan(b), sinh(a)
    secant_squared = fma(tangent, tangent, 1.0)
    if fabs(a) > TANH_LIMIT:
        real, imaginary = copysign(like(a, 1.0), a), tangent / secant_squared / odd / odd
    else:
        scaled = secant_squared * odd
        below = fma(scaled, odd, 1.0)
        real, imaginary = scaled * sqrt(fma(odd, odd, 1.0)) / below, tangent / below
    if _is_not_finite(b):
        infinite = fabs(a) == math.inf
        return select(infinite, real, select(a == 0.0, a, math.nan)), select(infinite, 0.0, imaginary)
    return real, select(b == 0.0, b, imaginary)


def complex_sin(a: float, b: float) -> Pair:
    imaginary, real = complex_sinh(b, a)
    return real, imaginary


def complex_cos(a: float, b: float) -> Pair:
    return complex_cosh(-b, a)


def complex_tan(a: float, b: float) -> Pair:
    imaginary, real = complex_tanh(b, a)
    return real, imaginary


def complex_asin(a: float, b: float) -> Pair:
    adjacent, height = _arcsine_parts(a, b)
    return atan2(a, adjacent), copysign(height, b)


def complex_acos(a: float, b: float) -> Pair:
    adjacent, height = _arcsine_parts(a, b)
    return atan2(adjacent, a), copysign(height, -b)


def complex_atan(a: float, b: float) -> Pair:
    imaginary, real = complex_atanh(b, a)
    return real, imaginary


def complex_asinh(a: float, b: float) -> Pair:
    imaginary, real = complex_asin(b, a)
    return real, imaginary


def complex_acosh(a: float, b: float) -> Pair:
    angle, height = complex_acos(a, b)
    return fabs(height), copysign(angle, b)


def complex_atanh(a: float, b: float) -> Pair:
    x, y = fabs(a), fabs(b)
    if _is_huge(x, y):
        half_size = hypot(0.5 * x, 0.5 * y)
        real = select(half_size == math.inf, 0.0, 0.25 * x / half_size / half_size)
        imaginary = select(y == y, 0.5 * pick(a, PI), y)
    else:
        gap = 1.0 - x
        real = select(x == 0.0, x, 0.25 * log1p(4.0 * x / fma(gap, gap, y * y)))
        if (x == 1.0) & (y < pick(a, EPSILON)):
            real = 0.5 * (pick(a, LN2) - log(y))
        imaginary = 0.5 * atan2(y + y, fma(gap, 1.0 + x, -y * y))
    return copysign(real, a), copysign(imaginary, b)


def _is_not_finite(x: float) -> bool:
    return not fabs(x) < math.inf


def _is_huge(a: float, b: float) -> bool:
    """Whether 1 is lost beside the number."""
    limit = 1.0 / pick(a, EPSILON)
    return (fabs(a) > limit) | (fabs(b) > limit)


def _rescaling(a: float, b: float) -> float:
    """The exponent of an even power of two that makes the number safe to square."""
    size, limit, exponent = fabs(a) + fabs(b), pick(a, SQUARE_LIMIT), pick(a, RESCALE_EXPONENT)
    return select(size > limit, -exponent, select(size < 1.0 / limit, exponent, 0.0))


def _log_modulus(a: float, b: float) -> float:
    exponent = _rescaling(a, b)
    factor = power_of_two(exponent)
    x, y = a * factor, b * factor
    high, low = add(exact_product(x, x), exact_product(y, y))
    result = fma(exponent, -pick(a, LN2), 0.5 * log_of_sum(high, low))
    return select((fabs(a) == math.inf) | (fabs(b) == math.inf), math.inf, result)


def _sinh_and_cosh(a: float) -> tuple[float, float, float]:
    """sinh and cosh, each still to be multiplied by the third number."""
    large = fabs(a) > pick(a, EXP_LIMIT)
    reduced = select(large, 0.5 * a, a)
    even = cosh(reduced)
    return sinh(reduced), even, select(large, even + even, 1.0)


def _arcsine_parts(a: float, b: float) -> Pair:
    """The real part of sqrt(1 - z^2), and the size of the imaginary part of asin(z), after Kahan."""
    y = fabs(b)
    p, q = complex_sqrt(1.0 - a, y)
    r, s = complex_sqrt(1.0 + a, y)
    adjacent, stretch, offset = fma(p, r, q * s), fma(p, s, q * r), like(a, 0.0)
    if _is_huge(a, b):
        adjacent, stretch, offset = y, hypot(0.5 * a, 0.5 * b), pick(a, LN2)
    return select(a == 0.0, 1.0, adjacent), asinh(stretch) + offset


def _times(z: Pair, w: Pair) -> Pair:
    return fma(z[0], w[0], -z[1] * w[1]), fma(z[0], w[1], z[1] * w[0])


def _whole_power(base: Pair, n: float) -> Pair:
    """By repeated squaring. The first factor is taken as it is, which keeps signed zeros and infinities."""
    result, started = (like(n, 1.0), like(n, 0.0)), False
    left = fabs(n)
    while left > 0.0:
        half = rint(fma(left, 0.5, -0.25))
        if half + half != left:
            result, started = _times(result, base) if started else base, True
        base, left = _times(base, base), half
    if n < 0.0:
        size = hypot(result[0], result[1])
        return result[0] / size / size, -result[1] / size / size
    return result
