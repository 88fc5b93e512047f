"""Arrays from lists."""

from typing import Any

import numpy as np

from ..intrinsics import blank_item, holds_numbers, load_item, numbers, overload, reallocate, unchecked
from .storage import capacity, require_list


def shape_and_dtype(item: Any, is_real: bool) -> tuple[tuple[int, ...], Any]:
    """As the first item at each level has them. Below an empty list, only the type is known."""
    if not isinstance(item, list):
        array = np.asarray(item)
        return array.shape, array.dtype
    length = len(item) if is_real else 0
    if holds_numbers(item):
        return (length,), blank_item(item).dtype
    shape, dtype = shape_and_dtype(load_item(item, 0) if length > 0 else blank_item(item), length > 0)
    return (length, *shape), dtype


@unchecked
def fill(array: Any, item: Any) -> None:
    source = numbers(item) if isinstance(item, list) and holds_numbers(item) else item
    if not isinstance(source, np.generic) and len(source) != len(array):
        raise ValueError("setting an array element with a sequence: the items have different shapes")
    if array.ndim == 0:
        array[()] = source
    else:
        for i, inner in enumerate(source):
            fill(array[i, ...], inner)


@overload("numpy.array", "numpy.asarray", "numpy.ascontiguousarray")
def from_list(items: Any, dtype: Any = None) -> Any:
    require_list(items)
    shape, own_dtype = shape_and_dtype(items, True)
    array = np.empty(shape, own_dtype if dtype is None else dtype)
    fill(array, items)
    return array


@overload("treadle.adopt")
def adopt(items: Any) -> Any:
    """The array of a list that nothing else has seen, in the list's own memory if it can be."""
    if not holds_numbers(items):
        return from_list(items)
    if capacity(items) == 0:
        reallocate(items, 1, 0)
    return numbers(items)
