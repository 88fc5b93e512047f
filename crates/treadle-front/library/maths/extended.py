"""Double-word arithmetic: a number is `(high, low)`, where `low` holds what `high` could not."""

from ..intrinsics import fma, select, sqrt
from .formats import Pair


def exact_sum(x: float, y: float) -> Pair:
    total = x + y
    from_y = total - x
    return total, (x - (total - from_y)) + (y - from_y)


def ordered_sum(larger: float, smaller: float) -> Pair:
    """As `exact_sum`, if the first is zero or has the larger exponent."""
    total = larger + smaller
    return total, (larger - total) + smaller


def exact_product(x: float, y: float) -> Pair:
    product = x * y
    return product, fma(x, y, -product)


def add(x: Pair, y: Pair) -> Pair:
    high, low = exact_sum(x[0], y[0])
    return ordered_sum(high, low + (x[1] + y[1]))


def multiply(x: Pair, y: Pair) -> Pair:
    high, low = exact_product(x[0], y[0])
    return high, fma(x[0], y[1], fma(x[1], y[0], low))


def divide(x: Pair, y: Pair) -> Pair:
    inverse = 1.0 / y[0]
    high = x[0] * inverse
    return high, fma(-high, y[1], fma(-high, y[0], x[0]) + x[1]) * inverse


def square_root(x: Pair) -> Pair:
    high = sqrt(x[0])
    return high, select(high > 0.0, (fma(-high, high, x[0]) + x[1]) / (high + high), high)


def negate(x: Pair) -> Pair:
    return -x[0], -x[1]
