"""dpctl's devices and queues."""

from collections.abc import Iterator
from enum import Enum
from typing import Self

from .. import _devices
from ..errors import DeviceError

__all__ = [
    "SyclDevice", "SyclDeviceCreationError", "SyclEvent", "SyclQueue", "SyclQueueCreationError",
    "device_type", "get_devices", "get_num_devices", "has_cpu_devices", "has_gpu_devices", "lsplatform",
    "select_cpu_device", "select_default_device", "select_gpu_device",
]  # fmt: skip

SyclDeviceCreationError = SyclQueueCreationError = DeviceError
SyclEvent = _devices.Event


class device_type(Enum):
    all = "all"
    accelerator = "accelerator"
    cpu = "cpu"
    gpu = "gpu"


_DeviceType = device_type


class SyclDevice(_devices.Device):
    """It also serves as the `device` of an array, which dpctl gives a class of its own."""

    has_aspect_fp16 = has_aspect_atomic64 = True
    is_accelerator = False
    max_work_item_dims = 3

    def __new__(cls, arg: object = None) -> Self:
        """`arg` is a device, a queue, one of Treadle's ids or a SYCL filter such as "opencl:gpu,cpu"."""
        if isinstance(arg, SyclQueue):
            arg = arg.sycl_device
        elif isinstance(arg, str) and not _is_id(arg):
            matches = (each for selector in arg.split(",") for each in _matching(set(selector.split(":"))))
            arg = next(matches, arg)
        return super().__new__(cls, arg)  # type: ignore[arg-type]

    @property
    def device_type(self) -> _DeviceType:
        return device_type.gpu if self.is_gpu else device_type.cpu

    @property
    def filter_string(self) -> str:
        """The CPU is one of OpenCL's devices to a SYCL program."""
        return f"{'opencl' if self.backend == 'cpu' else self.backend}:{self.device_type.value}:{self.number}"

    @property
    def is_cpu(self) -> bool:
        return not self.is_gpu

    has_aspect_cpu = is_cpu

    @property
    def has_aspect_gpu(self) -> bool:
        return self.is_gpu

    @property
    def has_aspect_fp64(self) -> bool:
        return self.has_float64

    @property
    def max_work_group_size(self) -> int:
        return min(self.max_group_size, 1024)

    @property
    def local_mem_size(self) -> int:
        return min(self.max_local_bytes, 48 * 1024)

    @property
    def max_compute_units(self) -> int:
        return self.compute_units

    @property
    def global_mem_size(self) -> int:
        return self.memory_bytes

    @property
    def sycl_device(self) -> "SyclDevice":
        return self

    @property
    def sycl_queue(self) -> "SyclQueue":
        return SyclQueue(self)

    def get_filter_string(self, include_backend: bool = True, include_device_type: bool = True) -> str:
        wanted = (include_backend, include_device_type, True)
        return ":".join(
            part for part, keep in zip(self.filter_string.split(":"), wanted, strict=True) if keep
        )

    def print_device_info(self) -> None:
        print(f"    Name            {self.name}\n    Filter string   {self.filter_string}\n")


def _is_id(selector: str) -> bool:
    backend, _, number = selector.partition(":")
    return backend in ("cpu", "cuda", "hip", "opencl") and (number.isdigit() or not number)


def _matching(parts: set[str]) -> Iterator[SyclDevice]:
    """The default comes first. Other devices that are the same CPU again are left out."""

    def candidates() -> Iterator[_devices.Device]:
        yield (default := _devices.device())
        yield from [cpu] if (cpu := _devices.device("cpu")) != default and default.is_gpu else []
        yield from (each for each in _devices.devices() if each.is_gpu and each != default)

    return (each for each in map(SyclDevice, candidates()) if parts <= set(each.filter_string.split(":")))


class SyclQueue:
    """Each stands for its device's default queue, so they are all alike."""

    is_in_order = True

    def __init__(self, device: object = None, /, *, property: object = None) -> None:
        self.sycl_device = SyclDevice(device)
        self.name = self.sycl_device.name

    def get_sycl_device(self) -> SyclDevice:
        return self.sycl_device

    def print_device_info(self) -> None:
        self.sycl_device.print_device_info()

    def wait(self) -> None:
        """Waits for all the work in the queue."""
        self.sycl_device.wait()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SyclQueue) and other.sycl_device == self.sycl_device

    def __hash__(self) -> int:
        return hash(self.sycl_device)


def select_default_device() -> SyclDevice:
    return SyclDevice()


def select_cpu_device() -> SyclDevice:
    return SyclDevice("cpu")


def select_gpu_device() -> SyclDevice:
    return SyclDevice("gpu")


def get_devices(backend: Enum | str = "all", device_type: Enum | str = "all") -> list[SyclDevice]:
    return list(_matching({getattr(part, "value", str(part)) for part in (backend, device_type)} - {"all"}))


def get_num_devices(backend: Enum | str = "all", device_type: Enum | str = "all") -> int:
    return len(get_devices(backend, device_type))


def has_cpu_devices() -> bool:
    return bool(get_devices(device_type="cpu"))


def has_gpu_devices() -> bool:
    return bool(get_devices(device_type="gpu"))


def lsplatform(verbosity: int = 0) -> None:
    for device in get_devices():
        device.print_device_info()
