"""dpctl's devices and queues."""

from enum import Enum

from .. import _devices
from ..errors import DeviceError

__all__ = [
    *("SyclDevice", "SyclDeviceCreationError", "SyclQueue", "SyclQueueCreationError", "device_type"),
    *("get_devices", "get_num_devices", "has_cpu_devices", "has_gpu_devices", "lsplatform"),
    *("select_cpu_device", "select_default_device", "select_gpu_device"),
]

SyclDeviceCreationError = SyclQueueCreationError = DeviceError


class device_type(Enum):
    all = "all"
    accelerator = "accelerator"
    cpu = "cpu"
    gpu = "gpu"


class SyclDevice(_devices.Device):
    """It also serves as the `device` of an array, which dpctl gives a class of its own."""

    filter_string = "opencl:cpu:0"
    device_type = device_type.cpu
    is_cpu = has_aspect_cpu = has_aspect_fp16 = has_aspect_fp64 = has_aspect_atomic64 = True
    is_gpu = has_aspect_gpu = is_accelerator = False
    max_work_group_size = 1024
    max_work_item_dims = 3
    local_mem_size = 48 * 1024

    def __init__(self, arg: object = None) -> None:
        """`arg` is a device, a queue, one of Treadle's ids or a SYCL filter such as "opencl:gpu,cpu"."""
        if isinstance(arg, SyclQueue):
            arg = arg.sycl_device
        elif isinstance(arg, str) and any(map(self._matches, arg.split(","))):
            arg = "cpu"
        vars(self).update(vars(_devices.device(arg)))  # type: ignore[arg-type]

    def _matches(self, selector: str) -> bool:
        return set(selector.split(":")) <= set(self.filter_string.split(":"))

    @property
    def max_compute_units(self) -> int:
        return self.compute_units

    @property
    def global_mem_size(self) -> int:
        return self.memory()[1]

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


class SyclQueue:
    """A launch is over when it returns, so the queues of a device are all alike."""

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
    wanted = {getattr(part, "value", part) for part in (backend, device_type)} - {"all"}
    devices = map(SyclDevice, _devices.devices())
    return [device for device in devices if wanted <= set(device.filter_string.split(":"))]


def get_num_devices(backend: Enum | str = "all", device_type: Enum | str = "all") -> int:
    return len(get_devices(backend, device_type))


def has_cpu_devices() -> bool:
    return bool(get_devices(device_type="cpu"))


def has_gpu_devices() -> bool:
    return bool(get_devices(device_type="gpu"))


def lsplatform(verbosity: int = 0) -> None:
    for device in get_devices():
        device.print_device_info()
