"""Flipping, rolling, repeating, padding, and removing or adding elements."""

from typing import Any

import numpy as np

from ..arrays import write
from ..axes import axis_numbers, checked_shape
from ..intrinsics import int64, overload, overload_method, position, refuse, require, unchecked, with_shape
from ..shapes import axis_number
from .support import cut, flat, integers, replaced, vector, with_rank

BACKWARDS = slice(None, None, -1)


@overload("numpy.flip")
def flip(m: Any, axis: Any = None) -> Any:
    result = np.asarray(m)
    if axis is None:
        return result[(BACKWARDS,) * result.ndim]
    for number in axis_numbers(axis, result.ndim):
        result = cut(result, number, BACKWARDS)
    return result


@overload("numpy.flipud")
def flipud(m: Any) -> Any:
    return flip(m, 0)


@overload("numpy.fliplr")
def fliplr(m: Any) -> Any:
    return flip(m, 1)


@overload("numpy.rot90")
def rot90(m: Any, k: int = 1, axes: tuple[int, int] = (0, 1)) -> Any:
    result = np.asarray(m)
    require(result.ndim >= 2 and isinstance(k, int))
    first, second = axis_numbers(axes, result.ndim)
    for _ in range(k % 4):
        result = np.swapaxes(cut(result, second, BACKWARDS), first, second)
    return result


@overload("numpy.roll")
def roll(a: Any, shift: Any, axis: Any = None) -> Any:
    array = np.asarray(a)
    if axis is None:
        return with_shape(roll(flat(array), shift, 0), array.shape)
    if isinstance(axis, tuple):
        shifts = shift if isinstance(shift, tuple) else (shift,) * len(axis)
        require(len(shifts) == len(axis))
        rolled = roll(array, shifts[0], axis[0])
        return roll(rolled, shifts[1:], axis[1:]) if len(axis) > 1 else rolled
    require(isinstance(shift, int))
    number, result = axis_number(axis, array.ndim), np.empty(array.shape, array.dtype)
    length = array.shape[number]
    turn = int64(shift) % max(length, 1)
    for to, start, count in (turn, int64(0), length - turn), (int64(0), length - turn, turn):
        write(cut(result, number, slice(to, to + count)), cut(array, number, slice(start, start + count)))
    return result


def total_of_counts(counts: Any) -> int:
    if np.any(counts < 0):
        raise ValueError("repeats may not contain negative values")
    if np.sum(counts, dtype=np.float64) >= 2.0**62:
        raise ValueError("array is too big: its size does not fit in an integer")
    return int64(np.sum(counts))


@overload("numpy.repeat")
@overload_method("repeat")
@unchecked
def repeat(a: Any, repeats: Any, axis: int | None = None) -> Any:
    if axis is None:
        return repeat(flat(a), repeats, 0)
    array = np.asarray(a)
    number = axis_number(axis, array.ndim)
    length = array.shape[number]
    if isinstance(repeats, int):
        # The allocation checks the count and the size.
        copies = np.empty((*array.shape, repeats), array.dtype)
        result = with_shape(copies, replaced(array.shape, number, length * int64(repeats)))
    else:
        counts = np.broadcast_to(integers(repeats), length)
        result = np.empty(replaced(array.shape, number, total_of_counts(counts)), array.dtype)
    target, source, end = np.swapaxes(result, 0, number), np.swapaxes(array, 0, number), int64(0)
    for i in range(length):
        count = int64(repeats) if isinstance(repeats, int) else counts[i]
        for j in range(count):
            target[end + j] = source[i]
        end += count
    return result


@overload("numpy.tile")
def tile(A: Any, reps: Any) -> Any:
    array, counts = np.asarray(A), checked_shape(reps)
    array = with_rank(array, len(counts))
    # Each axis of the result is two at first: of the copies, and within one.
    split: tuple[int, ...] = ()
    shape: tuple[int, ...] = ()
    for count, extent in zip((*(int64(1),) * (array.ndim - len(counts)), *counts), array.shape, strict=False):
        split, shape = (*split, count, extent), (*shape, count * extent)
    result = np.empty(split, array.dtype)
    result[...] = array[(None, slice(None)) * array.ndim]
    return with_shape(result, shape)


@overload("numpy.resize")
def resize(a: Any, new_shape: Any) -> Any:
    items = flat(a)
    result = np.zeros(new_shape, items.dtype)
    for start in range(0, result.size if len(items) > 0 else 0, max(len(items), 1)):
        part = np.ravel(result)[start : start + len(items)]
        write(part, items[: len(part)])
    return result


@overload("numpy.delete")
@unchecked
def delete(arr: Any, obj: Any, axis: int | None = None) -> Any:
    if axis is None:
        return delete(flat(arr), obj, 0)
    array = np.asarray(arr)
    number = axis_number(axis, array.ndim)
    if isinstance(obj, int):
        place = position(obj, array.shape[number], number)
        return np.concatenate(
            (cut(array, number, slice(place)), cut(array, number, slice(place + 1, None))), number
        )
    is_kept = np.ones(array.shape[number], np.bool_)
    is_kept[obj if isinstance(obj, (slice, np.ndarray)) else integers(obj)] = False
    return np.compress(is_kept, array, number)


@overload("numpy.insert")
@unchecked
def insert(arr: Any, obj: Any, values: Any, axis: int | None = None) -> Any:
    if axis is None:
        return insert(flat(arr), obj, values, 0)
    array = np.asarray(arr)
    number = axis_number(axis, array.ndim)
    length, new = array.shape[number], np.asarray(values, array.dtype)
    places = integers(np.arange(length)[obj] if isinstance(obj, slice) else obj)
    for i, place in enumerate(places):
        if not -length <= place <= length:
            raise IndexError(f"index {place} is out of bounds for axis {number} with size {length}")
        places[i] = place + length * (place < 0)
    new = with_rank(new, array.ndim)
    # For one place, NumPy takes the values' first axis as the one that is inserted along.
    rows = new if isinstance(obj, int) else np.moveaxis(new, number, 0)
    if len(places) == 1:
        places = np.full(len(rows), places[0])
    places[np.argsort(places)] += np.arange(len(places))
    result = np.empty(replaced(array.shape, number, length + len(places)), array.dtype)
    target, is_old = np.moveaxis(result, number, 0), np.ones(length + len(places), np.bool_)
    is_old[places] = False
    target[places] = rows
    target[is_old] = np.moveaxis(array, number, 0)
    return result


@overload("numpy.trim_zeros")
@unchecked
def trim_zeros(filt: Any, trim: str = "fb") -> Any:
    items = vector(filt)
    if trim not in ("f", "b", "fb", "bf"):
        refuse(f"`trim` must be 'f', 'b' or 'fb', not '{trim}'")
    start, end = int64(0), len(items)
    while trim != "b" and start < end and items[start] == 0:
        start += 1
    while trim != "f" and start < end and items[end - 1] == 0:
        end -= 1
    return items[start:end]


def padded_from(place: int, length: int, mode: str) -> int:
    """Which element of an axis of this length is copied to a place outside it."""
    if mode == "edge":
        return min(max(place, 0), length - 1)
    if mode == "wrap":
        return place % length
    if mode not in ("reflect", "symmetric"):
        refuse(f"`pad` has no mode '{mode}'")
    period = 2 * length if mode == "symmetric" else max(2 * length - 2, 1)
    phase = place % period
    return min(phase, period - phase - (mode == "symmetric"))


@overload("numpy.pad")
@unchecked
def pad(array: Any, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0) -> Any:
    source, given = np.asarray(array), np.asarray(pad_width)
    require(source.ndim > 0 and given.dtype.kind in "iu" and isinstance(constant_values, np.generic))
    widths = np.broadcast_to(given.astype(np.int64), (source.ndim, 2))
    if np.any((widths < 0) | (widths >= 2**61)):
        raise ValueError("the widths of padding must not be negative, or too large for an array")
    shape: tuple[int, ...] = ()
    inside: tuple[slice, ...] = ()
    for axis in tuple(range(source.ndim)):
        end = widths[axis, 0] + source.shape[axis]
        shape, inside = (*shape, end + widths[axis, 1]), (*inside, slice(widths[axis, 0], end))
    result = np.full(shape, constant_values, source.dtype)
    write(result[inside], source)
    for axis in range(source.ndim if mode != "constant" else 0):
        if mode != "constant":
            extend(np.swapaxes(result, 0, axis), widths[axis, 0], source.shape[axis], mode)
    return result


@unchecked
def extend(rows: Any, before: int, length: int, mode: str) -> None:
    if length == 0 and len(rows) > 0:
        raise ValueError("an empty axis can only be padded with a constant")
    for count in range(len(rows) - length):
        i = count if count < before else count + length
        rows[i] = rows[before + padded_from(i - before, length, mode)]
