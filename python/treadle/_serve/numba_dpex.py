"""What `numba_dpex` has beyond the names of `treadle`."""

from .. import __all__ as _exported
from .. import types as _types

__all__ = [*_exported, "float_", "usm_ndarray"]

float_ = _types.float32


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
