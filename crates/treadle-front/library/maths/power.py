"""Powers and roots."""

import math

from ..intrinsics import copysign, fabs, fma, is_float32, like, rint, select, sqrt
from .constants import CBRT_2, CBRT_HALF, INVERSE_CBRT
from .exponential import exp_extended
from .extended import exact_product
from .formats import is_positive_normal, pick, polynomial, power_of_two
from .logarithm import decompose, decompose_normal, log_extended

# A smaller sum of squares may have lost bits to underflow.
SMALLEST_SQUARES = (1e-30, 1e-290)
# This power of two brings the squares of the largest and smallest floats into range.
RESCALE_EXPONENT = (90.0, 600.0)
# Up to this, and down to its inverse, the cube of a square root is far from overflow and underflow.
LARGEST_ROOTED = (1e18, 1e180)


def power(x: float, y: float) -> float:
    m, k = decompose_normal(x)
    sign = like(x, 1.0)
    if not (is_positive_normal(x) & (fabs(y) < math.inf)):
        m, k, y, sign = _unusual_power(x, y)
    high, low = log_extended(m, k)
    product, product_low = exact_product(y, high)
    return sign * exp_extended((product, fma(y, low, product_low)))


def half_power(x: float, y: float) -> float:
    """For a constant `y` among -1.5, -0.5, 1.5 and 2.5, as in laws of force. It takes a square root."""
    size = fabs(x)
    if (size > pick(x, LARGEST_ROOTED)) | ((size < 1.0 / pick(x, LARGEST_ROOTED)) & (size > 0.0)):
        return _any_power(x, y)
    root = sqrt(x)
    if y == -0.5:
        return 1.0 / fabs(root)
    # The second term makes up for the rounding of the root.
    cubed = fabs(fma(x, root, 0.5 * root * fma(-root, root, x)))
    return 1.0 / cubed if y == -1.5 else cubed if y == 1.5 else size * cubed


def _any_power(x: float, y: float) -> float:
    return power(x, y)


def cbrt(x: float) -> float:
    m, k = decompose(fabs(x))
    third = rint(k * (1.0 / 3.0))
    left_over = fma(third, -3.0, k)
    reduced = m * power_of_two(left_over)
    factor = select(left_over < 0.0, pick(x, CBRT_2), select(left_over > 0.0, pick(x, CBRT_HALF), 1.0))
    # The inverse root can be refined with no division.
    inverse = polynomial(m, INVERSE_CBRT) * factor
    if not is_float32(x):
        inverse = fma(inverse * (1.0 / 3.0), fma(-reduced * inverse, inverse * inverse, 1.0), inverse)
    slope = inverse * inverse
    root = reduced * slope
    root = fma(fma(-root * root, root, reduced), slope * (1.0 / 3.0), root)
    return select(fabs(k) < math.inf, copysign(root * power_of_two(third), x), x)


def hypot(x: float, y: float) -> float:
    squares = fma(x, x, y * y)
    result = sqrt(squares)
    if not ((squares > pick(x, SMALLEST_SQUARES)) & (squares < math.inf)):
        exponent = copysign(pick(x, RESCALE_EXPONENT), 1.0 - squares)
        factor = power_of_two(exponent)
        u, v = x * factor, y * factor
        result = sqrt(fma(u, u, v * v)) * power_of_two(-exponent)
        result = select((fabs(x) == math.inf) | (fabs(y) == math.inf), math.inf, result)
    return result


def _unusual_power(x: float, y: float) -> tuple[float, float, float, float]:
    """m, k, y and a sign that make `sign * exp(y * log(m * 2**k))` the result that C99 asks for."""
    size = fabs(x)
    m, k = decompose(size)
    whole = rint(y) == y
    odd = whole & (rint(0.5 * y) != 0.5 * y)
    one = (y == 0.0) | (x == 1.0) | ((x == -1.0) & whole)
    if (x < 0.0) & (size < math.inf) & (not whole):
        k = like(x, math.nan)
    return m, select(one, 0.0, k), select(one, 0.0, y), select(odd, copysign(like(x, 1.0), x), 1.0)
