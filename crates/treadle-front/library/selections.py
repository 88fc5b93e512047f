"""Elements that are picked by a mask or by arrays of positions.

In `gather` and `scatter`, the `positions` index the first axes of `view`, which were the `axes` of the user's
array. Their common shape goes at `place` among the other axes.
"""

from typing import Any

import numpy as np

from treadle import pndindex

from .arrays import has_axes, joined_shape, with_extents
from .axes import other_axes, permuted, spread
from .intrinsics import (
    Lazy,
    broadcast,
    common_shape,
    has_heap,
    int64,
    is_constant,
    overload,
    overload_method,
    position,
    refuse,
    require,
    unchecked,
)
from .overlaps import is_clobbered, may_overlap
from .shapes import axis_number


@overload("treadle.check_mask")
def check_mask(mask: tuple[int, ...], indexed: tuple[int, ...]) -> None:
    if mask != indexed:
        raise IndexError(f"a boolean index of shape {mask} does not match axes of shape {indexed}")


def with_room_for(count: int, dtype: Any) -> Any:
    """Each element is written after the last that was kept, so that no branch depends on the data."""
    return np.empty(count + 1, dtype)


@overload("treadle.get_masked")
@unchecked
def get_masked(array: Any, mask: Any) -> Any:
    count, found = np.count_nonzero(mask), int64(0)
    result = with_room_for(count, array.dtype)
    array, mask = with_extents((array, mask), joined_shape((array, mask)))
    for index in np.ndindex(array.shape):
        # Another thread may change the mask meanwhile.
        result[min(found, count)] = array[index]
        found += mask[index]
    return result[:count]


@overload("treadle.set_masked")
@unchecked
def set_masked(array: Any, mask: Lazy, values: Any) -> None:
    if has_axes(values) or isinstance(values, (tuple, list)):
        return set_each(array, np.array(mask), np.asarray(values))
    value = values[()] if isinstance(values, np.ndarray) else values
    if is_clobbered(array, mask):
        if not has_heap():
            raise NotImplementedError("this mask overlaps the array in a way that needs a temporary array")
        return set_each(array, np.array(mask), np.full(1, value))
    if has_heap():
        array, mask = with_extents((array, mask), joined_shape((array, mask)))
    for index in pndindex(array.shape):
        if mask[index]:
            array[index] = value


@unchecked
def set_each(array: Any, mask: Any, values: Any) -> None:
    if values.ndim != 1:
        refuse(f"a mask takes a number or a vector of values, not an array of {values.ndim} dimensions")
    count, found = np.count_nonzero(mask), int64(0)
    if len(values) != count and len(values) != 1:
        raise ValueError(f"cannot assign {len(values)} values to the {count} elements that the mask selects")
    values = broadcast(apart_from(array, values), (count,))
    array, mask = with_extents((array, mask), joined_shape((array, mask)))
    for index in np.ndindex(array.shape):
        if mask[index]:
            array[index] = values[found]
            found += 1


def apart_from(target: Any, source: Any) -> Any:
    return source.copy() if may_overlap(target, source) else source


def selected_shape(view: Any, positions: tuple[Any, ...], place: int) -> tuple[int, ...]:
    rest: tuple[int, ...] = view.shape[len(positions) :]
    return (*rest[:place], *positions[0].shape, *rest[place:])


@unchecked
def index_in_view(view: Any, positions: Any, axes: tuple[int, ...], place: int, index: Any) -> Any:
    end = place + positions[0].ndim
    chosen: tuple[int, ...] = ()
    for array, extent, axis in zip(positions, view.shape, axes, strict=False):
        chosen = (*chosen, position(array[index[place:end]], extent, axis))
    return (*chosen, *index[:place], *index[end:])


@overload("treadle.gather")
@unchecked
def gather(view: Any, positions: tuple[Any, ...], axes: tuple[int, ...], place: int) -> Any:
    positions = broadcast(positions, common_shape(positions))
    result = np.empty(selected_shape(view, positions, place), view.dtype)
    for index in pndindex(result.shape):
        result[index] = view[index_in_view(view, positions, axes, place, index)]
    return result if result.ndim > 0 else result[()]


@overload("treadle.scatter")
@unchecked
def scatter(view: Any, positions: tuple[Any, ...], axes: tuple[int, ...], place: int, values: Any) -> None:
    """Nothing is written unless every position is in bounds, and the last write to an element stays."""
    own: tuple[Any, ...] = ()
    for array, extent, axis in zip(positions, view.shape, axes, strict=False):
        if array.size > 0:
            position(array.min(), extent, axis)
            position(array.max(), extent, axis)
        own = (*own, apart_from(view, array))
    own = broadcast(own, common_shape(own))
    shape = selected_shape(view, own, place)
    if not isinstance(values, np.generic):
        values = broadcast(apart_from(view, np.asarray(values)), shape)
    for index in np.ndindex(shape):
        item = values if isinstance(values, np.generic) else values[index]
        view[index_in_view(view, own, axes, place, index)] = item


@overload("numpy.nonzero", "numpy.where")
@overload_method("nonzero")
@unchecked
def nonzero(a: Any) -> tuple[Any, ...]:
    array = np.atleast_1d(a)
    count, found = np.count_nonzero(array), int64(0)
    columns: tuple[Any, ...] = ()
    for _ in array.shape:
        columns = (*columns, with_room_for(count, np.int64))
    for index in np.ndindex(array.shape):
        for column, coordinate in zip(columns, index, strict=False):
            column[min(found, count)] = coordinate
        found += array[index] != 0
    results: tuple[Any, ...] = ()
    for column in columns:
        results = (*results, column[:count])
    return results


@overload("numpy.take")
@overload_method("take")
def take(a: Any, indices: Any, axis: int | None = None) -> Any:
    require(isinstance(a, np.ndarray))
    positions = indices if isinstance(indices, int) else np.asarray(indices)
    require(positions.dtype.kind in "iu")
    if axis is None:
        return a.flat[positions] if isinstance(positions, int) else a.ravel()[positions]
    number = axis_number(axis, a.ndim)
    rows = permuted(a, (number, *other_axes((number,), a.ndim)))
    if isinstance(positions, int):
        return rows[positions].copy() if a.ndim > 1 else rows[positions]
    return (
        gather(rows, (positions,), (number,), number)
        if is_constant(number)
        else take_rows(rows, positions, number)
    )


@unchecked
def take_rows(rows: Any, positions: Any, axis: int) -> Any:
    """`rows[positions]`, with the axes of `positions` moved to an `axis` that is known only at run time."""
    shape = selected_shape(rows, (positions,), 0)
    moved: tuple[int, ...] = ()
    for offset, _ in enumerate(positions.shape):
        moved = (*moved, axis + offset)
    order = moved + other_axes(moved, len(shape))
    result = np.empty(spread(shape, order, len(shape), 0), rows.dtype)
    target = permuted(result, order)
    for index in pndindex(shape):
        target[index] = rows[index_in_view(rows, (positions,), (0,), 0, index)]
    return result


@overload("numpy.put")
@overload_method("put")
def put(a: Any, ind: Any, v: Any) -> None:
    require(isinstance(a, np.ndarray))
    positions, values = np.array(ind).ravel(), np.array(v).ravel()
    for i, place in enumerate(positions[: len(positions) * min(len(values), 1)]):
        a.flat[place] = values[i % len(values)]


@overload("numpy.extract")
def extract(condition: Any, arr: Any) -> Any:
    return np.asarray(arr).ravel()[nonzero(np.asarray(condition).ravel())]


@overload("numpy.compress")
def compress(condition: Any, a: Any, axis: int | None = None) -> Any:
    (positions,) = nonzero(condition)
    return take(a, positions, axis)


@overload("numpy.copyto")
def copyto(dst: Any, src: Lazy) -> None:
    require(isinstance(dst, np.ndarray))
    dst[...] = src
