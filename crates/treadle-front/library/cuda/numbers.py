"""CUDA's functions on bits and numbers, and those of `libdevice` that Python has no name for."""

import math
from typing import Any

import numpy as np

from .. import intrinsics
from ..conversions import as_float
from ..intrinsics import (
    copysign,
    count_ones,
    fabs,
    float64,
    int32,
    int64,
    leading_zeros,
    like,
    overload,
    require,
    rint,
    select,
    sqrt,
    trailing_zeros,
    trunc,
    uint32,
    uint64,
)

LOW_HALF = 0xFFFFFFFF


@overload("treadle.cuda.popc")
def popc(x: int) -> int:
    return count_ones(x)


@overload("treadle.cuda.clz")
def clz(x: int) -> int:
    return leading_zeros(x)


@overload("treadle.cuda.ffs")
def ffs(x: int) -> int:
    return uint32(select(x == 0, 0, trailing_zeros(x) + 1))


@overload("treadle.cuda.brev")
def brev(x: Any) -> int:
    """Exchanges neighbouring bits, then pairs, and so on up to the two halves."""
    require(isinstance(x, np.integer))
    bits = uint64(x) if x.itemsize == 8 else uint32(x)
    for width in (1, 2, 4, 8, 16, 32):
        if width < 8 * max(x.itemsize, 4):
            lower = ~like(bits, 0) // ((like(bits, 1) << width) + 1)
            bits = (bits & lower) << width | (bits >> width) & lower
    return bits


@overload("treadle.cuda.selp")
def selp(a: bool, b: Any, c: Any) -> Any:
    return select(a, b, c)


@overload("treadle.cuda.fma")
def fma(a: Any, b: Any, c: Any) -> Any:
    if a.dtype == b.dtype == c.dtype == np.float16:
        # A float32 would round twice.
        return like(a, float64(a) * float64(b) + float64(c))
    return math.fma(a, b, c)  # type: ignore[attr-defined]


@overload("treadle.cuda.cbrt")
def cbrt(a: float) -> float:
    return math.cbrt(a)


@overload("treadle.rsqrt")
def rsqrt(x: float) -> float:
    return 1 / sqrt(as_float(x))


@overload("treadle.rcbrt")
def rcbrt(x: float) -> float:
    return 1 / math.cbrt(x)


@overload("treadle.exp10")
def exp10(x: float) -> float:
    return math.pow(10, as_float(x))


@overload("treadle.fdim")
def fdim(x: float, y: float) -> float:
    return select(x <= y, 0, x - y)


@overload("treadle.saturate")
def saturate(x: float) -> float:
    return select(x > 0, min(x, 1), 0)


@overload("treadle.round_away")
def round_away(x: float) -> float:
    whole = trunc(x)
    return select(fabs(x - whole) >= 0.5, whole + copysign(like(x, 1), x), whole)


@overload("treadle.normcdf")
def normcdf(x: float) -> float:
    return like(x, 0.5 * math.erfc(-float64(x) * math.sqrt(0.5)))


@overload("treadle.sincos")
def sincos(x: float) -> tuple[float, float]:
    return math.sin(x), math.cos(x)


@overload("treadle.sincospi")
def sincospi(x: float) -> tuple[float, float]:
    """Takes out the quarter turns exactly before it multiplies by pi."""
    x = x - 2 * trunc(x / 2)
    quarters = rint(2 * x)
    sine, cosine = sincos(like(x, float64(x - quarters / 2) * math.pi))
    sine, cosine = select(int32(quarters) & 1 != 0, (cosine, -sine), (sine, cosine))
    return select(int32(quarters) & 2 != 0, (0 - sine, 0 - cosine), (sine, cosine + 0))


@overload("treadle.sinpi")
def sinpi(x: float) -> float:
    return sincospi(x)[0]


@overload("treadle.cospi")
def cospi(x: float) -> float:
    return sincospi(x)[1]


@overload("treadle.to_bits")
def to_bits(x: float) -> int:
    return intrinsics.to_bits(x)


@overload("treadle.from_bits")
def from_bits(bits: int) -> float:
    return intrinsics.from_bits(bits)


@overload("treadle.multiply_high")
def multiply_high(x: Any, y: Any) -> Any:
    """The upper half of the product of two integers of one type."""
    if x.itemsize == 4:
        return like(x, int64(x) * int64(y) >> 32)
    x_low, y_low, x_high, y_high = (
        uint64(x) & LOW_HALF,
        uint64(y) & LOW_HALF,
        uint64(x) >> 32,
        uint64(y) >> 32,
    )
    middle = x_high * y_low + (x_low * y_low >> 32)
    high = like(x, x_high * y_high + (middle >> 32) + (x_low * y_high + (middle & LOW_HALF) >> 32))
    return like(x, high - select(x < 0, y, 0) - select(y < 0, x, 0))


@overload("treadle.saturating_cast")
def saturating_cast(x: Any, to: Any) -> Any:
    """A float that an integer type cannot hold gives the nearest integer that it can, and a NaN gives 0."""
    if isinstance(x, float) and isinstance(to(0), int):
        least, greatest = np.iinfo(to).min, np.iinfo(to).max
        return select(x != x, to(0), select(x <= least, least, select(x >= greatest, greatest, to(x))))
    return to(x)
