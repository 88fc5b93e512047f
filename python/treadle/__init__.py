"""Treadle runs numeric Python kernels on every SIMD lane and core."""

from typing import TYPE_CHECKING

from . import errors, kernel_api, types
from ._functions import DeviceFunction, Kernel, device_func, kernel
from ._native import VERSION, Explanation, Range, Remark, call_kernel, typeof
from ._source import from_source
from .errors import TypingError
from .kernel_api import Item
from .types import *  # noqa: F403

__version__ = VERSION

__all__ = [
    "DeviceFunction",
    "Explanation",
    "Item",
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

if TYPE_CHECKING:
    from . import extending
else:
    _LAZY_MODULES = {"extending"}

    def __getattr__(name):
        if name not in _LAZY_MODULES:
            raise AttributeError(f"module 'treadle' has no attribute {name!r}")
        from importlib import import_module

        return import_module(f"{__name__}.{name}")
