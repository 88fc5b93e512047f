"""Views that move, add, drop or stretch axes. An axis may be known only at run time."""

import math
from typing import Any

import numpy as np

from .intrinsics import (
    broadcast,
    common_shape,
    int64,
    is_c_order,
    is_fortran_order,
    map_leaves,
    overload,
    overload_method,
    read_only,
    refuse,
    require,
    select,
    strided,
    unchecked,
    with_shape,
)
from .shapes import as_shape, axis_number


def axis_numbers(axes: Any, rank: int) -> tuple[int, ...]:
    """One axis or a tuple of different ones, each counted from the start."""
    numbers: tuple[int, ...] = ()
    for axis in axes if isinstance(axes, tuple) else (axes,):
        number = axis_number(axis, rank)
        if number in numbers:
            raise ValueError(f"axis {axis} is repeated")
        numbers = (*numbers, number)
    return numbers


def other_axes(axes: tuple[int, ...], rank: int) -> tuple[int, ...]:
    """Those that are not among `axes`, in order."""
    others: tuple[int, ...] = ()
    axis = int64(-1)
    for _ in (0,) * (rank - len(axes)):
        axis += 1
        for _ in axes:
            axis += axis in axes
        others = (*others, axis)
    return others


@unchecked
def picked(items: tuple[int, ...], axes: tuple[int, ...]) -> tuple[int, ...]:
    chosen: tuple[int, ...] = ()
    for axis in axes:
        chosen = (*chosen, items[axis])
    return chosen


def along_axes(array: Any, axes: tuple[int, ...]) -> Any:
    return strided(array, picked(array.shape, axes), picked(array.strides, axes))


def permuted(operands: Any, axes: tuple[int, ...]) -> Any:
    """An array or an expression with its axes in this order."""
    return map_leaves(along_axes, operands, axes)


def in_same_order(array: Any, shape: tuple[int, ...], strides: tuple[int, ...]) -> Any:
    """A view with more or fewer axes of one element, which stays as contiguous as it was."""
    if is_fortran_order(array):
        return with_shape(array.T, shape[::-1]).T
    return with_shape(array, shape) if is_c_order(array) else strided(array, shape, strides)


def without_axes(array: Any, axes: tuple[int, ...]) -> Any:
    kept = other_axes(axes, array.ndim)
    return in_same_order(array, picked(array.shape, kept), picked(array.strides, kept))


def spread(items: tuple[int, ...], places: tuple[int, ...], rank: int, filler: int) -> tuple[int, ...]:
    """`rank` numbers: each item at its place, and `filler` elsewhere."""
    result: tuple[int, ...] = ()
    for axis, _ in enumerate((0,) * rank):
        chosen = int64(filler)
        for item, place in zip(items, places, strict=False):
            chosen = select(place == axis, item, chosen)
        result = (*result, chosen)
    return result


@overload("numpy.transpose")
@overload_method("transpose")
def transpose(a: Any, *order: Any, axes: Any = None) -> Any:
    require(isinstance(a, np.ndarray))
    given = order if len(order) > 1 else (*order, axes)[0]
    if given is None:
        return a.T
    numbers = axis_numbers(given, a.ndim)
    if len(numbers) != a.ndim:
        refuse(f"cannot transpose a {a.ndim}-dimensional array by {len(numbers)} axes")
    return along_axes(a, numbers)


@overload("numpy.swapaxes")
@overload_method("swapaxes")
def swapaxes(a: Any, axis1: int, axis2: int) -> Any:
    require(isinstance(a, np.ndarray))
    first, second = axis_number(axis1, a.ndim), axis_number(axis2, a.ndim)
    order: tuple[int, ...] = ()
    for axis in other_axes((), a.ndim):
        order = (*order, select(axis == first, second, select(axis == second, first, axis)))
    return along_axes(a, order)


@overload("numpy.moveaxis")
def moveaxis(a: Any, source: Any, destination: Any) -> Any:
    require(isinstance(a, np.ndarray))
    moved, places = axis_numbers(source, a.ndim), axis_numbers(destination, a.ndim)
    if len(moved) != len(places):
        refuse("`source` and `destination` must have as many axes")
    return along_axes(
        a, spread(moved + other_axes(moved, a.ndim), places + other_axes(places, a.ndim), a.ndim, 0)
    )


@overload("numpy.expand_dims")
def expand_dims(a: Any, axis: Any) -> Any:
    array = np.asarray(a)
    rank = array.ndim + (len(axis) if isinstance(axis, tuple) else 1)
    places = other_axes(axis_numbers(axis, rank), rank)
    return in_same_order(array, spread(array.shape, places, rank, 1), spread(array.strides, places, rank, 0))


@overload("numpy.squeeze")
@overload_method("squeeze")
def squeeze(a: Any, axis: Any = None) -> Any:
    require(isinstance(a, np.ndarray))
    if axis is None:
        refuse("`squeeze` needs an `axis`, since an array's type says how many dimensions it has")
    axes = axis_numbers(axis, a.ndim)
    if picked(a.shape, axes) != (1,) * len(axes):
        raise ValueError("cannot squeeze out an axis whose size is not one")
    return without_axes(a, axes)


def at_least(arrays: tuple[Any, ...], rank: int) -> Any:
    results: tuple[Any, ...] = ()
    for item in arrays:
        array = np.asarray(item)
        # The third axis goes last, and the others first.
        for added in (0, 0, 2)[array.ndim : rank]:
            array = expand_dims(array, added)
        results = (*results, array)
    return results[0] if len(results) == 1 else results


@overload("numpy.atleast_1d")
def atleast_1d(*arrays: Any) -> Any:
    return at_least(arrays, 1)


@overload("numpy.atleast_2d")
def atleast_2d(*arrays: Any) -> Any:
    return at_least(arrays, 2)


@overload("numpy.atleast_3d")
def atleast_3d(*arrays: Any) -> Any:
    return at_least(arrays, 3)


def checked_shape(shape: Any) -> tuple[int, ...]:
    extents = as_shape(shape)
    if min((0, 0, *extents)) < 0:
        raise ValueError("negative dimensions are not allowed")
    # A float cannot wrap around.
    if math.prod(extents, start=np.float64(1)) >= 2.0**63:
        raise ValueError("these dimensions are too large for an array")
    return extents


@overload("numpy.broadcast_to")
def broadcast_to(array: Any, shape: Any) -> Any:
    source, extents = np.asarray(array), checked_shape(shape)
    if source.ndim > len(extents):
        raise ValueError(f"could not broadcast input array from shape {source.shape} into shape {extents}")
    return read_only(broadcast(source, extents))


@overload("numpy.broadcast_arrays")
def broadcast_arrays(*args: Any) -> Any:
    arrays: tuple[Any, ...] = ()
    for item in args:
        arrays = (*arrays, np.asarray(item))
    return map_leaves(read_only, broadcast(arrays, common_shape(arrays)))


@overload("numpy.broadcast_shapes")
def broadcast_shapes(*args: Any) -> tuple[int, ...]:
    point = np.empty(())
    arrays: tuple[Any, ...] = ()
    for shape in args:
        arrays = (*arrays, broadcast_to(point, shape))
    return common_shape(arrays)
