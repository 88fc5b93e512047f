"""Differences, gradients and integrals along an axis."""

from typing import Any

import numpy as np

from ..intrinsics import elementwise, float64, is_constant, overload, require, select, unchecked
from ..shapes import axis_number
from .support import cut, double_type, flat, float_type, replaced, stored, to_last


def neighbours(a: Any, axis: int) -> tuple[Any, Any]:
    """Each element but the last along an axis, and the one after it."""
    return cut(a, axis, slice(None, -1)), cut(a, axis, slice(1, None))


def difference(a: Any, axis: int) -> Any:
    before, after = neighbours(a, axis)
    return elementwise(np.not_equal if a.dtype.kind == "b" else np.subtract, after, before)


def border(value: Any, a: Any, axis: int) -> tuple[Any, ...]:
    if value is None:
        return ()
    return (np.broadcast_to(value, replaced(a.shape, axis, 1)) if isinstance(value, np.generic) else value,)


@overload("numpy.diff")
def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    array = np.asarray(a)
    require(array.ndim > 0 and isinstance(n, int))
    number = axis_number(axis, array.ndim)
    if prepend is not None or append is not None:
        whole = np.concatenate(
            (*border(prepend, array, number), array, *border(append, array, number)), number
        )
        array = np.array(array, whole.dtype, order="C") if n == 0 else whole
    if is_constant(n) and n == 1:
        return difference(array, number)
    if n < 0:
        raise ValueError(f"order must be non-negative but got {n}")
    result = array.copy(order="C")
    for _ in range(min(n, array.shape[number])):
        result = np.array(difference(result, number), order="C")
    return result


def ends(value: Any, dtype: Any) -> tuple[Any, ...]:
    if value is None:
        return ()
    items = flat(value)
    if dtype.kind in "biu" and items.dtype.kind in "fc":
        raise TypeError("the dtype of `to_begin` and `to_end` must be compatible with that of the array")
    return (items.astype(dtype),)


@overload("numpy.ediff1d")
def ediff1d(ary: Any, to_end: Any = None, to_begin: Any = None) -> Any:
    steps = diff(flat(ary))
    if to_begin is None and to_end is None:
        return steps
    return np.concatenate((*ends(to_begin, steps.dtype), steps, *ends(to_end, steps.dtype)))


@overload("numpy.trapezoid", "numpy.trapz")
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Any:
    heights = to_last(np.asarray(y), axis)
    require(heights.ndim > 0)
    one = double_type(heights.dtype).type(1)
    left, right = neighbours(heights, heights.ndim - 1)
    if x is None:
        return np.sum(dx * (left * one + right), -1) / 2
    places = np.asarray(x)
    lines = places if places.ndim == 1 else to_last(places, axis)
    start, end = neighbours(lines, lines.ndim - 1)
    return np.sum((end * float64(1) - start) * (left * one + right), -1) / 2


def slopes(f: Any, spacing: Any, axis: int) -> Any:
    result = np.empty(f.shape, float_type(f.dtype))
    y, out, one = np.moveaxis(f, axis, -1), np.moveaxis(result, axis, -1), result.dtype.type(1)
    if y.shape[-1] < 2:
        raise ValueError("a gradient needs at least 2 elements along the axis")
    if isinstance(spacing, np.generic):
        first = last = spacing
        out[..., 1:-1] = (y[..., 2:] * one - y[..., :-2]) / np.multiply(2, spacing)
    else:
        steps = stored(diff(np.asarray(spacing, np.float64)))
        require(steps.ndim == 1)
        if len(steps) != y.shape[-1] - 1:
            raise ValueError("the coordinates must be as many as the elements along the axis")
        first, last, back, on = steps[0], steps[-1], steps[:-1], steps[1:]
        rise, next_rise = y[..., 1:-1] * one - y[..., :-2], y[..., 2:] * one - y[..., 1:-1]
        out[..., 1:-1] = (rise * (on / back) + next_rise * (back / on)) / (back + on)
    out[..., 0] = (y[..., 1] * one - y[..., 0]) / first
    out[..., -1] = (y[..., -1] * one - y[..., -2]) / last
    return result


@overload("numpy.gradient")
def gradient(f: Any, *varargs: Any, axis: int | None = None) -> Any:
    array = np.asarray(f)
    axes = tuple(range(array.ndim)) if axis is None else (axis,)
    require(array.ndim > 0 and len(varargs) in (0, 1, len(axes)))
    spacings = varargs if len(varargs) == len(axes) else (*varargs, 1.0)[:1] * len(axes)
    results: tuple[Any, ...] = ()
    for number, spacing in zip(axes, spacings, strict=False):
        results = (*results, slopes(array, spacing, number))
    return results if len(results) > 1 else results[0]


@overload("numpy.unwrap")
@unchecked
def unwrap(p: Any, discont: Any = None, axis: int = -1, *, period: Any = 2 * np.pi) -> Any:
    array = np.asarray(p)
    require(array.ndim > 0 and array.dtype.kind != "c")
    result = array.astype(float_type(array.dtype))
    rows, turn = to_last(result, axis), float64(period)
    least_jump = turn / 2 if discont is None else float64(discont)
    for index in np.ndindex(rows.shape[:-1]):
        row, correction = rows[index], float64(0)
        previous = float64(row[0]) if len(row) > 0 else 0.0
        for i in range(1, len(row)):
            jump, previous = float64(row[i]) - previous, float64(row[i])
            if not abs(jump) < least_jump:
                wrapped = (jump + turn / 2) % turn - turn / 2
                correction += select((wrapped == -turn / 2) & (jump > 0), turn / 2, wrapped) - jump
            row[i] = previous + correction
    return result
