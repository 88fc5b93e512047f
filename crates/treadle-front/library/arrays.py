"""Views of another type, and assignment to a slice.

Where there is a `merge`, each element becomes `merge(element, source_element)`, as for `+=`.
"""

from typing import Any

import numpy as np

from .intrinsics import address, like, overload, overload_method, rare, refuse, reinterpret, require, select


@overload_method("view")
def view(x: Any, dtype: object = None) -> Any:
    return reinterpret(x, x.dtype if dtype is None else dtype)


@overload("treadle.check_view")
def check_view(array: Any, itemsize: int) -> None:
    """NumPy's rules for a view whose elements have `itemsize` bytes."""
    if itemsize == array.itemsize:
        return
    if array.ndim == 0:
        refuse("a view of a 0-dimensional array must keep the size of its element")
    if array.strides[-1] != array.itemsize and array.shape[-1] != 1 and array.size != 0:
        raise ValueError("to view an array as a type of another size, its last axis must be contiguous")
    if itemsize > array.itemsize and array.shape[-1] * array.itemsize % itemsize != 0:
        raise ValueError("to view an array as a larger type, that type's size must divide its last axis")


@overload("treadle.assign")
def assign(target: Any, source: Any, merge: Any = None) -> None:
    """`target[...] = source`"""
    if isinstance(source, tuple):
        require(target.ndim == 1)
        check_shapes(target.shape, (len(source),))
        for position, item in enumerate(source):
            require(isinstance(item, np.generic))
            copy(target[position, ...], item, merge)
    elif not isinstance(source, np.ndarray):
        require(isinstance(source, np.generic))
        copy(target, source, merge)
    elif source.ndim == 0:
        copy(target, source[()], merge)
    else:
        require(target.ndim > 0)
        if source.ndim != target.ndim:
            refuse(f"cannot assign a {source.ndim}-dimensional array to a {target.ndim}-dimensional slice")
        check_shapes(target.shape, source.shape)
        (target_start, target_end), (source_start, source_end) = byte_bounds(target), byte_bounds(source)
        if (target_end <= source_start) | (source_end <= target_start):
            copy(target, source, merge)
        else:
            copy_overlapping(target, source, merge)


def check_shapes(target: tuple[int, ...], source: tuple[int, ...]) -> None:
    if target != source:
        raise ValueError(f"cannot assign values of shape {source} to a slice of shape {target}")


@overload("treadle.copy")
def copy(target: Any, source: Any, merge: Any = None) -> None:
    """Writes the elements in order, from one element or from an array of the same shape."""
    if target.ndim > 0:
        for i in range(len(target)):
            has_rows = isinstance(source, np.ndarray) and source.ndim > 0
            copy(target[i, ...], source[i, ...] if has_rows else source, merge)
    else:
        element = source[()] if isinstance(source, np.ndarray) else source
        target[()] = element if merge is None else merged(target[()], element, merge)


def merged(old: Any, operand: Any, merge: Any) -> Any:
    # A uint64 and a signed integer would meet as floats.
    is_cut = isinstance(old, (np.int64, np.uint64)) and isinstance(operand, int)
    new = merge(old, like(old, operand) if is_cut else operand)
    if isinstance(old, int) and not isinstance(new, int):
        refuse(f"cannot store the {new} result of this operator in an array of {old}")
    return new


def copy_pair(first: Any, second: Any, merge: Any) -> None:
    """Writes each of two elements, which may be the same one, from the other."""
    if first.dtype.kind == "V":
        raise NotImplementedError("these records overlap in a way that needs a temporary array")
    x, y = first[()], second[()]
    first[()], second[()] = (y, x) if merge is None else (merged(x, y, merge), merged(y, x, merge))


def byte_bounds(array: Any) -> tuple[int, int]:
    start = address(array)
    end = start + array.itemsize
    for extent, stride in zip(array.shape, array.strides, strict=False):
        reach = (extent - 1) * stride
        start, end = start + min(reach, 0), end + max(reach, 0)
    return start, end


def is_nested(array: Any) -> bool:
    """Whether each axis steps over all that lies under it, so that loops can follow the addresses."""
    nested, size = True, array.itemsize
    for extent, stride in zip(array.shape[::-1], array.strides[::-1], strict=False):
        nested &= (extent == 1) | (abs(stride) >= size)
        size += (extent - 1) * abs(stride)
    return nested


def copy_by_address(target: Any, source: Any, merge: Any, ascending: bool) -> None:
    if target.ndim == 0:
        copy(target, source, merge)
    else:
        for count in range(len(target)):
            i = select((target.strides[0] > 0) == ascending, count, len(target) - 1 - count)
            copy_by_address(target[i, ...], source[i, ...], merge, ascending)


def is_ever_clobbered(target: Any, source: Any) -> bool:
    """Whether copying vectors in order would write over an element of `source` before reading it."""
    step, distance = source.strides[0], address(target) - address(source)
    for i in range(len(target) - 1):
        # The written bytes meet the element j if low < j * step < high.
        low = distance + i * target.strides[0] - source.itemsize
        high = low + source.itemsize + target.itemsize
        low, high = select(step < 0, (-high, -low), (low, high))
        j = max(low // max(abs(step), 1) + 1, i + 1) if step != 0 else i + 1
        if j < len(source) and low < j * abs(step) < high:
            return True
    return False


def is_same(x: Any, y: Any) -> Any:
    return x.dtype == y.dtype and address(x) == address(y) and x.strides == y.strides and x.shape == y.shape


@rare
def copy_overlapping(target: Any, source: Any, merge: Any) -> None:
    """Gives NumPy's result with no temporary array, wherever an order of copying does."""
    if target.size == 0:
        return
    if target.ndim == 1:
        if is_same(target, source[::-1]):
            for i in range((len(target) + 1) // 2):
                copy_pair(target[i, ...], target[-1 - i, ...], merge)
            return
        for step in range(1, -2, -2):
            if not is_ever_clobbered(target[::step], source[::step]):
                return copy(target[::step], source[::step], merge)
    elif target.strides == source.strides and target.itemsize == source.itemsize:
        ascending = address(target) < address(source)
        if is_nested(target):
            return copy_by_address(target, source, merge, ascending)
        if is_nested(target.T):
            return copy_by_address(target.T, source.T, merge, ascending)
    elif target.ndim == 2 and is_same(target, source.T):
        for i in range(len(target)):
            for j in range(i + 1):
                copy_pair(target[i, j, ...], target[j, i, ...], merge)
        return
    raise NotImplementedError("these slices overlap in a way that needs a temporary array; copy through one")
