"""CUDA's functions on bits and numbers. A Python integer has 64 bits."""

from operator import index
from typing import Any

import numpy as np

from ._intrinsic import Intrinsic


def _digits(x: Any) -> str:
    width = 8 * getattr(x, "itemsize", 8)
    return format(index(x) % (1 << width), f"0{width}b")


def popc(x: int) -> int:
    """The number of bits that are set."""
    return _digits(x).count("1")


def clz(x: int) -> int:
    """The number of zeros above the highest bit that is set."""
    return len(_digits(x).partition("1")[0])


def ffs(x: int) -> int:
    """The position of the lowest bit that is set, counted from 1, or 0 if none is."""
    return _digits(x)[::-1].find("1") + 1


def brev(x: Any) -> Any:
    """The bits of a uint32 or a uint64, in reverse."""
    unsigned = np.uint64 if len(_digits(x)) == 64 else np.uint32
    return unsigned(int(_digits(np.asarray(x).astype(unsigned)[()])[::-1], 2))


def selp(a: object, b: Any, c: Any) -> Any:
    """`b if a else c`, with no branch."""
    return b if a else c


cbrt = Intrinsic(__name__, "cbrt")
# `a * b + c`, rounded once.
fma = Intrinsic(__name__, "fma")

_ON_HALVES = (
    *("habs", "hadd", "hceil", "hcos", "hdiv", "heq", "hexp", "hexp2", "hexp10", "hfloor", "hfma", "hge"),
    *("hgt", "hle", "hlog", "hlog2", "hlog10", "hlt", "hmax", "hmin", "hmul", "hne", "hneg", "hrcp", "hrint"),
    *("hrsqrt", "hsin", "hsqrt", "hsub", "htrunc"),
)
fp16: Any = type("fp16", (), {name: Intrinsic(__name__, f"fp16.{name}") for name in _ON_HALVES})
