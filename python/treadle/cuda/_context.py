"""The device as CUDA programs see it: its number, limits and context."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import NamedTuple, Self, TypeVar

from .. import _devices
from .._native import limits
from ..errors import CudaSupportError
from ._streams import default_stream, event, stream, synchronize

__all__ = [
    *("Context", "Device", "MemoryInfo", "close", "cuda_error", "current_context", "defer_cleanup", "detect"),
    *("get_current_device", "gpus", "is_available", "is_float16_supported", "is_supported_version"),
    *("list_devices", "profile_start", "profile_stop", "profiling", "require_context", "select_device"),
]

_T = TypeVar("_T")
_LIMITS = limits()


class Device:
    """A device with CUDA's limits, so that a launch that is sized from them suits a GPU too."""

    MAX_THREADS_PER_BLOCK = MAX_BLOCK_DIM_X = MAX_BLOCK_DIM_Y = _LIMITS["threads_per_block"]
    MAX_BLOCK_DIM_Z = 64
    MAX_GRID_DIM_X = 2**31 - 1
    MAX_GRID_DIM_Y = MAX_GRID_DIM_Z = 2**16 - 1
    MAX_THREADS_PER_MULTI_PROCESSOR = 2048
    MAX_SHARED_MEMORY_PER_BLOCK = _LIMITS["static_shared_bytes"]
    MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = MAX_SHARED_MEMORY_PER_MULTIPROCESSOR = _LIMITS["shared_bytes"]
    MAX_REGISTERS_PER_BLOCK = MAX_REGISTERS_PER_MULTIPROCESSOR = TOTAL_CONSTANT_MEMORY = 64 * 1024
    WARP_SIZE = 32
    # The first to have every operation on warps that kernels can use.
    compute_capability = COMPUTE_CAPABILITY_MAJOR, COMPUTE_CAPABILITY_MINOR = 7, 0
    supports_float16 = True
    CAN_MAP_HOST_MEMORY = CONCURRENT_MANAGED_ACCESS = COOPERATIVE_LAUNCH = INTEGRATED = 1
    MANAGED_MEMORY = PAGEABLE_MEMORY_ACCESS = UNIFIED_ADDRESSING = 1
    ASYNC_ENGINE_COUNT = COMPUTE_MODE = CONCURRENT_KERNELS = GPU_OVERLAP = KERNEL_EXEC_TIMEOUT = 0
    IS_MULTI_GPU_BOARD = PCI_BUS_ID = PCI_DEVICE_ID = PCI_DOMAIN_ID = TCC_DRIVER = 0
    SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO = 2

    def __init__(self, number: int, device: _devices.Device) -> None:
        self.id = number
        self.uuid = device.id
        # Bytes, as in Numba: programs decode it.
        self.name = device.name.encode()
        self.primary_context = Context(self)
        self._device = device

    @property
    def MULTIPROCESSOR_COUNT(self) -> int:
        return self._device.compute_units

    def get_primary_context(self) -> "Context":
        return self.primary_context

    def reset(self) -> None:
        """Arrays stay valid, and are freed when nothing refers to them."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        """The one device is current before and after."""

    def __repr__(self) -> str:
        return f"<CUDA device {self.id}: {self._device.name}>"


class MemoryInfo(NamedTuple):
    """In bytes."""

    free: int
    total: int


class Context:
    """What a program holds on a device."""

    create_event = staticmethod(event)
    create_stream = staticmethod(stream)
    get_default_stream = staticmethod(default_stream)
    synchronize = staticmethod(synchronize)

    def __init__(self, device: Device) -> None:
        self.device = device
        # Memory is freed at once, but programs clear this list to hurry it.
        self.deallocations: list[object] = []

    def get_memory_info(self) -> MemoryInfo:
        return MemoryInfo(*self.device._device.memory())

    def defer_cleanup(self) -> AbstractContextManager[None]:
        return defer_cleanup()

    def reset(self) -> None:
        self.device.reset()


class _DeviceList(tuple[Device, ...]):
    @property
    def current(self) -> Device:
        return get_current_device()

    @property
    def lst(self) -> list[Device]:
        return list(self)


gpus = _DeviceList(Device(*each) for each in enumerate(_devices.devices()))


def list_devices() -> _DeviceList:
    return gpus


def select_device(device_id: int) -> Device:
    """Makes a device current, and gives it."""
    if device_id not in range(len(gpus)):
        raise CudaSupportError(
            f"there is no device {device_id!r}: Treadle can use {', '.join(map(str, gpus))}"
        )
    return gpus[device_id]


def get_current_device() -> Device:
    return gpus[_devices.devices().index(_devices.device())]


def current_context(devnum: int | None = None) -> Context:
    return (get_current_device() if devnum is None else select_device(devnum)).primary_context


def close() -> None:
    """Resets every device."""
    for device in gpus:
        device.reset()


def is_available() -> bool:
    """Whether there is a GPU or `TREADLE_DEVICE` is set. Kernels run either way.

    Libraries ask this to choose between their kernels and their own code for the CPU.
    """
    has_gpu = any(device.backend != "cpu" for device in _devices.devices())
    return has_gpu or bool(os.environ.get("TREADLE_DEVICE"))


def cuda_error() -> str | None:
    """Why `is_available` is false, if it is."""
    return None if is_available() else "there is no GPU; set TREADLE_DEVICE=cpu to offer the CPU as one"


def detect() -> bool:
    """Prints the devices, and tells whether kernels can run on any."""
    print(f"Found {len(gpus)} CUDA devices")
    for device in gpus:
        print(f"id {device.id}  {device.name.decode()} ({device.uuid})  [SUPPORTED]")
    return bool(gpus)


def is_supported_version() -> bool:
    return True


def is_float16_supported() -> bool:
    return get_current_device().supports_float16


def require_context(fn: _T) -> _T:
    """A decorator that has nothing to add: there is always a context."""
    return fn


def defer_cleanup() -> AbstractContextManager[None]:
    """Freeing memory never waits for the device, so there is nothing to put off."""
    return nullcontext()


def profile_start() -> None:
    """Starts NVIDIA's profiler, which sees nothing of a CPU."""


def profile_stop() -> None:
    """Stops NVIDIA's profiler."""


@contextmanager
def profiling() -> Iterator[None]:
    profile_start()
    yield
    profile_stop()
