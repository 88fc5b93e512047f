"""Real numbers as unsigned integers in the same order, with NaN last. The runtime selects among those."""

from typing import Any

import numpy as np

from treadle import pndindex

from ..arrays import write
from ..intrinsics import (
    address,
    elementwise,
    is_parallel,
    native,
    reinterpret,
    require,
    select,
    uint64,
    unchecked,
)


def key_type(dtype: Any) -> Any:
    require(dtype.kind in "biuf")
    if dtype.itemsize <= 2:
        return np.uint8 if dtype.itemsize == 1 else np.uint16
    return np.uint32 if dtype.itemsize == 4 else np.uint64


def top_bit(dtype: Any) -> Any:
    return key_type(dtype)(uint64(1) << uint64(8 * dtype.itemsize - 1))


def key_of(x: Any) -> Any:
    unsigned, top = key_type(x.dtype), top_bit(x.dtype)
    if isinstance(x, int):
        return unsigned(x) ^ top if isinstance(x, np.signedinteger) else unsigned(x)
    bits = reinterpret(x, unsigned)
    return select(x != x, ~unsigned(0), select(bits >= top, ~bits, bits | top))


def bits_of(key: Any, dtype: Any) -> Any:
    """Those of the number that has this key."""
    top = top_bit(dtype)
    if dtype.kind == "f":
        return select(key >= top, key ^ top, ~key)
    return key ^ top if dtype.kind == "i" else key


def number_of(key: Any, dtype: Any) -> Any:
    bits = bits_of(key, dtype)
    return reinterpret(bits, dtype) if dtype.kind == "f" else dtype.type(bits)


def keys_of(a: Any) -> Any:
    """A new array in C order."""
    keys = np.empty(a.shape, key_type(a.dtype))
    write(keys, elementwise(key_of, a))
    return keys


def sort_rows(a: Any, is_descending: bool, target: Any, gives_positions: bool) -> None:
    require(a.dtype.kind in "biuf")
    numbers = np.ascontiguousarray(a)
    if address(numbers) % a.itemsize != 0:
        numbers = numbers.copy()
    kind = 2 if a.dtype.kind == "f" else 1 if a.dtype.kind == "i" else 0
    given = (numbers, a.itemsize, a.size, a.shape[-1], kind)
    native("sort", np.int64, given, is_descending, is_parallel(), target, gives_positions)


def put_sorted(a: Any, target: Any, is_descending: bool) -> None:
    """Sorts each row into another array, which is aligned and in C order."""
    sort_rows(a, is_descending, target, False)


def put_order(a: Any, target: Any, is_descending: bool) -> None:
    """The same for the int64 positions that sort each row. Equal elements keep their order."""
    sort_rows(a, is_descending, target, True)


def partition_rows(keys: Any, size: int, shape: tuple[int, ...], places: Any) -> None:
    """Partitions each row of keys of `size` bytes at a vector of int64 `places`."""
    native("select", np.int64, keys, size, keys.nbytes // size, shape[-1], places, len(places))


def arranged(a: Any, places: Any) -> Any:
    """A new array whose rows are sorted or partitioned."""
    if places is None:
        result = np.empty(a.shape, a.dtype)
        put_sorted(a, result, False)
        return result
    keys = keys_of(a)
    partition_rows(keys, keys.itemsize, a.shape, places)
    if a.dtype.kind in "if":
        write(keys, elementwise(bits_of, keys, a.dtype))
    return keys.view(a.dtype)


@unchecked
def order_of(a: Any, places: Any) -> Any:
    """The positions that sort or partition each row. Equal elements keep their order."""
    order = np.empty(a.shape, np.int64)
    if places is None:
        put_order(a, order, False)
        return order
    pairs = np.empty((*a.shape, 2), np.uint64)
    for index in pndindex(a.shape):
        x = a[index]
        # The two zeros are equal.
        pairs[(*index, 0)], pairs[(*index, 1)] = index[-1], key_of(select(x == 0, a.dtype.type(0), x))
    partition_rows(pairs, 16, a.shape, places)
    write(order, pairs[..., 0])
    return order
