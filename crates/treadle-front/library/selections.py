"""Elements that are picked by a mask or by arrays of positions.

In `gather` and `scatter`, the `positions` index the first axes of `view`, which were the `axes` of the user's
array. Their common shape goes at `place` among the other axes.
"""

from collections.abc import Callable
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
    independent,
    int64,
    is_constant,
    overload,
    overload_method,
    position,
    private,
    refuse,
    require,
    uint64,
    unchecked,
)
from .overlaps import apart_from, is_clobbered
from .reductions import as_array, count_nonzero
from .shapes import axis_number

# The elements of a mask that are computed together, and passed over if none is true.
CHUNK = 64


@overload("treadle.check_mask")
def check_mask(mask: tuple[int, ...], indexed: tuple[int, ...]) -> None:
    if mask != indexed:
        raise IndexError(f"a boolean index of shape {mask} does not match axes of shape {indexed}")


@unchecked
def compact(mask: Any, count: int, store: Callable[[Any, int, Any], None], operands: Any) -> int:
    """Leaves the nth true element in slot n, by calls of `store(operands, slot, index)`.

    An element is stored after the last one that was kept, so that no branch depends on it, and there must be
    `count + 1` slots. Gives the number kept, which is less only if another thread changes the mask.
    """
    found, length, truths = int64(0), mask.shape[-1], private(CHUNK, np.uint8)
    for outer in np.ndindex(mask.shape[:-1]):
        for first in range(0, length, CHUNK):
            width, kept = min(CHUNK, length - first), np.uint8(0)
            for j in independent(width):
                truth = np.uint8(bool(mask[(*outer, first + j)]))
                truths[j] = truth
                kept += truth
            if 0 < kept <= count - found:
                for j in range(width):
                    store(operands, found, (*outer, first + j))
                    found += truths[j]
    return found


@unchecked
def store_element(operands: tuple[Any, Any], slot: int, index: tuple[int, ...]) -> None:
    result, array = operands
    result[slot] = array[index]


@overload("treadle.get_masked")
def get_masked(array: Any, mask: Lazy) -> Any:
    count = count_nonzero(mask)
    result = np.empty(count + 1, array.dtype)
    array, mask = with_extents((array, mask), joined_shape((array, mask)))
    return result[: compact(mask, count, store_element, (result, array))]


@overload("treadle.set_masked")
@unchecked
def set_masked(array: Any, mask: Lazy, values: Any) -> None:
    if has_axes(values) or isinstance(values, (tuple, list)):
        return set_each(array, mask.copy(), np.asarray(values))
    value = values[()] if isinstance(values, np.ndarray) else values
    if is_clobbered(array, mask):
        if not has_heap():
            raise NotImplementedError("this mask overlaps the array in a way that needs a temporary array")
        return set_each(array, mask.copy(), np.full(1, value))
    if has_heap():
        array, mask = with_extents((array, mask), joined_shape((array, mask)))
    for index in pndindex(array.shape):
        if mask[index]:
            array[index] = value


@unchecked
def set_each(array: Any, mask: Any, values: Any) -> None:
    if values.ndim != 1:
        refuse(f"a mask takes a number or a vector of values, not an array of {values.ndim} dimensions")
    count, found = count_nonzero(mask), int64(0)
    if len(values) != count and len(values) != 1:
        raise ValueError(f"cannot assign {len(values)} values to the {count} elements that the mask selects")
    values = broadcast(apart_from(array, values), (count,))
    array, mask = with_extents((array, mask), joined_shape((array, mask)))
    for index in np.ndindex(array.shape):
        if mask[index]:
            array[index] = values[found]
            found += 1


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


@unchecked
def farthest(positions: Any, extent: int) -> int:
    """A position that is out of bounds if any of these is."""
    # The sign of an `or` says whether any is too large or negative, and costs less than a maximum does.
    signs, distance = int64(0), uint64(0)
    for index in np.ndindex(positions.shape):
        signs |= int64(positions[index]) | (extent - 1 - int64(positions[index]))
    if signs < 0:
        for index in np.ndindex(positions.shape):
            distance = max(distance, uint64(int64(positions[index]) + extent))
    return int64(distance) - extent


@overload("treadle.scatter")
@unchecked
def scatter(view: Any, positions: tuple[Any, ...], axes: tuple[int, ...], place: int, values: Any) -> None:
    """Nothing is written unless every position is in bounds, and the last write to an element stays."""
    own: tuple[Any, ...] = ()
    for array, extent, axis in zip(positions, view.shape, axes, strict=False):
        if array.size > 0:
            position(farthest(array, extent), extent, axis)
        own = (*own, apart_from(view, array))
    own = broadcast(own, common_shape(own))
    shape = selected_shape(view, own, place)
    if not isinstance(values, np.generic):
        values = broadcast(apart_from(view, np.asarray(values)), shape)
    terms, whole = (view, own, axes, place, values), shape[0] & ~3 if len(shape) == 1 else 0
    if len(shape) == 1:
        # A load may wait for the address of every store before it, so several are read first.
        for i in range(0, whole, 4):
            for target, item in (
                move_at(terms, (i,)),
                move_at(terms, (i + 1,)),
                move_at(terms, (i + 2,)),
                move_at(terms, (i + 3,)),
            ):
                view[target] = item
    for index in np.ndindex((shape[0] - whole,) if len(shape) == 1 else shape):
        target, item = move_at(terms, (whole + index[0],) if len(shape) == 1 else index)
        view[target] = item


@unchecked
def move_at(terms: Any, index: tuple[int, ...]) -> Any:
    """Where a scatter puts one of its values, and that value."""
    view, positions, axes, place, values = terms
    item = values if isinstance(values, np.generic) else values[index]
    return index_in_view(view, positions, axes, place, index), item


@unchecked
def store_index(columns: tuple[Any, ...], slot: int, index: tuple[int, ...]) -> None:
    for column, coordinate in zip(columns, index, strict=False):
        column[slot] = coordinate


@overload("numpy.nonzero", "numpy.where")
@overload_method("nonzero")
def nonzero(a: Lazy) -> tuple[Any, ...]:
    array = as_array(a)
    count = count_nonzero(array)
    columns: tuple[Any, ...] = ()
    for _ in array.shape:
        columns = (*columns, np.empty(count + 1, np.int64))
    count = compact(array, count, store_index, columns)
    results: tuple[Any, ...] = ()
    for column in columns:
        results = (*results, column[:count])
    return results


@overload("numpy.take")
@overload_method("take")
def take(a: Any, indices: Any, axis: int | None = None) -> Any:
    require(isinstance(a, np.ndarray))
    positions: Any = indices if isinstance(indices, int) else np.asarray(indices)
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
