"""Treadle runs numeric Python kernels on every SIMD lane and core."""

from typing import TYPE_CHECKING

from . import errors, kernel_api, types
from ._functions import DeviceFunction, Kernel, device_func, kernel
from ._native import VERSION, Explanation, Range, Remark, call_kernel, typeof
from ._source import from_source
from .errors import TypingError
from .kernel_api import (
    AddressSpace,
    AtomicRef,
    Group,
    Item,
    LocalAccessor,
    MemoryOrder,
    MemoryScope,
    NdItem,
    NdRange,
    PrivateArray,
    atomic_fence,
    group_barrier,
)
from .types import *  # noqa: F403

__version__ = VERSION

__all__ = [
    "DeviceFunction",
    "Explanation",
    "Item",
    "AddressSpace",
    "AtomicRef",
    "Group",
    "LocalAccessor",
    "MemoryOrder",
    "MemoryScope",
    "NdItem",
    "NdRange",
    "PrivateArray",
    "atomic_fence",
    "group_barrier",
    "Kernel",
    "Range",
    "Remark",
    "TypingError",
    "call_kernel",
    "device_func",
    "errors",
    "extending",
    "from_source",
    "kernel",
    "kernel_api",
    "typeof",
    "types",
]
__all__ += types.__all__

# These load on first use. `import *` leaves out all but `extending`, or it would hide NumPy's `zeros`.
if TYPE_CHECKING:
    from . import cuda as cuda
    from . import extending
    from ._devices import *  # noqa: F403
    from .arrays import *  # noqa: F403
else:
    _LAZY_MODULES = {"arrays", "cuda", "extending"}
    _LAZY_NAMES = {
        "_devices": {"Device", "device", "devices"},
        "arrays": {
            *("Array", "arange", "asarray", "asnumpy", "empty", "empty_like", "full", "full_like"),
            *("ones", "ones_like", "zeros", "zeros_like"),
        },
    }

    def __getattr__(name):
        from importlib import import_module

        if name in _LAZY_MODULES:
            return import_module(f"{__name__}.{name}")
        for module, names in _LAZY_NAMES.items():
            if name in names:
                return globals().setdefault(name, getattr(import_module(f"{__name__}.{module}"), name))
        raise AttributeError(f"module 'treadle' has no attribute {name!r}")
