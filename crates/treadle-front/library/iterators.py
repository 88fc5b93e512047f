"""Iterators over the elements of arrays.

A `for` has a loop for each axis, by `walked_shape` and `walked_item`. Anything else asks by position.
"""

from typing import Any

import numpy as np

from .intrinsics import (
    broadcast,
    int64,
    is_c_order,
    is_fortran_order,
    overload,
    overload_attribute,
    pack,
    require,
    unchecked,
    unpack,
    with_shape,
)


@overload_attribute("flat")
def flat(array: Any) -> Any:
    """The elements in C order, as a vector wherever one can step through them."""
    require(isinstance(array, np.ndarray))
    if array.ndim == 1:
        return array
    return (
        with_shape(array, (array.size,)) if is_c_order(array) or array.ndim == 0 else pack("flatiter", array)
    )


@overload("builtins.len")
def flat_length(elements: Any) -> Any:
    return unpack("flatiter", elements)[0].size


def unravel(position: int, shape: tuple[int, ...]) -> tuple[int, ...]:
    rest = int64(position)
    indices: tuple[int, ...] = ()
    for extent in shape[::-1]:
        rest, indices = rest // extent, (rest % extent, *indices)
    return indices


def flat_place(elements: Any, index: int) -> Any:
    (array,) = unpack("flatiter", elements)
    require(isinstance(index, int))
    if not -array.size <= index < array.size:
        raise IndexError(f"index {index} is out of bounds for size {array.size}")
    return array[(*unravel(index, array.shape), ...)]


@overload("operator.getitem")
def flat_item(elements: Any, index: int) -> Any:
    return flat_place(elements, index)[()]


@overload("operator.setitem")
def set_flat_item(elements: Any, index: int, value: Any) -> None:
    flat_place(elements, index)[()] = value


@overload("treadle.walked_shape")
def flat_shape(elements: Any) -> Any:
    return unpack("flatiter", elements)[0].shape


@overload("treadle.walked_item")
@unchecked
def flat_element(elements: Any, index: tuple[int, ...]) -> Any:
    return unpack("flatiter", elements)[0][index]


@overload("numpy.ndindex")
def ndindex(*shape: Any) -> Any:
    extents = shape[0] if len(shape) == 1 and isinstance(shape[0], tuple) else shape
    count = int64(1)
    for extent in extents:
        require(isinstance(extent, int))
        if extent < 0:
            raise ValueError("negative dimensions are not allowed")
        count *= extent
    return pack("ndindex", extents, count)


@overload("builtins.len")
def ndindex_length(indices: Any) -> Any:
    return unpack("ndindex", indices)[1]


@overload("operator.getitem")
def ndindex_item(indices: Any, position: int) -> Any:
    return unravel(position, unpack("ndindex", indices)[0])


@overload("numpy.ndenumerate")
def ndenumerate(array: Any) -> Any:
    require(isinstance(array, np.ndarray))
    return pack("nditer", numbered_element, array)


@unchecked
def numbered_element(arrays: tuple[Any], index: tuple[int, ...]) -> Any:
    return index, arrays[0][index]


@overload("numpy.nditer")
def nditer(op: Any) -> Any:
    """Views of no dimensions, in C order unless every array is in Fortran order."""
    arrays = np.broadcast_arrays(*op) if isinstance(op, tuple) else (np.asarray(op),)
    is_reversed = True
    for array in op if isinstance(op, tuple) else arrays:
        is_reversed &= isinstance(array, np.ndarray) and is_fortran_order(array)
    given: tuple[Any, ...] = ()
    for array in op if isinstance(op, tuple) else arrays:
        stretched = broadcast(np.asarray(array), arrays[0].shape)
        given = (*given, stretched.T if is_reversed else stretched)
    return pack("nditer", element_views, *given)


@unchecked
def element_views(arrays: tuple[Any, ...], index: tuple[int, ...]) -> Any:
    views: tuple[Any, ...] = ()
    for array in arrays:
        views = (*views, array[(*index, ...)])
    return views[0] if len(views) == 1 else views


@overload("treadle.walked_shape")
def nditer_shape(iterator: Any) -> Any:
    return unpack("nditer", iterator)[1].shape


@overload("treadle.walked_item")
def nditer_element(iterator: Any, index: tuple[int, ...]) -> Any:
    fields = unpack("nditer", iterator)
    return fields[0](fields[1:], index)


@overload("builtins.len")
def nditer_length(iterator: Any) -> Any:
    return unpack("nditer", iterator)[1].size


@overload("operator.getitem")
def nditer_item(iterator: Any, position: int) -> Any:
    return nditer_element(iterator, unravel(position, nditer_shape(iterator)))
