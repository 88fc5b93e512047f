"""The device as CUDA programs see it: its number, limits and context."""

import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any, NamedTuple, Self, TypeVar

from .. import _devices
from .._native import adapter, current_gpu, limits, select_gpu
from .._scheduler import WARP_SIZE
from ..errors import CudaSupportError, DeviceError
from ._streams import Stream, event

__all__ = [
    "Context", "Device", "MemoryInfo", "close", "cuda_error", "current_context", "defer_cleanup", "detect",
    "get_current_device", "gpus", "is_available", "is_float16_supported", "is_supported_version",
    "list_devices", "profile_start", "profile_stop", "profiling", "require_context", "select_device",
]  # fmt: skip

_T = TypeVar("_T")
_LIMITS = limits()


class Device:
    """A device with the lower of its own limits and CUDA's, so that a launch that is sized from them fits."""

    MAX_BLOCK_DIM_Z = 64
    MAX_GRID_DIM_X = 2**31 - 1
    MAX_GRID_DIM_Y = MAX_GRID_DIM_Z = 2**16 - 1
    MAX_THREADS_PER_MULTI_PROCESSOR = 2048
    MAX_REGISTERS_PER_BLOCK = MAX_REGISTERS_PER_MULTIPROCESSOR = TOTAL_CONSTANT_MEMORY = 64 * 1024
    WARP_SIZE = WARP_SIZE
    supports_float16 = True
    CAN_MAP_HOST_MEMORY = CONCURRENT_MANAGED_ACCESS = MANAGED_MEMORY = UNIFIED_ADDRESSING = 1
    ASYNC_ENGINE_COUNT = COMPUTE_MODE = CONCURRENT_KERNELS = GPU_OVERLAP = KERNEL_EXEC_TIMEOUT = 0
    IS_MULTI_GPU_BOARD = PCI_BUS_ID = PCI_DEVICE_ID = PCI_DOMAIN_ID = TCC_DRIVER = 0
    SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO = 2

    def __init__(self, device: _devices.Device) -> None:
        self.id = device.number
        self.uuid = device.id
        # Bytes, as in Numba: programs decode it.
        self.name = device.name.encode()
        self.primary_context = Context(self)
        self._device = device
        # Elsewhere it is the first to have every operation on warps that kernels can use.
        capability = int(device.architecture.removeprefix("sm_")) if device.backend == "cuda" else 70
        self.compute_capability = divmod(capability, 10)
        self.COMPUTE_CAPABILITY_MAJOR, self.COMPUTE_CAPABILITY_MINOR = self.compute_capability
        self.MULTIPROCESSOR_COUNT = device.compute_units
        self.MAX_THREADS_PER_BLOCK = min(_LIMITS["threads_per_block"], device.max_group_size)
        self.MAX_BLOCK_DIM_X = self.MAX_BLOCK_DIM_Y = self.MAX_THREADS_PER_BLOCK
        self.MAX_SHARED_MEMORY_PER_BLOCK = min(_LIMITS["static_shared_bytes"], device.max_local_bytes)
        self.MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = min(_LIMITS["shared_bytes"], device.max_local_bytes)
        self.MAX_SHARED_MEMORY_PER_MULTIPROCESSOR = self.MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
        self.COOPERATIVE_LAUNCH = int(device.max_cooperating_groups > 1)
        self.INTEGRATED = self.PAGEABLE_MEMORY_ACCESS = int(device.backend == "cpu")

    def get_primary_context(self) -> "Context":
        return self.primary_context

    def reset(self) -> None:
        """Waits, and frees the memory of dropped arrays. The others stay valid."""
        self._device.release_memory()

    def __enter__(self) -> Self:
        self._device.__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        self._device.__exit__()

    def __repr__(self) -> str:
        return f"<CUDA device {self.id}: {self._device.name}>"


class MemoryInfo(NamedTuple):
    """In bytes."""

    free: int
    total: int


class _Deallocations:
    """Programs clear this to get back the memory of the arrays that they have dropped."""

    def __init__(self, device: Device) -> None:
        self.clear = device.reset

    def __len__(self) -> int:
        return 0


class Context:
    """What a program holds on a device."""

    create_event = staticmethod(event)

    def __init__(self, device: Device) -> None:
        self.device = device
        self.deallocations = _Deallocations(device)

    def create_stream(self) -> Stream:
        return Stream(self.device._device)

    def get_default_stream(self) -> Stream:
        return Stream(self.device._device.default_queue)

    def synchronize(self) -> None:
        self.device._device.wait()

    def get_memory_info(self) -> MemoryInfo:
        return MemoryInfo(*self.device._device.memory())

    def defer_cleanup(self) -> AbstractContextManager[None]:
        return defer_cleanup()

    def reset(self) -> None:
        self.device.reset()


_as_cuda = cache(Device)


class _DeviceList(Sequence[Device]):
    """The current device, and the others of its adapter."""

    def __getitem__(self, index: Any) -> Any:
        return self.lst[index]

    def __len__(self) -> int:
        return len(self.lst)

    def __repr__(self) -> str:
        return repr(self.lst)

    @property
    def current(self) -> Device:
        return get_current_device()

    @property
    def lst(self) -> list[Device]:
        return [_as_cuda(device) for device in adapter(current_gpu().backend)[0]]


gpus = _DeviceList()


def list_devices() -> _DeviceList:
    return gpus


def select_device(device_id: int) -> Device:
    """Makes a device current in this thread, and gives it."""
    if device_id not in range(len(gpus)):
        raise CudaSupportError(
            f"there is no device {device_id!r}: Treadle can use {', '.join(map(str, gpus))}"
        )
    device: Device = gpus[device_id]
    select_gpu(device._device)
    return device


def get_current_device() -> Device:
    return _as_cuda(current_gpu())


def current_context(devnum: int | None = None) -> Context:
    return (get_current_device() if devnum is None else select_device(devnum)).primary_context


def close() -> None:
    """Resets every device, and undoes `select_device`."""
    for device in gpus:
        device.reset()
    select_gpu(None)


def is_available() -> bool:
    """Whether there is a GPU or `TREADLE_DEVICE` is set. Kernels run either way.

    Libraries ask this to choose between their kernels and their own code for the CPU.
    """
    if os.environ.get("TREADLE_DEVICE"):
        return True
    try:
        return _devices.device("gpu").is_gpu
    except DeviceError:
        return False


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
    """The memory of a dropped array goes to a pool, so there is nothing to put off."""
    return nullcontext()


def profile_start() -> None:
    """Does nothing: a profiler sees the whole program."""


def profile_stop() -> None:
    """Does nothing."""


@contextmanager
def profiling() -> Iterator[None]:
    profile_start()
    yield
    profile_stop()
