"""Searches of sorted vectors, and interpolation in them."""

from typing import Any

import numpy as np

from treadle import pndindex

from ..intrinsics import (
    float64,
    int64,
    overload,
    overload_method,
    promote,
    refuse,
    require,
    select,
    unchecked,
)
from .support import double_type, vector


def precedes(x: Any, y: Any) -> Any:
    """Whether a sort puts `x` before `y`."""
    if isinstance(x, int) and isinstance(y, int):
        return x < y
    left, right = promote(x, y)
    if isinstance(left, complex):
        return sort_class(left) < sort_class(right) or (
            sort_class(left) == sort_class(right)
            and (
                precedes(left.real, right.real)
                | (not precedes(right.real, left.real)) & precedes(left.imag, right.imag)
            )
        )
    return (left == left) & (not left >= right)


def sort_class(z: complex) -> int:
    return 2 * int64(z.real != z.real) + int64(z.imag != z.imag)


def is_passed(item: Any, wanted: Any, is_right: bool) -> Any:
    return select(is_right, not precedes(wanted, item), precedes(item, wanted))


@unchecked
def search(table: Any, wanted: Any, is_right: bool, is_alone: bool = False) -> int:
    """How many items come before `wanted`. No branch depends on them, so none is mispredicted."""
    start, count = int64(0), len(table)
    while count > 1:
        half = count >> 1
        passed = is_passed(table[start + half - 1], wanted, is_right)
        # In a search that is alone, and not one of a gang's, LLVM would make a branch of a choice.
        start += half & -int64(passed) if is_alone else select(passed, half, 0)
        count -= half
    return start + is_passed(table[start], wanted, is_right) if count > 0 else start


@unchecked
def search_each(table: Any, wanted: Any, is_right: bool) -> Any:
    if isinstance(wanted, np.generic):
        return search(table, wanted, is_right, True)
    needles = np.asarray(wanted)
    result = np.empty(needles.shape, np.int64)
    for index in pndindex(result.shape):
        result[index] = search(table, needles[index], is_right)
    return result


@overload("numpy.searchsorted")
@overload_method("searchsorted")
def searchsorted(a: Any, v: Any, side: str = "left", sorter: Any = None) -> Any:
    if side not in ("left", "right"):
        refuse(f"`side` must be 'left' or 'right', not '{side}'")
    return search_each(vector(a) if sorter is None else vector(a)[sorter], v, side == "right")


@overload("numpy.digitize")
def digitize(x: Any, bins: Any, right: bool = False) -> Any:
    edges = vector(bins)
    is_falling = len(edges) > 1 and edges[0] > edges[-1]
    rising = edges[:: select(is_falling, -1, 1)]
    if np.any(rising[1:] < rising[:-1]):
        raise ValueError("bins must be monotonically increasing or decreasing")
    found = search_each(rising, x, not right)
    return found * select(is_falling, -1, 1) + select(is_falling, len(edges), 0)


@unchecked
def interpolated(point: Any, xp: Any, fp: Any, left: Any, right: Any, guess: int) -> tuple[Any, int]:
    """The value, and the interval, which is a good guess for the next."""
    x, last = float64(point), len(xp) - 1
    if not float64(xp[0]) <= x < float64(xp[last]):
        beyond = select(x < xp[0], left, select(x > xp[last], right, fp[last]))
        return select((x != x) & (last > 0), x, beyond), guess
    j = guess
    if not (float64(xp[j]) <= x) & (x < float64(xp[j + 1])):
        j = min(max(search(xp, x, True, True) - 1, 0), last - 1)
    low, high = fp[j] * float64(1), fp[j + 1] * float64(1)
    slope = (high - low) / (float64(xp[j + 1]) - float64(xp[j]))
    value = slope * (x - float64(xp[j])) + low
    # An infinite end gives NaN from one side, but perhaps not from the other.
    if value != value:
        value = low if x == xp[j] or low == high else slope * (x - float64(xp[j + 1])) + high
    return value, j


@overload("numpy.interp")
@unchecked
def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    knots, values = vector(xp), vector(fp)
    require(knots.dtype.kind != "c")
    if len(knots) != len(values):
        raise ValueError("fp and xp are not of the same length")
    if len(knots) == 0:
        raise ValueError("array of sample points is empty")
    dtype = double_type(values.dtype)
    before = dtype.type(values[0] if left is None else left)
    after = dtype.type(values[len(values) - 1] if right is None else right)
    if isinstance(x, np.generic):
        return interpolated(x, knots, values, before, after, 0)[0]
    points, guess = np.asarray(x), int64(0)
    result = np.empty(points.shape, dtype)
    for index in np.ndindex(points.shape):
        result[index], guess = interpolated(points[index], knots, values, before, after, guess)
    return result
