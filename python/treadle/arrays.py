"""Making arrays on a device, and bringing them back."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _devices, _exchange
from ._array import Array as Array
from ._array import Place, as_ours, unmasked, unwrap
from ._devices import Device
from ._layout import Order, Shape, is_dense, layout_like, nearest_order
from ._native import Strided

__all__ = [
    "Array", "arange", "asarray", "asnumpy", "empty", "empty_like", "from_dlpack", "full", "full_like",
    "ones", "ones_like", "zeros", "zeros_like",
]  # fmt: skip


def asarray(
    x: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    *,
    device: Place = None,
    copy: bool | None = None,
) -> Array:
    """A copy of `x` on a device. One that is there and already fits is shared, unless `copy` is true."""
    source = as_ours(x)
    place = _place(source, device)
    if not isinstance(source, Array) or not (dtype is None or source.dtype == dtype):
        source = unmasked(unwrap(source), dtype)
    elif (
        place == source.device
        and not copy
        and (order == "K" or is_dense(source, nearest_order(source, order)))
    ):
        return source
    if copy is False:
        raise ValueError("`copy=False` needs an `Array` that has the right dtype, order and device")
    return Array._copy_of(source, order, place)


def from_dlpack(x: object, /) -> Array:
    """An array on the memory of another library's, which has `__dlpack__` or `__cuda_array_interface__`."""
    shared = x if isinstance(x, Array) else _exchange.share(x)
    return Array._of(shared if isinstance(shared, Strided) else Strided._around(shared, Device("cpu")))


def asnumpy(x: ArrayLike, order: Order = "C") -> NDArray[Any]:
    """A NumPy array with the elements of `x`: a copy, if that is on a device."""
    source = as_ours(x)
    return source._copy_out(order) if isinstance(source, Array) else np.asarray(x, order=order)


def empty(shape: Shape, dtype: DTypeLike | None = None, order: Order = "C", *, device: Place = None) -> Array:
    return Array(shape, None, dtype, order=order, device=device)


def zeros(shape: Shape, dtype: DTypeLike | None = None, order: Order = "C", *, device: Place = None) -> Array:
    return _filled(empty(shape, dtype, order, device=device), np.zeros((), dtype))


def ones(shape: Shape, dtype: DTypeLike | None = None, order: Order = "C", *, device: Place = None) -> Array:
    return _filled(empty(shape, dtype, order, device=device), 1)


def full(
    shape: Shape,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "C",
    *,
    device: Place = None,
) -> Array:
    value = np.asarray(fill_value, dtype)
    return _filled(empty(shape, value.dtype, order, device=device), value)


def arange(
    start: Any, stop: Any = None, step: Any = 1, dtype: DTypeLike | None = None, *, device: Place = None
) -> Array:
    return asarray(np.arange(start, stop, step, dtype=dtype), device=device)


def empty_like(
    x: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    *,
    shape: Shape | None = None,
    device: Place = None,
) -> Array:
    """A new array with the shape, dtype, order of axes and device of `x`, unless told otherwise."""
    model = as_model(x)
    return Array._new(layout_like(model, dtype, order, shape), _place(model, device))


def zeros_like(x: ArrayLike, *args: Any, **options: Any) -> Array:
    """As `empty_like`."""
    array = empty_like(x, *args, **options)
    return _filled(array, np.zeros((), array.dtype))


def ones_like(x: ArrayLike, *args: Any, **options: Any) -> Array:
    """As `empty_like`."""
    return full_like(x, 1, *args, **options)


def full_like(x: ArrayLike, fill_value: ArrayLike, *args: Any, **options: Any) -> Array:
    """As `empty_like`."""
    return _filled(empty_like(x, *args, **options), fill_value)


def as_model(x: ArrayLike) -> Array | NDArray[Any]:
    """Something with the shape, strides and dtype of `x`, which is not read if it is on a device."""
    model = as_ours(x)
    return model if isinstance(model, Array) else np.asarray(unwrap(x))


def _restore(cls: type[Array], host: NDArray[Any], device: Device) -> Array:
    """Pickles of earlier releases call this. Their one device was the CPU."""
    return cls._copy_of(np.asarray(host), "K", Device("cpu"))


def _filled(array: Array, value: ArrayLike) -> Array:
    array[...] = as_model(value)
    return array


def _place(x: object, device: Place) -> Device:
    return x.device if device is None and isinstance(x, Array) else _devices.device(device)
