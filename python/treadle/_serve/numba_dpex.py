"""What `numba_dpex` has beyond the names of `treadle`."""

from typing import Any

from .. import __all__ as _exported
from .. import types as _types
from .._functions import decorate as _decorate
from .._native import Strided as _Strided
from .._njit import DeviceDispatcher as _DeviceDispatcher

__all__ = [*_exported, "float_", "usm_ndarray"]

float_ = _types.float32


class DpjitDispatcher(_DeviceDispatcher):
    """Its results are dpnp's arrays."""

    def _returned(self, elements: _Strided, model: Any) -> object:
        from .dpnp import ndarray

        return (ndarray._of(elements) if model is None else model)._derive(elements)


def dpjit(signature_or_function: Any = None, **options: object) -> Any:
    return _decorate(DpjitDispatcher, signature_or_function, {"parallel": True, **options})


def usm_ndarray(
    ndim: int,
    layout: str = "C",
    dtype: _types.Type = _types.float64,
    usm_type: str = "device",
    device: object = None,
    queue: object = None,
    readonly: bool = False,
) -> _types.Array:
    """The type of an array, for a signature."""
    return _types.Array(dtype, ndim, layout, readonly)


DpnpNdArray = USMNdArray = usm_ndarray
