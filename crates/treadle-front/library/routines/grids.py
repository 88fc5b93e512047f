"""Arrays of coordinates, and conversions between positions."""

import math
from typing import Any

import numpy as np

from treadle import pndindex

from ..axes import checked_shape
from ..intrinsics import broadcast, common_shape, int64, is_constant, overload, refuse, require, unchecked
from ..iterators import unravel
from .support import flat


@overload("numpy.meshgrid")
def meshgrid(*xi: Any, indexing: str = "xy", sparse: bool = False) -> Any:
    if indexing not in ("xy", "ij"):
        refuse(f"`indexing` must be 'xy' or 'ij', not '{indexing}'")
    require(is_constant(sparse))
    lines: tuple[Any, ...] = ()
    for number, x in enumerate(xi):
        axis = 1 - number if indexing == "xy" and len(xi) > 1 and number < 2 else number
        lines = (*lines, flat(x)[(*(None,) * axis, slice(None), *(None,) * (len(xi) - 1 - axis))])
    grids: tuple[Any, ...] = ()
    for line in lines if sparse else broadcast(lines, common_shape(lines)):
        grids = (*grids, line.copy(order="C"))
    return grids


@overload("numpy.indices")
@unchecked
def indices(dimensions: Any, dtype: Any = np.int64) -> Any:
    shape = checked_shape(dimensions)
    result = np.empty((len(shape), *shape), dtype)
    for index in pndindex(shape):
        for axis, coordinate in enumerate(index):
            result[(axis, *index)] = coordinate
    return result


@overload("numpy.argwhere")
def argwhere(a: Any) -> Any:
    require(np.asarray(a).ndim > 0)
    return np.column_stack(np.nonzero(a))


@overload("numpy.flatnonzero")
def flatnonzero(a: Any) -> Any:
    return np.nonzero(flat(a))[0]


def checked_coordinates(place: Any, shape: tuple[int, ...], size: int) -> tuple[int, ...]:
    require(isinstance(place, int))
    if not 0 <= place < size:
        raise ValueError(f"index {place} is out of bounds for array with size {size}")
    return unravel(place, shape)


@overload("numpy.unravel_index")
@unchecked
def unravel_index(indices: Any, shape: Any) -> Any:
    extents = checked_shape(shape)
    size = math.prod(extents)
    if isinstance(indices, np.generic):
        return checked_coordinates(indices, extents, size)
    places = np.asarray(indices)
    results: tuple[Any, ...] = ()
    for _ in extents:
        results = (*results, np.empty(places.shape, np.int64))
    for index in pndindex(places.shape):
        for result, coordinate in zip(
            results, checked_coordinates(places[index], extents, size), strict=False
        ):
            result[index] = coordinate
    return results


@overload("numpy.ravel_multi_index")
def ravel_multi_index(multi_index: tuple[Any, ...], dims: Any) -> Any:
    extents = checked_shape(dims)
    require(isinstance(multi_index, tuple) and len(multi_index) == len(extents) > 0)
    last = multi_index[-1]
    require(last.dtype.kind in "iu")
    if np.any((last < 0) | (last >= extents[-1])):
        raise ValueError("invalid entry in coordinates array")
    before = ravel_multi_index(multi_index[:-1], extents[:-1]) if len(extents) > 1 else int64(0)
    return before * extents[-1] + (int64(last) if isinstance(last, int) else last.astype(np.int64))


@overload("numpy.geomspace")
def geomspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True) -> Any:
    if start == 0 or stop == 0:
        raise ValueError("a geometric sequence cannot include zero")
    first, last = start * np.float64(1), stop * np.float64(1)
    sign = first / abs(first)
    result = sign * np.logspace(np.log10(first / sign), np.log10(last / sign), num, endpoint)
    if endpoint:
        result[-1:] = last
    result[:1] = first
    return result
