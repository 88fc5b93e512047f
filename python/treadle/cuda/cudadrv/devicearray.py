"""The classes of device arrays, for `isinstance` and annotations."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._array import Array
from ..._native import Strided, current_gpu

__all__ = ["DeviceNDArray", "DeviceNDArrayBase", "ManagedNDArray", "MappedNDArray", "is_cuda_ndarray"]

DeviceNDArray = DeviceNDArrayBase = Array


class MappedNDArray(np.ndarray[Any, np.dtype[Any]]):
    """A NumPy array in memory that the device sees too."""

    __cuda_ndarray__ = True

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return device_view(self).__cuda_array_interface__

    def copy_to_host(self, ary: NDArray[Any] | None = None, stream: object = 0) -> NDArray[Any]:
        return device_view(self).copy_to_host(ary, stream)

    def copy_to_device(self, ary: Array | NDArray[Any], stream: object = 0) -> None:
        device_view(self).copy_to_device(ary, stream)


class ManagedNDArray(MappedNDArray):
    """A NumPy array in memory that moves to whichever side uses it."""


def is_cuda_ndarray(obj: object) -> bool:
    return isinstance(obj, Array | MappedNDArray)


def device_view(host: NDArray[Any], stream: object = 0) -> Array:
    """A device array on the memory of `host`. If the device cannot reach that, each launch copies it."""
    return Array._of(Strided._around(host, current_gpu()), stream)
