"""What the routines share: arguments as arrays, and views along an axis of any number."""

from typing import Any

import numpy as np

from ..arrays import evaluate
from ..intrinsics import int64, is_constant, is_expression, promote, require, select


def stored(a: Any) -> Any:
    """An array in memory, from an array, an expression, a number or a sequence."""
    return evaluate(a) if is_expression(a) else np.asarray(a)


def flat(a: Any) -> Any:
    """The elements in C order, as a vector. One that is a vector already is not copied."""
    array = np.asarray(a)
    return array if array.ndim == 1 else np.ravel(stored(array))


def vector(a: Any) -> Any:
    """Declines anything but a vector or a sequence of numbers."""
    array = np.asarray(a)
    require(array.ndim == 1)
    return array


def with_rank(a: Any, rank: int) -> Any:
    """A view with axes of one element in front, if it has too few."""
    return a[(*(None,) * max(rank - a.ndim, 0), ...)]


def integers(a: Any) -> Any:
    """One integer or several, as a new vector of int64."""
    array = flat(a)
    require(array.dtype.kind in "iu" or (isinstance(a, tuple) and len(a) == 0))
    return array.astype(np.int64)


def common_type(first: Any, second: Any) -> Any:
    return first if first == second else promote(first.type(0), second.type(0))[0].dtype


def float_type(dtype: Any) -> Any:
    """The type itself if it is inexact, and otherwise float64."""
    return dtype if dtype.kind in "fc" else np.dtype(np.float64)


def double_type(dtype: Any) -> Any:
    return np.dtype(np.complex128 if dtype.kind == "c" else np.float64)


def replaced(items: tuple[int, ...], axis: int, value: int) -> tuple[int, ...]:
    result: tuple[int, ...] = ()
    for number, item in enumerate(items):
        result = (*result, select(number == axis, int64(value), item))
    return result


def cut(a: Any, axis: int, span: slice) -> Any:
    """The view that slices one axis."""
    if is_constant(axis):
        return a[(*(slice(None),) * axis, span)]
    return np.swapaxes(np.swapaxes(a, 0, axis)[span], 0, axis)


def is_last(a: Any, axis: int) -> bool:
    """Whether the axis is known at compile time to be the last."""
    return is_constant(axis) and axis in (-1, a.ndim - 1)


def to_last(a: Any, axis: int) -> Any:
    return a if is_last(a, axis) else np.moveaxis(stored(a), axis, -1)


def from_last(a: Any, axis: int) -> Any:
    """Undoes `to_last` for a new array, and keeps it in C order."""
    return a if is_last(a, axis) else np.ascontiguousarray(np.moveaxis(a, -1, axis))
