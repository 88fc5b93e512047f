"""The devices that arrays live on and kernels run on."""

import atexit
import sys
from contextlib import ExitStack

from ._native import Device, Event, Queue, adapter, adapter_names, devices_in_use

__all__ = ["Device", "Event", "Queue", "device", "devices"]


def devices() -> list[Device]:
    """Every device that Treadle can use, with the CPU first. This loads the vendors' libraries."""
    return [each for name in adapter_names() for each in adapter(name)[0]]


def device(wanted: Device | str | None = None, /) -> Device:
    """The device with an id, an adapter's first, or the first "gpu". `DeviceError` says why there is none.

    The default is that of the enclosing `with`, else `TREADLE_DEVICE`, else the CPU.
    """
    return wanted if isinstance(wanted, Device) else Device(wanted)


@atexit.register
def _finish() -> None:
    """Shows what the last launches print and raise. Some drivers crash if the process ends under them."""
    if getattr(sys, "last_type", None) is not KeyboardInterrupt:
        with ExitStack() as waits:
            for each in devices_in_use():
                waits.callback(each.wait)
