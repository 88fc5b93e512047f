"""Views of an array in another shape."""

from typing import Any

import numpy as np

from .arrays import assign
from .intrinsics import (
    int64,
    is_c_order,
    overload,
    overload_attribute,
    overload_method,
    pack,
    require,
    select,
    unpack,
    with_shape,
)


def is_contiguous(array: Any) -> Any:
    if is_c_order(array):
        return True
    contiguous, size = True, array.itemsize
    for extent, stride in zip(array.shape[::-1], array.strides[::-1], strict=False):
        contiguous &= (extent == 1) | (stride == size)
        size *= extent
    return contiguous | (array.size == 0)


@overload("numpy.reshape")
@overload_method("reshape")
def reshape(array: Any, *shape: Any) -> Any:
    require(isinstance(array, np.ndarray) and len(shape) > 0)
    extents = shape[0] if isinstance(shape[0], tuple) and len(shape) == 1 else shape
    known, unknown_count = int64(1), 0
    for extent in extents:
        require(isinstance(extent, int))
        known *= select(extent < 0, 1, int64(extent))
        unknown_count += extent < 0
    rest = array.size // max(known, 1) if unknown_count > 0 else 1
    if (unknown_count > 1) | (known * rest != array.size):
        raise ValueError(f"cannot reshape an array of size {array.size} into shape {extents}")
    if not is_contiguous(array):
        raise NotImplementedError("this array is not contiguous, so it has no view of another shape")
    resolved: tuple[int, ...] = ()
    for extent in extents:
        resolved = (*resolved, select(extent < 0, rest, int64(extent)))
    return with_shape(array, resolved)


@overload("numpy.ravel")
@overload_method("ravel")
def ravel(array: Any) -> Any:
    require(isinstance(array, np.ndarray))
    return reshape(array, array.size)


@overload("numpy.transpose")
@overload_method("transpose")
def transpose(array: Any) -> Any:
    require(isinstance(array, np.ndarray))
    return array.T


@overload_method("fill")
def fill(array: Any, value: Any) -> None:
    require(isinstance(array, np.ndarray) and isinstance(value, np.generic))
    assign(array, value)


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
    return zip(ndindex(array.shape), flat(array), strict=False)
