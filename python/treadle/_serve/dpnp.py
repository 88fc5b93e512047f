"""The arrays of `dpnp` and `dpctl.tensor`, and their constructors.

The other functions of both are NumPy's own, which kernels know. These arrays take part in NumPy's
protocols, so that results stay on the device. They are in memory that the host shares, where NumPy works.
"""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any, Self

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from .. import arrays
from .._array import Array, unwrap
from .._native import Strided
from ..arrays import asnumpy
from .dpctl import SyclDevice, SyclQueue

__all__ = [*arrays.__all__[1:], "array", "eye", "linspace", "ndarray"]


class ndarray(Array, NDArrayOperatorsMixin):
    """An `Array` with NumPy's operators and methods."""

    _memory_kind = "shared"
    usm_type = "device"

    @property
    def device(self) -> SyclDevice:
        return SyclDevice(super().device)

    @property
    def sycl_device(self) -> SyclDevice:
        return self.device

    @property
    def sycl_queue(self) -> SyclQueue:
        return self.device.sycl_queue

    def asnumpy(self) -> Any:
        return asnumpy(self)

    def get_array(self) -> Self:
        return self

    def to_device(self, target: object, /, stream: object = None) -> Any:
        return asarray(self, device=target)

    def _derive(self, elements: Strided, stream: object = 0) -> Self:
        is_shared = elements._on_host() is not None
        derived = super()._derive(
            elements if is_shared else self._copy_of(elements, "K", elements.device), stream
        )
        derived.usm_type = self.usm_type
        return derived

    def _apply(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Calls one of NumPy's functions on the arrays' memory."""
        result = function(*unwrap(args), **{name: unwrap(value) for name, value in kwargs.items()})
        out = kwargs.get("out")
        if out is None:
            return self._wrap(result)
        return out[0] if isinstance(out, tuple) and len(out) == 1 else out

    def _wrap(self, result: Any) -> Any:
        if type(result) in (tuple, list):
            return type(result)(map(self._wrap, result))
        return self._from_host(result) if isinstance(result, np.ndarray) else result

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *args: Any, **kwargs: Any) -> Any:
        return self._apply(getattr(ufunc, method), *args, **kwargs)

    def __array_function__(self, function: Any, types: object, args: Any, kwargs: Any) -> Any:
        return self._apply(function, *args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"Treadle's dpnp arrays do not have `{name}`")
        found = getattr(self._host, name)
        return partial(self._apply, found) if callable(found) else self._wrap(found)

    def __bool__(self) -> bool:
        return bool(self._host)

    def __int__(self) -> int:
        return int(self._host.item())

    def __index__(self) -> int:
        return self._host.__index__()

    def __format__(self, specification: str) -> str:
        return format(self._host, specification)

    def __float__(self) -> float:
        return float(self._host.item())

    def __complex__(self) -> complex:
        return complex(self._host.item())

    def __str__(self) -> str:
        return str(self._host)

    def __repr__(self) -> str:
        return repr(self._host)


usm_ndarray = dpnp_array = ndarray


def placing(construct: Callable[..., Any]) -> Callable[..., Any]:
    """Adds SYCL's options to a constructor of Treadle's or of NumPy's."""

    @wraps(construct)
    def place(
        *args: Any,
        device: object = None,
        usm_type: str | None = None,
        sycl_queue: object = None,
        **options: Any,
    ) -> Any:
        if usm_type not in (None, "device", "shared", "host"):
            raise ValueError(f"`usm_type` is 'device', 'shared' or 'host', not {usm_type!r}")
        model = args[0] if args and isinstance(args[0], ndarray) else None
        target = SyclDevice(sycl_queue or device or getattr(model, "device", None))
        # dpnp takes None for any option's default.
        with target:
            made = construct(*args, **{name: value for name, value in options.items() if value is not None})
        if not isinstance(made, Array | np.ndarray):
            return made
        if isinstance(made, Array) and made.device == target and made._on_host() is not None:
            result = ndarray._of(made)
        else:
            result = ndarray._copy_of(made, "K", target)
        result.usm_type = usm_type or getattr(model, "usm_type", "device")
        return result

    return place


arange = placing(arrays.arange)
array = placing(np.array)
asarray = asanyarray = placing(arrays.asarray)
ascontiguousarray = placing(partial(arrays.asarray, order="C"))
asfortranarray = placing(partial(arrays.asarray, order="F"))
copy = from_numpy = placing(partial(arrays.asarray, copy=True))
empty, empty_like = placing(arrays.empty), placing(arrays.empty_like)
from_dlpack = placing(arrays.from_dlpack)
full, full_like = placing(arrays.full), placing(arrays.full_like)
ones, ones_like = placing(arrays.ones), placing(arrays.ones_like)
zeros, zeros_like = placing(arrays.zeros), placing(arrays.zeros_like)
eye, identity, tri = placing(np.eye), placing(np.identity), placing(np.tri)
geomspace, linspace, logspace = placing(np.geomspace), placing(np.linspace), placing(np.logspace)
fromfunction, fromiter = placing(np.fromfunction), placing(np.fromiter)
to_numpy = asnumpy

# In compiled code these are NumPy's.
for _name in "arange", "array", "asarray", "copy", "eye", "identity", "linspace", "logspace", "tri":
    globals()[_name]._compiled_as = f"numpy.{_name}"
for _name in "empty", "full", "ones", "zeros":
    globals()[_name]._compiled_as = f"numpy.{_name}"
    globals()[f"{_name}_like"]._compiled_as = f"numpy.{_name}_like"


def get_usm_ndarray(a: ndarray) -> ndarray:
    return a
