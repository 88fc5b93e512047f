"""The functions in Numba's inner modules that programs import, and its hints."""

from typing import Any

import numpy as np

from .intrinsics import int64, overload, require
from .routines.support import replaced


@overload("numba.cpython.unsafe.tuple.tuple_setitem")
def tuple_setitem(tup: tuple[int, ...], idx: int, val: int) -> Any:
    return replaced(tup, range(len(tup))[idx], val)


@overload("numba.np.unsafe.ndarray.to_fixed_tuple")
def to_fixed_tuple(array: Any, length: int) -> Any:
    require(isinstance(array, np.ndarray) and array.ndim == 1)
    items: tuple[Any, ...] = ()
    for position in tuple(range(length)):
        items = (*items, array[position])
    return items


@overload("numba.np.extensions.cross2d")
def cross2d(a: Any, b: Any) -> Any:
    left, right = np.asarray(a), np.asarray(b)
    if left.shape[-1] != 2 or right.shape[-1] != 2:
        raise ValueError("`cross2d` takes vectors of two components")
    return np.asarray(left[..., 0] * right[..., 1] - left[..., 1] * right[..., 0])


@overload("treadle.set_parallel_chunksize", "treadle.get_parallel_chunksize")
def chunk_size(n: int = 0) -> int:
    return int64(0)


@overload("treadle.literal_unroll", "treadle.literally")
def literal_unroll(container: Any) -> Any:
    return container
