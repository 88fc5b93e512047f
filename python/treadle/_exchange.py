"""Arrays and streams of other libraries, through DLPack and `__cuda_array_interface__`.

Every exchange is put in order with the device's default queue, which keeps in order with all our others.
"""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._devices import Device, Queue
from ._layout import new_layout
from ._native import Strided, Tensor, adapter, current_gpu, to_capsule
from .errors import DeviceError

# DLPack's numbers for each adapter's memory. The first is the one that we give.
_DLPACK_TYPES = {"cpu": (1, 3, 11), "cuda": (2, 13), "opencl": (4,), "hip": (10,)}
# How both protocols spell the default stream.
_DEFAULT_STREAMS = {"cuda": 1, "hip": 0}
_PER_THREAD_STREAM = 2
_NO_ORDER = -1
_KEPT_STREAMS = 32
_NUMPY_IMPORTS_READ_ONLY = np.lib.NumpyVersion(np.__version__) < "2.2.5"
# Where PyTorch's and CuPy's streams keep their handles, in the releases that lack `__cuda_stream__`.
_STREAM_HANDLES = ("cuda_stream", "ptr")

# Making a queue is slow, and programs pass the same stream to every launch.
_adopted: dict[tuple[Device, int], Queue] = {}


def is_on_gpu(array: Any) -> bool:
    """Whether `array` is another library's, in memory that NumPy cannot read."""
    if hasattr(type(array), "__dlpack_device__"):
        return array.__dlpack_device__()[0] not in _DLPACK_TYPES["cpu"]
    return hasattr(array, "__cuda_array_interface__")


def share(array: Any, *, is_ordered: bool = True) -> Strided | NDArray[Any]:
    """The same memory as another library's array: a NumPy array, if that is the host's."""
    if not is_on_gpu(array):
        return _from_host_dlpack(array)
    has_dlpack = hasattr(type(array), "__dlpack__")
    interface = getattr(array, "__cuda_array_interface__", None)
    # An interface without a stream says nothing of unfinished work, and DLPack 0 cannot say "read-only".
    if not has_dlpack or (interface and "stream" in interface):
        return from_interface(interface, array, is_ordered=is_ordered)
    return _from_dlpack(array, is_read_only=bool(interface and interface["data"][1]))


def from_interface(interface: Any, owner: object, *, is_ordered: bool = True) -> Strided:
    """The memory that a `__cuda_array_interface__` describes, which is valid while `owner` lives."""
    unusable = f"this {type(owner).__name__} is in a GPU's memory that Treadle cannot use"
    if not isinstance(interface, dict) or not interface.keys() >= {"data", "shape", "typestr"}:
        raise DeviceError(f"{unusable}: its `__cuda_array_interface__` needs `data`, `shape` and `typestr`")
    if interface.get("mask") is not None:
        raise TypeError("a kernel would not see the mask of this `__cuda_array_interface__`")
    stream = interface.get("stream")
    if stream == 0:
        raise ValueError("the stream of a `__cuda_array_interface__` cannot be 0, which is ambiguous")
    dtype = np.dtype(interface["typestr"])
    if dtype.kind == "V" and "descr" in interface:
        dtype = np.lib.format.descr_to_dtype(interface["descr"])
    dtype, shape, strides = new_layout(interface["shape"], dtype, None, "C")
    address, is_read_only = interface["data"]
    place = (address or 0, 0, not is_read_only), dtype, shape, interface.get("strides") or strides
    refusals = []
    # The interface does not name the device.
    for device in _interface_devices():
        try:
            elements = Strided._adopt(device, *place, owner)
        except DeviceError as error:
            refusals.append(f"{device.id}: {error}")
        else:
            if is_ordered:
                _follow(device, None if stream == _DEFAULT_STREAMS["cuda"] else stream)
            return elements
    reasons = "; ".join(refusals) or "`treadle devices` says why there is no such device"
    raise DeviceError(f"{unusable}: {reasons}")


def _follow(device: Device, stream: int | None = None) -> None:
    """Puts all our queues behind what other libraries have given to a stream, or else to the default one."""
    queue = device.default_queue
    queue._after_native(queue.native if stream is None else stream)


def _interface_devices() -> Iterator[Device]:
    """The likeliest first, so that no other vendor's library is loaded."""
    current = current_gpu()
    if current.backend in _DEFAULT_STREAMS:
        yield current
    for backend in _DEFAULT_STREAMS:
        yield from (device for device in adapter(backend)[0] if device != current)


def _from_host_dlpack(array: Any) -> NDArray[Any]:
    host = np.from_dlpack(array)
    if not _NUMPY_IMPORTS_READ_ONLY:
        return host
    # As later releases decide it: only a capsule with a version can say that it may be written.
    try:
        capsule = array.__dlpack__(max_version=(1, 0))
    except TypeError:
        return host
    if "dltensor_versioned" not in repr(capsule) or not Tensor(capsule).data[2]:
        return host
    interface = {**host.__array_interface__, "data": (host.ctypes.data, False)}
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=host))


def _from_dlpack(array: Any, *, is_read_only: bool) -> Strided:
    kind, number = array.__dlpack_device__()
    backend = next((name for name, kinds in _DLPACK_TYPES.items() if kind in kinds), None)
    if backend is None:
        raise BufferError(f"Treadle has no adapter for DLPack's device type {int(kind)}")
    device, stream = Device(f"{backend}:{number}"), _DEFAULT_STREAMS.get(backend)
    try:
        capsule = array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:
        # The protocol's own way to find a producer from before version 1.0.
        capsule = array.__dlpack__(stream=stream)
    tensor = Tensor(capsule)
    native, offset, is_writable = tensor.data
    _follow(device)
    data = native, offset, is_writable and not is_read_only
    return Strided._adopt(device, data, tensor.dtype, tensor.shape, tensor.strides, tensor)


def interface_of(array: Strided) -> dict[str, Any]:
    """Version 3 of `__cuda_array_interface__`."""
    device = array._home
    if device.backend not in _DEFAULT_STREAMS:
        raise AttributeError(f"an array in the memory of {device.id} has no `__cuda_array_interface__`")
    # The event puts the default stream behind all others. HIP's has no number that the interface allows.
    event, stream = device.default_queue.record(), _DEFAULT_STREAMS[device.backend] or None
    if stream is None:
        event.wait()
    native, offset, _ = array._export()
    return {
        "version": 3,
        "data": (native + offset if array.size else 0, not array._is_writable),
        "shape": array.shape,
        "strides": None if array.is_c_contiguous() else array.strides,
        "typestr": array.dtype.str,
        "descr": array.dtype.descr,
        "stream": stream,
    }


def dlpack_device(array: Strided) -> tuple[int, int]:
    return _DLPACK_TYPES[array._home.backend][0], array._home.number


def capsule_of(array: Strided, stream: int | None, max_version: tuple[int, int] | None) -> object:
    """Of an array in a device's own memory, which is ready for whatever is next given to `stream`."""
    device = array._home
    queue, default = device.default_queue, _DEFAULT_STREAMS.get(device.backend)
    if default is None:
        if stream not in (None, _NO_ORDER):
            raise ValueError(f"DLPack has no streams on {device.id}, and got {stream!r}")
        queue.wait()
    elif stream in (None, default):
        queue.record()
    elif stream != _NO_ORDER:
        if not isinstance(stream, int) or stream < _PER_THREAD_STREAM + (device.backend == "hip"):
            raise ValueError(f"DLPack does not allow the stream {stream!r} on {device.id}")
        queue._before_native(stream)
    return to_capsule(array, dlpack_device(array)[0], max_version is not None and max_version[0] >= 1)


def as_queue(stream: Any) -> Queue | None:
    """The queue for a stream of ours or of another library. The default stream of any device is None."""
    if isinstance(stream, Queue):
        return None if stream == stream.device.default_queue else stream
    if not stream:
        return None
    if protocol := getattr(stream, "__cuda_stream__", None):
        return adopt_stream((protocol() if callable(protocol) else protocol)[1], stream)
    if not hasattr(stream, "synchronize"):
        raise TypeError(f"`stream` must be a stream or 0, not {type(stream).__name__} {stream!r}")
    for name in _STREAM_HANDLES:
        if isinstance(handle := getattr(stream, name, None), int):
            return adopt_stream(handle, stream)
    stream.synchronize()
    return None


def adopt_stream(handle: int, owner: object) -> Queue | None:
    """The current GPU's stream with this handle. The legacy default stream can stand for CUDA's other one."""
    device = current_gpu()
    if handle <= _PER_THREAD_STREAM or device.backend not in _DEFAULT_STREAMS:
        return None
    queue = _adopted.pop((device, handle), None) or Queue(device, native=handle, owner=owner)
    _adopted[device, handle] = queue
    for oldest in list(_adopted)[:-_KEPT_STREAMS]:
        _adopted.pop(oldest, None)
    return queue
