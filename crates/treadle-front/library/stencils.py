"""Stencils, whose kernels index arrays from the element that they compute."""

from typing import Any

import numpy as np

import treadle

from .intrinsics import (
    int64,
    note_offsets,
    overload,
    overload_attribute,
    overload_method,
    pack,
    reach,
    refuse,
    result_of,
    unchecked,
    unpack,
)
from .overlaps import apart_from


@overload("treadle.stencil", "treadle._stencil.stencil")
def stencil(kernel: Any, *, neighborhood: Any = None, cval: Any = None) -> Any:
    return pack("stencil", kernel, neighborhood, cval)


@overload_method("__call__")
def call_stencil(made: Any, *arguments: Any, out: Any = None) -> Any:
    kernel, neighborhood, cval = unpack("stencil", made)
    return apply_stencil(kernel, arguments, (True,) * len(arguments), neighborhood, cval, out)


@overload("treadle._stencil.apply_stencil")
@unchecked
def apply_stencil(
    kernel: Any, arguments: Any, are_relative: Any, neighborhood: Any, cval: Any, out: Any
) -> Any:
    first = arguments[0]
    if not isinstance(first, np.ndarray):
        refuse("the first argument of a stencil must be its primary input array")
    origin = (0,) * first.ndim
    if neighborhood is None:
        neighborhood = reach(kernel, origin, *around(arguments, are_relative, origin))
    if len(neighborhood) != first.ndim:
        refuse(f"a neighborhood of {len(neighborhood)} dimensions does not fit {first}")
    if out is None:
        value = result_of(kernel, *around(arguments, are_relative, origin))
        if not isinstance(value, np.generic):
            refuse(f"the kernel of a stencil must return a number, not {value}")
        out = np.zeros(first.shape, value.dtype)
    else:
        if out.shape != first.shape:
            raise ValueError(f"the output of a stencil has shape {out.shape}, not {first.shape}")
        arguments = apart(arguments, out)
    if cval is not None:
        out[...] = cval
    starts, shape = interior(first.shape, neighborhood)
    for place in treadle.pndindex(shape):
        index = shifted(starts, place)
        out[index] = kernel(*around(arguments, are_relative, index))
    return out


def around(arguments: Any, are_relative: Any, index: Any) -> Any:
    if len(arguments) == 0:
        return ()
    first = arguments[0]
    if are_relative[0] and isinstance(first, np.ndarray):
        first = pack("relative array", first, index)
    return (first, *around(arguments[1:], are_relative[1:], index))


def apart(arguments: Any, out: Any) -> Any:
    """The arguments, with a copy of each that `out` may overwrite."""
    if len(arguments) == 0:
        return ()
    first = apart_from(out, arguments[0]) if isinstance(arguments[0], np.ndarray) else arguments[0]
    return (first, *apart(arguments[1:], out))


def interior(shape: Any, neighborhood: Any) -> Any:
    """The first index and the shape of the elements that have all their neighbours."""
    if len(shape) == 0:
        return (), ()
    starts, extents = interior(shape[1:], neighborhood[1:])
    before, after = max(-int64(neighborhood[0][0]), 0), max(int64(neighborhood[0][1]), 0)
    return (before, *starts), (max(shape[0] - before - after, 0), *extents)


def shifted(index: Any, offsets: Any) -> Any:
    if len(index) == 0:
        return ()
    first = offsets[0]
    if isinstance(first, slice):
        first = slice(index[0] + first.start, index[0] + first.stop, first.step)
    else:
        first = index[0] + int64(first)
    return (first, *shifted(index[1:], offsets[1:]))


@overload("operator.getitem")
def neighbour(relative: Any, offsets: Any) -> Any:
    array, index = unpack("relative array", relative)
    if not isinstance(offsets, tuple):
        offsets = (offsets,)
    if len(offsets) != len(index) or array.ndim != len(index):
        refuse(f"a stencil over {len(index)} dimensions cannot index {array} with {offsets}")
    note_offsets(offsets)
    return array[shifted(index, offsets)]


@overload("operator.setitem")
def set_neighbour(relative: Any, offsets: Any, value: Any) -> None:
    unpack("relative array", relative)
    refuse("the kernel of a stencil cannot assign to its input")


@overload_attribute("shape")
def shape_of(relative: Any) -> Any:
    return unpack("relative array", relative)[0].shape
