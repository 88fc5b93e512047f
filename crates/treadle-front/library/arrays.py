"""Views of another type, and the loops that write arrays.

A source is a number, a record, or an array or expression in the target's shape. Where there is a `merge`,
each element becomes `merge(element, source_element)`, as for `+=`.
"""

from typing import Any

import numpy as np

from treadle import pndindex

from .intrinsics import (
    Lazy,
    elementwise,
    has_heap,
    is_c_order,
    is_fortran_order,
    is_offloaded,
    leaves,
    like,
    map_leaves,
    overload,
    overload_method,
    rare,
    refuse,
    reinterpret,
    require,
    select,
    strided,
    unchecked,
)
from .overlaps import copy_overlapping, is_clobbered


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


def has_axes(x: object) -> bool:
    return isinstance(x, np.ndarray) and x.ndim > 0


@overload("treadle.evaluate")
def evaluate(source: Lazy) -> Any:
    """A new array of the elements, in the order that the source's type has."""
    if is_fortran_order(source):
        return evaluate(source.T).T
    target = np.empty(source.shape, source.dtype)
    write(target, source)
    return target


@overload("treadle.assign")
def assign(target: Any, source: Any, merge: Any = None) -> None:
    """`target[...] = source`, where a source may also be a sequence."""
    if isinstance(source, (tuple, list, range)):
        return assign_items(target, source, merge)
    require(isinstance(source, (np.generic, np.ndarray)))
    if target.ndim == 0:
        return copy(target, source, merge)
    if has_heap():
        target, source = in_memory_order(target, source)
    is_unsafe = is_clobbered(target, source)
    may_allocate = has_heap() and not is_offloaded()
    if is_unsafe and not may_allocate:
        return copy_overlapping(target, source, merge)
    # One copy of the loop serves both cases.
    destination = np.empty(target.shape, target.dtype) if may_allocate and is_unsafe else target
    write(destination, source if merge is None else elementwise(merged, target, source, merge))
    if may_allocate and is_unsafe:
        write_back(target, destination)


@rare
def write_back(target: Any, source: Any) -> None:
    write(target, source)


def assign_items(target: Any, items: Any, merge: Any) -> None:
    if target.ndim > 1 or not isinstance(items, tuple) or not isinstance(items[0], np.generic):
        return assign(target, np.broadcast_to(np.array(items), target.shape), merge)
    require(target.ndim == 1)
    if len(items) == 1:
        return assign(target, items[0], merge)
    if len(items) != len(target):
        raise ValueError(
            f"could not broadcast input array from shape {(len(items),)} into shape {target.shape}"
        )
    for position, item in enumerate(items):
        require(isinstance(item, np.generic))
        copy(target[position, ...], item, merge)


@unchecked
def write(target: Any, source: Lazy) -> None:
    """Writes the elements in any order. The source may read a place that is written only for that place."""
    if has_heap() and target.ndim > 1:
        target, source = with_extents((target, source), joined_shape((target, source)))
    for index in pndindex(target.shape):
        target[index] = source[index] if has_axes(source) else source


@overload("treadle.copy")
@unchecked
def copy(target: Any, source: Any, merge: Any = None) -> None:
    """Writes the elements in C order."""
    if target.ndim > 0:
        for i in range(len(target)):
            copy(target[i, ...], source[i, ...] if has_axes(source) else source, merge)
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


def in_memory_order(target: Any, source: Any) -> Any:
    """Both with their axes reversed, if the target's first axis is the contiguous one."""
    if target.ndim == 1 or is_c_order(target):
        return target, source
    is_flat = (target.strides[0] == target.itemsize) & (target.strides[-1] != target.itemsize)
    return map_leaves(reversed_if, (target, source), is_fortran_order(target) or is_flat)


def reversed_if(array: Any, condition: bool) -> Any:
    if array.ndim == 0:
        return array
    return strided(array, *select(condition, (array.T.shape, array.T.strides), (array.shape, array.strides)))


def joined_shape(operands: Any) -> tuple[int, ...]:
    """Their shape, but an axis that carries on from the next in all of them gives its extent to that one."""
    arrays = leaves(operands)
    shape, carried = arrays[0].shape, 1
    joined: tuple[int, ...] = ()
    for axis, extent in enumerate(shape[:-1]):
        joins = True
        for array in arrays:
            if array.ndim > 0:
                joins &= array.strides[axis] == array.strides[axis + 1] * shape[axis + 1]
        joined = (*joined, select(joins, 1, carried * extent))
        carried = select(joins, carried * extent, 1)
    return (*joined, carried * shape[-1])


def with_extents(operands: Any, shape: tuple[int, ...]) -> Any:
    return map_leaves(resized, operands, shape)


def resized(array: Any, shape: tuple[int, ...]) -> Any:
    return strided(array, shape, array.strides) if array.ndim > 0 else array
