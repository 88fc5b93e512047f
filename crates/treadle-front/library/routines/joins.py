"""Joining arrays and splitting them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays import write
from ..intrinsics import int64, overload, refuse, require, result_of, unchecked
from ..shapes import axis_number
from .support import common_type, cut, flat, integers, replaced

Shaping = Callable[[Any, int], Any]


def first_type(arrays: Any) -> Any:
    return np.asarray(arrays[0]).dtype


def joined_type(arrays: Any) -> Any:
    if isinstance(arrays, tuple) and len(arrays) > 1:
        return common_type(first_type(arrays), joined_type(arrays[1:]))
    return first_type(arrays)


def join(arrays: Any, axis: int, shaped: Shaping) -> Any:
    """Concatenates `shaped(array, axis)` for each array in a tuple, a list or an array."""
    require(isinstance(arrays, (tuple, list, np.ndarray)))
    if len(arrays) == 0:
        raise ValueError("need at least one array to concatenate")
    first = shaped(arrays[0], axis)
    if first.ndim == 0:
        refuse("zero-dimensional arrays cannot be concatenated")
    number, length = axis_number(axis, first.ndim), int64(0)
    for array in arrays:
        part = shaped(array, axis)
        if part.ndim != first.ndim:
            refuse(f"cannot join a {first.ndim}-dimensional array and a {part.ndim}-dimensional one")
        if replaced(part.shape, number, 0) != replaced(first.shape, number, 0):
            raise ValueError(
                f"cannot join arrays of shapes {first.shape} and {part.shape} along axis {number}"
            )
        length += part.shape[number]
    result, start = np.empty(replaced(first.shape, number, length), joined_type(arrays)), int64(0)
    for array in arrays:
        part = shaped(array, axis)
        write(cut(result, number, slice(start, start + part.shape[number])), part)
        start += part.shape[number]
    return result


def as_it_is(a: Any, _: int) -> Any:
    return np.asarray(a)


def as_flat(a: Any, _: int) -> Any:
    return flat(a)


def as_vector(a: Any, _: int) -> Any:
    return np.atleast_1d(a)


def as_row(a: Any, _: int) -> Any:
    return np.atleast_2d(a)


def as_column(a: Any, _: int) -> Any:
    array = np.atleast_1d(a)
    return array[:, None] if array.ndim == 1 else array


def as_layer(a: Any, _: int) -> Any:
    return np.atleast_3d(a)


@overload("numpy.concatenate", "numpy.concat")
def concatenate(arrays: Any, /, axis: int | None = 0) -> Any:
    return join(arrays, 0, as_flat) if axis is None else join(arrays, axis, as_it_is)


@overload("numpy.stack")
def stack(arrays: Any, axis: int = 0) -> Any:
    return join(arrays, axis, np.expand_dims)


def first_shape(arrays: Any) -> Any:
    return np.asarray(arrays[0]).shape


@overload("numpy.hstack")
def hstack(tup: Any) -> Any:
    return join(tup, 1 if len(result_of(first_shape, tup)) > 1 else 0, as_vector)


@overload("numpy.vstack", "numpy.row_stack")
def vstack(tup: Any) -> Any:
    return join(tup, 0, as_row)


@overload("numpy.column_stack")
def column_stack(tup: Any) -> Any:
    return join(tup, 1, as_column)


@overload("numpy.dstack")
def dstack(tup: Any) -> Any:
    return join(tup, 2, as_layer)


@overload("numpy.append")
def append(arr: Any, values: Any, axis: int | None = None) -> Any:
    return concatenate((arr, values), axis)


@overload("numpy.array_split")
@unchecked
def array_split(ary: Any, indices_or_sections: Any, axis: int = 0) -> Any:
    """A list of views."""
    require(isinstance(ary, np.ndarray))
    number = axis_number(axis, ary.ndim)
    length = ary.shape[number]
    if isinstance(indices_or_sections, int):
        if indices_or_sections <= 0:
            raise ValueError("the number of sections must be greater than 0")
        size, extra = divmod(length, int64(indices_or_sections))
        counts = np.arange(1, indices_or_sections)
        ends = counts * size + np.minimum(counts, extra)
    else:
        ends = integers(indices_or_sections)
    parts, start = [], int64(0)
    for i in range(len(ends) + 1):
        end = ends[i] if i < len(ends) else length
        parts.append(cut(ary, number, slice(start, end)))
        start = end
    return parts


@overload("numpy.split")
def split(ary: Any, indices_or_sections: Any, axis: int = 0) -> Any:
    parts = array_split(ary, indices_or_sections, axis)
    if isinstance(indices_or_sections, int) and ary.shape[axis] % len(parts) != 0:
        raise ValueError("array split does not result in an equal division")
    return parts


@overload("numpy.vsplit")
def vsplit(ary: Any, indices_or_sections: Any) -> Any:
    require(isinstance(ary, np.ndarray) and ary.ndim >= 2)
    return split(ary, indices_or_sections, 0)


@overload("numpy.hsplit")
def hsplit(ary: Any, indices_or_sections: Any) -> Any:
    require(isinstance(ary, np.ndarray))
    return split(ary, indices_or_sections, 1 if ary.ndim > 1 else 0)


@overload("numpy.dsplit")
def dsplit(ary: Any, indices_or_sections: Any) -> Any:
    require(isinstance(ary, np.ndarray) and ary.ndim >= 3)
    return split(ary, indices_or_sections, 2)
