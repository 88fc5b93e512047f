"""Views with strides of the caller's choosing, which never leave the array's memory."""

from typing import Any

import numpy as np

from ..axes import axis_numbers, checked_shape
from ..intrinsics import float64, is_constant, overload, read_only, refuse, require, strided
from ..overlaps import byte_bounds
from ..shapes import as_shape, axis_number
from .support import replaced


def writable_if(view: Any, writeable: bool) -> Any:
    require(is_constant(writeable))
    return view if writeable else read_only(view)


@overload("numpy.lib.stride_tricks.as_strided")
def as_strided(x: Any, shape: Any = None, strides: Any = None, *, writeable: bool = True) -> Any:
    require(isinstance(x, np.ndarray))
    extents = x.shape if shape is None else checked_shape(shape)
    steps = x.strides if strides is None else as_shape(strides)
    if len(steps) != len(extents) or (strides is None and shape is not None):
        refuse("`as_strided` needs a stride for each extent")
    # Floats cannot wrap around.
    size, reach = float64(x.itemsize), float64(0)
    for extent, step in zip(extents, steps, strict=False):
        size, reach = size * float64(extent), reach + float64(extent - 1) * abs(float64(step))
    view = strided(x, extents, steps)
    (start, end), (least, most) = byte_bounds(view), byte_bounds(x)
    if size > 0 and (x.size == 0 or max(size, reach) > 2.0**62 or start < least or end > most):
        raise ValueError(f"a view of shape {extents} and strides {steps} would reach outside the array")
    return writable_if(view, writeable)


@overload("numpy.lib.stride_tricks.sliding_window_view")
def sliding_window_view(x: Any, window_shape: Any, axis: Any = None, *, writeable: bool = False) -> Any:
    array, window = np.asarray(x), checked_shape(window_shape)
    axes = (
        axis
        if isinstance(axis, tuple)
        else axis_numbers(tuple(range(array.ndim)) if axis is None else axis, array.ndim)
    )
    if len(axes) != len(window):
        refuse("`window_shape` must have an extent for each axis that the window slides along")
    shape, steps = array.shape, array.strides
    for given, extent in zip(axes, window, strict=False):
        number = axis_number(given, array.ndim)
        if extent > shape[number]:
            raise ValueError("window shape cannot be larger than input array shape")
        shape, steps = replaced(shape, number, shape[number] - extent + 1), (*steps, array.strides[number])
    return writable_if(strided(array, shape + window, steps), writeable)
