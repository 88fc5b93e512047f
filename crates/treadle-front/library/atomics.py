"""What both spellings of the atomic operations share. A place is a 0-dimensional array."""

from typing import Any

import numpy as np

from .intrinsics import atomic, is_writable, refuse, require


def locate(array: Any, index: Any) -> Any:
    """The place of `array[index]`."""
    require(isinstance(array, np.ndarray))
    if array.dtype.kind not in "iuf" or array.itemsize < 4:
        refuse(f"atomic operations take int32, int64, uint32, uint64, float32 or float64, not {array.dtype}")
    if not is_writable(array):
        refuse(f"cannot update a read-only array: it is {array}")
    indices = index if isinstance(index, tuple) else (index,)
    for position in indices:
        if not isinstance(position, int):
            refuse(f"the index of an atomic operation must be an integer or a tuple of them, not {index}")
    if len(indices) != array.ndim:
        refuse(f"an atomic operation needs one index for each dimension of {array}, not {len(indices)}")
    return array[(*indices, ...)]


def of_integers(place: Any) -> Any:
    if place.dtype.kind == "f":
        refuse(f"this atomic operation takes int32, int64, uint32 or uint64, not {place.dtype}")
    return place


def subtract(place: Any, value: Any) -> Any:
    return atomic("add", place, -place.dtype.type(value))
