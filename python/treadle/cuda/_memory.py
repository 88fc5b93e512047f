"""Allocation and copies."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .._array import Array, unmasked
from .._devices import Device
from .._exchange import as_queue, from_interface, share
from .._layout import Layout, Order, Shape, layout_like, new_layout, require_contiguous
from .._native import Strided, current_gpu
from ..arrays import as_model
from .cudadrv.devicearray import ManagedNDArray, MappedNDArray, device_view, is_cuda_ndarray

__all__ = [
    "In", "InOut", "Out", "as_cuda_array", "device_array", "device_array_like", "from_cuda_array_interface",
    "is_cuda_array", "managed_array", "mapped", "mapped_array", "mapped_array_like", "pinned", "pinned_array",
    "pinned_array_like", "to_device",
]  # fmt: skip

_T = TypeVar("_T")


def to_device(obj: Any, stream: object = 0, copy: bool = True, to: Array | None = None) -> Array:
    """Copies an array or a record to a new device array, or into `to`. `copy=False` only allocates."""
    if to is not None:
        if copy:
            to.copy_to_device(obj, stream)
        return to
    if is_cuda_array(obj):
        return as_cuda_array(obj)
    host = unmasked(obj)
    require_contiguous(host, "the array, which `np.ascontiguousarray` would mend,")
    return Array._copy_of(host, "K", _place(stream), stream) if copy else device_array_like(host, stream)


def device_array(
    shape: Shape,
    dtype: DTypeLike = np.float64,
    strides: Shape | None = None,
    order: Order = "C",
    stream: object = 0,
) -> Array:
    """As `np.empty`, on the device."""
    return Array(shape, strides, dtype, stream, order=order, device=_place(stream))


def device_array_like(ary: ArrayLike, stream: object = 0) -> Array:
    return Array._new(layout_like(as_model(ary)), _place(stream), stream)


def pinned_array(
    shape: Shape, dtype: DTypeLike = np.float64, strides: Shape | None = None, order: Order = "C"
) -> NDArray[Any]:
    """As `np.empty`, in memory that is quick to copy to the device."""
    return _on_host("pinned", new_layout(shape, dtype, strides, order))


def pinned_array_like(ary: ArrayLike) -> NDArray[Any]:
    return _on_host("pinned", layout_like(as_model(ary)))


def mapped_array(
    shape: Shape,
    dtype: DTypeLike = np.float64,
    strides: Shape | None = None,
    order: Order = "C",
    stream: object = 0,
    portable: bool = False,
    wc: bool = False,
) -> MappedNDArray:
    """As `np.empty`, in memory that kernels use with no copy."""
    return _on_host("pinned", new_layout(shape, dtype, strides, order), stream).view(MappedNDArray)


def mapped_array_like(
    ary: ArrayLike, stream: object = 0, portable: bool = False, wc: bool = False
) -> MappedNDArray:
    return _on_host("pinned", layout_like(as_model(ary)), stream).view(MappedNDArray)


def managed_array(
    shape: Shape,
    dtype: DTypeLike = np.float64,
    strides: Shape | None = None,
    order: Order = "C",
    stream: object = 0,
    attach_global: bool = True,
) -> ManagedNDArray:
    """As `np.empty`, in memory that both the host and kernels use."""
    return _on_host("shared", new_layout(shape, dtype, strides, order), stream).view(ManagedNDArray)


@contextmanager
def pinned(*arylist: NDArray[Any]) -> Iterator[None]:
    """Checks its arguments, and pins nothing: only a copy's speed depends on that. See `pinned_array`."""
    _require_host_arrays(arylist)
    yield


@contextmanager
def mapped(*arylist: NDArray[Any], stream: object = 0) -> Iterator[Array | list[Array]]:
    """Gives a device array on the memory of a NumPy array, or a list of them for several."""
    _require_host_arrays(arylist)
    views = [device_view(host, stream) for host in arylist]
    yield views[0] if len(views) == 1 else views


def is_cuda_array(obj: object) -> bool:
    """Whether `obj` is a device array, of Treadle's or of another library."""
    return is_cuda_ndarray(obj) or hasattr(obj, "__cuda_array_interface__")


def as_cuda_array(obj: object, sync: bool = True) -> Array:
    """A device array on the same memory as `obj`. With `sync`, our work comes after that of its stream."""
    if isinstance(obj, Array):
        return obj
    if isinstance(obj, MappedNDArray):
        return device_view(obj)
    if is_cuda_array(obj) and isinstance(shared := share(obj, is_ordered=sync), Strided):
        return Array._of(shared)
    raise TypeError(f"an object of type {type(obj).__name__} is not a device array")


def from_cuda_array_interface(desc: dict[str, Any], owner: object = None, sync: bool = True) -> Array:
    """A device array on the memory that `desc` describes. It keeps `owner` alive."""
    return Array._of(from_interface(desc, owner, is_ordered=sync))


def In(value: ArrayLike) -> Array:
    """Passes an array to a kernel, and does not copy it back."""
    return to_device(value)


def InOut(value: _T) -> _T:
    """Passes an array to a kernel and copies it back, as a launch does by default."""
    return value


Out = InOut


def _place(stream: object) -> Device:
    queue = as_queue(stream)
    return queue.device if queue else current_gpu()


def _on_host(kind: str, layout: Layout, stream: object = 0) -> NDArray[Any]:
    host = Strided._allocate(_place(stream), kind, *layout)._on_host()
    assert host is not None
    return host


def _require_host_arrays(arrays: tuple[object, ...]) -> None:
    for array in arrays:
        if not isinstance(array, np.ndarray):
            raise TypeError(f"only NumPy arrays can be pinned or mapped, not {type(array).__name__}")
