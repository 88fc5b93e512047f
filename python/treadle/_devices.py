"""The devices that arrays live on and kernels run on."""

import os
import platform
from functools import cache
from pathlib import Path
from typing import Self

from .errors import DeviceError

__all__ = ["Device", "device", "devices"]


class Device:
    """Something that runs kernels. `id` is its back end and its number there, as in "cpu:0"."""

    def __init__(self, backend: str, number: int, name: str) -> None:
        self.id = f"{backend}:{number}"
        self.backend = backend
        self.name = name

    @property
    def compute_units(self) -> int:
        """How many work-groups can run at once."""
        return len(os.sched_getaffinity(0))

    def memory(self) -> tuple[int, int]:
        """The bytes of memory that are free, and the bytes in all."""
        fields = _fields("/proc/meminfo")
        free, total = (1024 * int(fields[name].split()[0]) for name in ("MemAvailable", "MemTotal"))
        return free, total

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        """The one device is the default before and after."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and other.id == self.id

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        return f"<Device {self.id}: {self.name}>"


def devices() -> list[Device]:
    """Every device that Treadle can use."""
    return [_cpu()]


def device(wanted: Device | str | None = None, /) -> Device:
    """The device with an id, or a back end's first. The default is `TREADLE_DEVICE`, or else the CPU."""
    if isinstance(wanted, Device):
        return wanted
    if not isinstance(wanted, str | None):
        raise TypeError(f"a device is a `Device` or an id such as 'cpu:0', not {type(wanted).__name__}")
    name = (os.environ.get("TREADLE_DEVICE") or "cpu") if wanted is None else wanted
    for each in devices():
        if name in (each.id, each.backend):
            return each
    origin = ", which TREADLE_DEVICE names" if wanted is None else ""
    known = ", ".join(each.id for each in devices())
    raise DeviceError(f"there is no device {name!r}{origin}: Treadle can use {known}")


@cache
def _cpu() -> Device:
    # Linux gives AArch64 processors no name.
    return Device("cpu", 0, _fields("/proc/cpuinfo").get("model name", platform.machine()))


def _fields(path: str) -> dict[str, str]:
    lines = (line.partition(":") for line in Path(path).read_text().splitlines())
    return {name.strip(): value.strip() for name, _, value in lines}
