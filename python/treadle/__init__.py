"""Treadle runs numeric Python kernels on every SIMD lane, core and GPU."""

from typing import TYPE_CHECKING

from . import errors, types
from ._functions import DeviceFunction, Kernel, device_func, kernel
from ._native import (
    VERSION,
    Explanation,
    LocalAccessor,
    NdRange,
    Range,
    Remark,
    call_kernel,
    call_kernel_async,
    typeof,
)
from ._source import from_source
from .errors import TypingError
from .types import *  # noqa: F403
from .types import from_dtype

__version__ = VERSION

__all__ = [
    "AddressSpace",
    "AtomicRef",
    "DeviceFunction",
    "Explanation",
    "Group",
    "Item",
    "Kernel",
    "LocalAccessor",
    "MemoryOrder",
    "MemoryScope",
    "NdItem",
    "NdRange",
    "PrivateArray",
    "Range",
    "Remark",
    "TypingError",
    "atomic_fence",
    "call_kernel",
    "call_kernel_async",
    "device_func",
    "errors",
    "extending",
    "from_dtype",
    "from_source",
    "group_barrier",
    "kernel",
    "kernel_api",
    "typeof",
    "types",
]
__all__ += types.__all__

# These load on first use. `import *` leaves out the arrays, or it would hide NumPy's `zeros`.
if TYPE_CHECKING:
    from . import cuda as cuda
    from . import extending, kernel_api
    from ._devices import *  # noqa: F403
    from .arrays import *  # noqa: F403
    from .kernel_api import (
        AddressSpace,
        AtomicRef,
        Group,
        Item,
        MemoryOrder,
        MemoryScope,
        NdItem,
        PrivateArray,
        atomic_fence,
        group_barrier,
    )
else:
    _LAZY_MODULES = {"arrays", "cuda", "extending", "kernel_api"}
    _LAZY_NAMES = {
        "_devices": {"Device", "Event", "Queue", "device", "devices"},
        "arrays": {
            *("Array", "arange", "asarray", "asnumpy", "empty", "empty_like", "from_dlpack"),
            *("full", "full_like", "ones", "ones_like", "zeros", "zeros_like"),
        },
        "kernel_api": {
            *("AddressSpace", "AtomicRef", "Group", "Item", "MemoryOrder", "MemoryScope", "NdItem"),
            *("PrivateArray", "atomic_fence", "group_barrier"),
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
