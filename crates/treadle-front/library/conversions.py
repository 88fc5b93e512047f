"""Conversions between kinds of number."""

from typing import Any

import numpy as np

from .intrinsics import (
    fabs,
    float32,
    float64,
    int64,
    like,
    overload,
    overload_method,
    promote,
    require,
    to_bits,
)

INT64_END = 2.0**63


def as_float(x: Any) -> Any:
    """A real number as `math` takes it."""
    if isinstance(x, float):
        return x
    require(isinstance(x, int))
    return float64(x)


def as_floats(x: Any, y: Any) -> tuple[Any, Any]:
    x, y = promote(x, y)
    return as_float(x), as_float(y)


def as_inexact(x: Any) -> Any:
    """A number as NumPy's functions take it: in the smallest float type that holds it."""
    if isinstance(x, int):
        return promote(x, float32(0))[0]
    require(isinstance(x, (float, complex)))
    return x


def as_inexacts(x: Any, y: Any) -> tuple[Any, Any]:
    return promote(as_inexact(x), as_inexact(y))


def as_complex(z: Any) -> Any:
    z = as_inexact(z)
    return complex(z.real, z.imag)


def bits_of(x: Any) -> Any:
    return to_bits(x) if isinstance(x, float) else x


@overload("builtins.int")
def to_integer(x: Any = 0) -> Any:
    if isinstance(x, np.uint64):
        return x
    require(isinstance(x, (int, float)))
    # One comparison is all that a number in range pays.
    if isinstance(x, float) and not fabs(x) < INT64_END:
        if x != x:
            raise ValueError("cannot convert float NaN to integer")
        if x != -INT64_END:
            raise OverflowError(f"cannot convert float {x} to a 64-bit integer")
    return int64(x)


@overload("operator.index")
def to_index(x: Any) -> Any:
    require(isinstance(x, int))
    return to_integer(x)


@overload("builtins.float")
def to_float(x: Any = 0.0) -> Any:
    return as_float(x)


@overload("builtins.bool", "operator.truth")
def to_bool(x: Any = False) -> bool:
    if isinstance(x, np.ndarray):
        if x.size != 1:
            raise ValueError(f"the truth of an array of {x.size} elements is ambiguous; use any() or all()")
        return to_bool(item(x))
    return not not x  # noqa: SIM208


@overload("builtins.complex")
def to_complex(real: Any = 0.0, imag: Any = None) -> Any:
    if imag is None:
        return real if isinstance(real, complex) else complex(real, like(real, 0))
    if isinstance(real, complex) or isinstance(imag, complex):
        return complex(real.real - imag.imag, real.imag + imag.real)
    return complex(as_float(real), as_float(imag))


@overload_method("item")
def item(x: Any) -> Any:
    if isinstance(x, np.ndarray):
        if x.size != 1:
            raise ValueError("can only convert an array of size 1 to a scalar")
        return x[(0,) * x.ndim]
    require(isinstance(x, np.generic))
    return x
