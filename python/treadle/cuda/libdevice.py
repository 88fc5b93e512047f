"""NVIDIA's mathematical functions, with their fixed types: `sin`, `sinf`, `fast_expf`, `float2int_rn`.

Any name can be imported. One that Treadle lacks fails when it is compiled or called.
"""

from ._intrinsic import Intrinsic as _Intrinsic


def __getattr__(name: str) -> _Intrinsic:
    if name.startswith("_"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    function: _Intrinsic = globals().setdefault(name, _Intrinsic(__name__, name))
    return function
