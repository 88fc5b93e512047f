"""Views of an array in another shape."""

from typing import Any

import numpy as np

from .intrinsics import (
    float64,
    has_heap,
    int64,
    is_c_order,
    is_constant,
    overload,
    overload_attribute,
    overload_method,
    pack,
    read_only,
    refuse,
    require,
    select,
    strided,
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


def as_shape(shape: Any) -> tuple[int, ...]:
    extents: tuple[int, ...] = ()
    for extent in shape if isinstance(shape, tuple) else (shape,):
        if not isinstance(extent, int):
            refuse(f"a shape must be an integer or a tuple of them, not {shape}")
        extents = (*extents, int64(extent))
    return extents


def axis_number(axis: int, rank: int) -> int:
    """The axis, counted from the start."""
    require(isinstance(axis, int))
    # Code after a check that always fails has no type.
    if is_constant(axis) and not -rank <= axis < rank:
        refuse(f"axis {axis} is out of bounds for an array of dimension {rank}")
    if not -rank <= axis < rank:
        raise ValueError(f"axis {axis} is out of bounds for an array of dimension {rank}")
    return int64(axis) % rank if rank > 1 else int64(0)


def resolved_shape(size: int, extents: tuple[int, ...]) -> tuple[int, ...]:
    """The extents of an array of this size, with the one that is negative worked out."""
    known, estimate, unknown_count = int64(1), float64(1), 0
    for extent in extents:
        known *= select(extent < 0, 1, extent)
        estimate *= float64(select(extent < 0, 1, extent))
        unknown_count += extent < 0
    rest = size // max(known, 1) if unknown_count > 0 else 1
    if (unknown_count > (known != 0)) | (known * rest != size) | (estimate >= 2.0**63):
        raise ValueError(f"cannot reshape an array of size {size} into shape {extents}")
    resolved: tuple[int, ...] = ()
    for extent in extents:
        resolved = (*resolved, select(extent < 0, rest, extent))
    return resolved


def view_strides(array: Any, shape: tuple[int, ...]) -> tuple[bool, tuple[int, ...]]:
    """Whether the array has a view in this shape, and its strides."""
    steps: tuple[int, ...] = ()
    count = int64(1)
    for extent in shape[::-1]:
        steps, count = (count, *steps), count * extent
    strides = with_shape(array, shape).strides
    is_view, inner, next_stride = True, int64(1), int64(0)
    for extent, stride in zip(array.shape[::-1], array.strides[::-1], strict=False):
        # Where an axis does not carry on from the one under it, a new axis must start too.
        if extent > 1 and (inner == 1 or stride != next_stride):
            is_view &= inner in steps
            earlier, strides = strides, ()
            for step, old in zip(steps, earlier, strict=False):
                strides = (*strides, select(step >= inner, stride * (step // max(inner, 1)), old))
        inner, next_stride = inner * extent, select(extent > 1, stride * extent, next_stride)
    return is_view | (array.size == 0), strides


def compacted(array: Any) -> Any:
    if not has_heap():
        raise NotImplementedError("this array is not contiguous, so it has no view of another shape")
    return np.array(array, order="C")


def is_fortran(order: str) -> bool:
    if order not in ("C", "F"):
        refuse(f"the order must be 'C' or 'F', not '{order}'")
    return order == "F"


@overload("numpy.reshape")
@overload_method("reshape")
def reshape(array: Any, *shape: Any, order: str = "C") -> Any:
    require(isinstance(array, np.ndarray) and len(shape) > 0)
    extents = resolved_shape(array.size, as_shape(shape[0] if len(shape) == 1 else shape))
    if is_fortran(order):
        return reshape(array.T, extents[::-1]).T
    if is_c_order(array):
        return with_shape(array, extents)
    is_view, strides = view_strides(array, extents)
    return strided(array, extents, strides) if is_view else with_shape(compacted(array), extents)


@overload("numpy.ravel")
@overload_method("ravel")
def ravel(array: Any, order: str = "C") -> Any:
    require(isinstance(array, np.ndarray))
    if is_fortran(order):
        return ravel(array.T)
    return with_shape(array if is_contiguous(array) else compacted(array), (array.size,))


@overload_attribute("imag")
def imaginary_parts(array: Any) -> Any:
    """A complex array has a view of them instead."""
    require(isinstance(array, np.ndarray) and array.dtype.kind != "V")
    return read_only(np.zeros_like(array))


@overload_attribute("flags")
def flags(array: Any) -> Any:
    require(isinstance(array, np.ndarray))
    return pack("flags", array)


@overload_attribute("c_contiguous", "contiguous")
def has_c_order(flags: Any) -> Any:
    return is_contiguous(unpack("flags", flags)[0])


@overload_attribute("f_contiguous")
def has_fortran_order(flags: Any) -> Any:
    return is_contiguous(unpack("flags", flags)[0].T)


@overload_method("fill")
def fill(array: Any, value: Any) -> None:
    require(isinstance(array, np.ndarray) and isinstance(value, np.generic))
    array[...] = value


@overload("numpy.frombuffer")
def frombuffer(buffer: Any, dtype: Any = np.float64, count: int = -1, offset: int = 0) -> Any:
    require(isinstance(buffer, np.ndarray))
    if not is_contiguous(buffer):
        raise ValueError("the buffer is not contiguous")
    if not 0 <= offset <= buffer.nbytes:
        raise ValueError(f"offset must be non-negative and no greater than buffer length ({buffer.nbytes})")
    rest, size = with_shape(buffer, (buffer.size,)).view(np.uint8)[offset:], np.dtype(dtype).itemsize
    if count > len(rest) // size:
        raise ValueError("buffer is smaller than requested size")
    return rest[: count * size if count >= 0 else len(rest)].view(dtype)
