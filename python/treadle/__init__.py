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
    get_num_threads,
    get_thread_id,
    set_num_threads,
    typeof,
)
from ._njit import Dispatcher, dpjit, jit, njit
from ._parallel import (
    get_parallel_chunksize,
    literal_unroll,
    literally,
    parallel_chunksize,
    pndindex,
    prange,
    set_parallel_chunksize,
)
from ._source import from_source
from .errors import TypingError
from .types import *  # noqa: F403
from .types import from_dtype, optional

__version__ = VERSION

__all__ = [
    "AddressSpace",
    "AtomicRef",
    "DeviceFunction",
    "Dispatcher",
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
    "dpjit",
    "errors",
    "extending",
    "from_dtype",
    "from_source",
    "get_num_threads",
    "get_parallel_chunksize",
    "get_thread_id",
    "group_barrier",
    "guvectorize",
    "jit",
    "kernel",
    "kernel_api",
    "literal_unroll",
    "literally",
    "njit",
    "optional",
    "parallel_chunksize",
    "pndindex",
    "portable",
    "prange",
    "set_num_threads",
    "set_parallel_chunksize",
    "stencil",
    "typeof",
    "types",
    "vectorize",
]
__all__ += types.__all__

# These load on first use. `import *` leaves out the arrays, or it would hide NumPy's `zeros`.
if TYPE_CHECKING:
    from . import algorithms as algorithms
    from . import counters as counters
    from . import cuda as cuda
    from . import extending, kernel_api
    from . import typed as typed
    from ._devices import *  # noqa: F403
    from ._gufuncs import guvectorize
    from ._portable import portable
    from ._stencil import stencil
    from ._ufuncs import vectorize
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
    _LAZY_MODULES = {"algorithms", "arrays", "counters", "cuda", "extending", "kernel_api", "typed"}
    _LAZY_NAMES = {
        "_devices": {"Device", "Event", "Queue", "device", "devices"},
        "_gufuncs": {"guvectorize"},
        "_portable": {"portable"},
        "_stencil": {"stencil"},
        "_ufuncs": {"vectorize"},
        "arrays": {
            *("Array", "arange", "asarray", "asnumpy", "empty", "empty_like", "from_dlpack"),
            *("full", "full_like", "ones", "ones_like", "zeros", "zeros_like"),
        },
        "kernel_api": {
            *("AddressSpace", "AtomicRef", "Group", "Item", "MemoryOrder", "MemoryScope", "NdItem"),
            *("PrivateArray", "atomic_fence", "group_barrier"),
        },
    }

    def __dir__():
        return set(globals()).union(_LAZY_MODULES, *_LAZY_NAMES.values())

    def __getattr__(name):
        from importlib import import_module

        if name in _LAZY_MODULES:
            return import_module(f"{__name__}.{name}")
        for module, names in _LAZY_NAMES.items():
            if name in names:
                return globals().setdefault(name, getattr(import_module(f"{__name__}.{module}"), name))
        raise AttributeError(f"module 'treadle' has no attribute {name!r}")
