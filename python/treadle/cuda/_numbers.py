"""CUDA's functions on bits and numbers. A Python integer has 64 bits."""

import math
from collections.abc import Callable
from operator import index
from typing import Any

import numpy as np

__all__ = ["brev", "cbrt", "clz", "ffs", "fma", "fp16", "popc", "selp"]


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


def cbrt(a: Any) -> Any:
    return np.cbrt(a)


def fma(a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, rounded once."""
    from fractions import Fraction

    kind = np.result_type(*map(type, (a, b, c)), np.float16).type
    with np.errstate(over="ignore"):
        if not all(map(math.isfinite, (a, b, c))):
            return kind(c if math.isfinite(a) and math.isfinite(b) else float(a) * float(b) + float(c))
        exact = Fraction(float(a)) * Fraction(float(b)) + Fraction(float(c))
        if exact == 0:
            return kind(float(a) * float(b) + float(c))
        try:
            nearest = float(exact)
        except OverflowError:
            return kind(math.inf if exact > 0 else -math.inf)
        if kind is not np.float64 and nearest != exact and np.float64(nearest).view(np.uint64) % 2 == 0:
            # An odd last bit keeps the second rounding from seeing a tie.
            nearest = math.nextafter(nearest, math.inf if exact > nearest else -math.inf)
        return kind(nearest)


def _on_halves(name: str, operation: Callable[..., Any]) -> Any:
    def function(*operands: Any) -> Any:
        with np.errstate(all="ignore"):
            result = operation(*(np.float64(np.float16(operand)) for operand in operands))
            return bool(result) if result.dtype == bool else np.float16(result)

    function.__name__, function.__qualname__ = name, f"fp16.{name}"
    return staticmethod(function)


class fp16:
    """Arithmetic on float16."""

    hadd = _on_halves("hadd", np.add)
    hsub = _on_halves("hsub", np.subtract)
    hmul = _on_halves("hmul", np.multiply)
    hdiv = _on_halves("hdiv", np.divide)
    hfma = _on_halves("hfma", lambda *operands: fma(*map(np.float16, operands)))
    hneg = _on_halves("hneg", np.negative)
    habs = _on_halves("habs", np.abs)
    hmax = _on_halves("hmax", np.fmax)
    hmin = _on_halves("hmin", np.fmin)
    heq = _on_halves("heq", np.equal)
    hne = _on_halves("hne", np.not_equal)
    hge = _on_halves("hge", np.greater_equal)
    hgt = _on_halves("hgt", np.greater)
    hle = _on_halves("hle", np.less_equal)
    hlt = _on_halves("hlt", np.less)
    hsin = _on_halves("hsin", np.sin)
    hcos = _on_halves("hcos", np.cos)
    hlog = _on_halves("hlog", np.log)
    hlog2 = _on_halves("hlog2", np.log2)
    hlog10 = _on_halves("hlog10", np.log10)
    hexp = _on_halves("hexp", np.exp)
    hexp2 = _on_halves("hexp2", np.exp2)
    hexp10 = _on_halves("hexp10", lambda x: 10**x)
    hsqrt = _on_halves("hsqrt", np.sqrt)
    hrsqrt = _on_halves("hrsqrt", lambda x: 1 / np.sqrt(x))
    hrcp = _on_halves("hrcp", np.reciprocal)
    hfloor = _on_halves("hfloor", np.floor)
    hceil = _on_halves("hceil", np.ceil)
    hrint = _on_halves("hrint", np.rint)
    htrunc = _on_halves("htrunc", np.trunc)
