"""Sorting and partitioning. Every sort is stable, and puts NaN last."""

from typing import Any

import numpy as np

from treadle import pndindex

from ..intrinsics import (
    Lazy,
    has_heap,
    int64,
    overload,
    overload_method,
    position,
    refuse,
    require,
    unchecked,
)
from ..shapes import axis_number
from .keys import arranged, order_of
from .searching import precedes
from .support import flat, from_last, integers, replaced, stored, to_last


def check_kind(kind: str | None) -> None:
    if kind is not None and kind not in ("quicksort", "mergesort", "heapsort", "stable"):
        refuse(f"there is no kind of sort called '{kind}'")


def rows_of(a: Any, axis: int | None) -> Any:
    array = np.asarray(a)
    require(array.ndim > 0 or axis is None)
    return flat(array) if axis is None else to_last(array, axis)


def restored(rows: Any, axis: int | None) -> Any:
    return rows if axis is None else from_last(rows, axis)


def sorting_order(rows: Any, places: Any) -> Any:
    if rows.dtype.kind != "c":
        return order_of(rows, places)
    z = stored(rows)
    return lexsort((z.imag, z.real, 2 * np.isnan(z.real) + np.isnan(z.imag)))


def sorted_rows(rows: Any, places: Any) -> Any:
    if rows.dtype.kind != "c":
        return arranged(rows, places)
    return take_along_axis(stored(rows), sorting_order(rows, places), -1)


@overload("numpy.sort")
def sort(a: Lazy, axis: int | None = -1, kind: str | None = None, *, stable: Any = None) -> Any:
    check_kind(kind)
    return restored(sorted_rows(rows_of(a, axis), None), axis)


@overload_method("sort")
def sort_in_place(a: Any, axis: int = -1, kind: str | None = None, *, stable: Any = None) -> None:
    require(isinstance(a, np.ndarray) and a.ndim > 0)
    check_kind(kind)
    rows = to_last(a, axis)
    if has_heap():
        rows[...] = sorted_rows(rows, None)
    else:
        for index in np.ndindex(rows.shape[:-1]):
            heapsort(rows[index])


@unchecked
def heapsort(items: Any) -> None:
    """For kernels, since it needs no memory. The first half of the steps build the heap."""
    for step in range(len(items) + len(items) // 2 - 1, 0, -1):
        parent, end = max(step - len(items), 0), min(step, len(items))
        if step < len(items):
            items[0], items[end] = items[end], items[0]
        while 2 * parent + 1 < end:
            child = 2 * parent + 1
            child += precedes(items[child], items[min(child + 1, end - 1)])
            if not precedes(items[parent], items[child]):
                break
            items[parent], items[child] = items[child], items[parent]
            parent = child


@overload("numpy.argsort")
@overload_method("argsort")
def argsort(a: Lazy, axis: int | None = -1, kind: str | None = None, *, stable: Any = None) -> Any:
    check_kind(kind)
    return restored(sorting_order(rows_of(a, axis), None), axis)


@overload("numpy.lexsort")
def lexsort(keys: Any) -> Any:
    require(isinstance(keys, (tuple, list, np.ndarray)))
    if len(keys) == 0:
        raise TypeError("lexsort needs at least one key")
    order = order_of(keys[0], None)
    for key in keys[1:]:
        if key.shape != order.shape:
            raise ValueError("all keys need to be the same shape")
        order = take_along_axis(order, order_of(take_along_axis(key, order, -1), None), -1)
    return order


@unchecked
def places_of(kth: Any, length: int) -> Any:
    places = integers(kth)
    for i, place in enumerate(places):
        if length > 0 and not -length <= place < length:
            raise ValueError(f"kth(={place}) out of bounds ({length})")
        places[i] = place + length * (place < 0)
    return places


@overload("numpy.partition")
def partition(a: Lazy, kth: Any, axis: int | None = -1) -> Any:
    rows = rows_of(a, axis)
    return restored(sorted_rows(rows, places_of(kth, rows.shape[-1])), axis)


@overload_method("partition")
def partition_in_place(a: Any, kth: Any, axis: int = -1) -> None:
    require(isinstance(a, np.ndarray))
    a[...] = partition(a, kth, axis)


@overload("numpy.argpartition")
@overload_method("argpartition")
def argpartition(a: Lazy, kth: Any, axis: int | None = -1) -> Any:
    rows = rows_of(a, axis)
    return restored(sorting_order(rows, places_of(kth, rows.shape[-1])), axis)


@overload("numpy.take_along_axis")
@unchecked
def take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> Any:
    if axis is None:
        return take_along_axis(flat(arr), indices, 0)
    require(isinstance(arr, np.ndarray) and isinstance(indices, np.ndarray))
    require(indices.dtype.kind in "iu" and indices.ndim == arr.ndim)
    number = axis_number(axis, arr.ndim)
    shape = np.broadcast_shapes(replaced(arr.shape, number, 1), indices.shape)
    source = np.broadcast_to(arr, replaced(shape, number, arr.shape[number]))
    places, result = np.broadcast_to(indices, shape), np.empty(shape, arr.dtype)
    for index in pndindex(shape):
        result[index] = source[
            replaced(index, number, int64(position(places[index], arr.shape[number], number)))
        ]
    return result
