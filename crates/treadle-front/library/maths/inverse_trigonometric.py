"""Inverse sine, cosine and tangent: a multiple of pi / 4, plus an odd polynomial of a small argument."""

import math

from ..intrinsics import copysign, fabs, fma, like, select, sqrt
from .constants import ASIN, ATAN, ATAN_SPLIT, PI, PI_LOW
from .extended import ordered_sum
from .formats import is_positive_normal, pick, split_polynomial, times_sign


def asin(x: float) -> float:
    size = fabs(x)
    near, square, twice_root = _fold(size)
    half_turns = select(near, like(x, 0.0), 0.5)
    return copysign(_offset_arcsine(half_turns, select(near, size, -twice_root), square), x)


def acos(x: float) -> float:
    near, square, twice_root = _fold(fabs(x))
    half_turns = select(near, 0.5, select(x < 0.0, like(x, 1.0), 0.0))
    return _offset_arcsine(half_turns, select(near, -x, copysign(twice_root, x)), square)


def atan(x: float) -> float:
    below_axis, angle = _sector(fabs(x), like(x, 1.0))
    return copysign((0.5 * pick(x, PI) - below_axis) + angle, x)


def atan2(y: float, x: float) -> float:
    height, width = fabs(y), fabs(x)
    total = height + width
    if not is_positive_normal(total):
        # Only the ratio matters: make infinities 1 and the rest 0, or halve a sum that overflows.
        infinite = (height == math.inf) | (width == math.inf)
        factor = select(infinite, 0.0, select(total > 1.0, like(x, 0.5), 1.0))
        height = select(height == math.inf, 1.0, height * factor)
        width = select((width == math.inf) | (total == 0.0), 1.0, width * factor)
    below_axis, angle = _sector(height, width)
    return copysign((0.5 * pick(x, PI) - times_sign(below_axis, x)) + times_sign(angle, x), y)


def _fold(size: float) -> tuple[bool, float, float]:
    """Whether `size` is small enough as it is, the square of the argument to use, and `2 s`.

    Beyond 1/2, acos(size) is 2 asin(s), where s^2 = (1 - size) / 2.
    """
    near = size <= 0.5
    return near, select(near, size * size, fma(size, -0.5, 0.5)), sqrt(fma(size, -2.0, 2.0))


def _offset_arcsine(half_turns: float, linear: float, square: float) -> float:
    """`half_turns * pi + c * asin(s)`, given `c * s` and `s * s`."""
    high, low = ordered_sum(half_turns * pick(linear, PI), linear)
    low = fma(half_turns, pick(linear, PI_LOW), low)
    return high + fma(linear * square, split_polynomial(square, ASIN), low)


def _sector(height: float, width: float) -> tuple[float, float]:
    """How far below the vertical the nearest axis or diagonal is, and the point's angle from that line.

    Turning the point by 45 or 90 degrees before dividing needs only sums.
    """
    off_vertical = width >= ATAN_SPLIT * height
    off_horizontal = height >= ATAN_SPLIT * width
    above = select(off_vertical, height, 0.0) - select(off_horizontal, width, 0.0)
    below = select(off_vertical, width, 0.0) + select(off_horizontal, height, 0.0)
    t = above / below
    square = t * t
    pi = pick(t, PI)
    below_axis = select(off_vertical, select(off_horizontal, 0.25 * pi, 0.5 * pi), 0.0)
    return below_axis, fma(t * square, split_polynomial(square, ATAN), t)
