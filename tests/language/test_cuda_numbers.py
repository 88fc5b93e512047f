"""CUDA's functions on bits and numbers, and libdevice."""

import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest

from language.harness import agree, combinations, edges, floats, wrapped
from treadle import cuda
from treadle.cuda import libdevice


@pytest.mark.parametrize("dtype", [np.int32, np.uint32, np.uint64])
def test_bits(dtype):
    def function(x):
        return cuda.popc(x), cuda.clz(x), cuda.ffs(x), np.int64(cuda.brev(x)), cuda.selp(x & 1, 3, 4)

    def reference(x):
        width = np.iinfo(dtype).bits
        digits = f"{x % 2**width:0{width}b}"
        zeros, first = width - len(digits.lstrip("0")), digits[::-1].find("1") + 1
        return digits.count("1"), zeros, first, wrapped(int(digits[::-1], 2)), 3 if x & 1 else 4

    agree(function, edges(dtype), reference=reference)


def test_fma_rounds_once():
    x, y = floats(1, 2), floats(1, 2, seed=1)
    agree(
        lambda x, y, z: (cuda.fma(x, y, z), libdevice.fma(x, y, z)),
        *(x, y, -x * y),
        reference=lambda x, y, z: (float(Fraction(x) * Fraction(y) + Fraction(z)),) * 2,
    )


def test_libdevice_has_the_maths_library_in_two_precisions():
    def function(x, y):
        return (
            *(
                libdevice.exp10(x),
                libdevice.rsqrt(y),
                libdevice.tgamma(y),
                libdevice.powi(x, 3),
                cuda.cbrt(y),
            ),
            *(libdevice.sinpi(x), libdevice.cospi(x), *libdevice.sincos(x), libdevice.fdim(x, y)),
            *(libdevice.erf(x), libdevice.erff(x), libdevice.fast_expf(x), libdevice.fmul_rn(x, y)),
        )

    def reference(x, y):
        return (
            *(10**x, y**-0.5, math.gamma(y), x**3, math.cbrt(y)),
            *(float(mpmath.sinpi(x)), float(mpmath.cospi(x)), math.sin(x), math.cos(x), max(x - y, 0.0)),
            *(math.erf(x), np.float32(math.erf(x)), np.float32(math.exp(x)), np.float32(x) * np.float32(y)),
        )

    x = np.float64([*floats(-9, 9, np.float32), -3, 0.5, 1, 1.5])
    agree(function, x, np.abs(x[::-1]), reference=reference, ulps=6)


def test_libdevice_rounds_and_saturates():
    def function(x):
        rounded = libdevice.double2int_rd(x), libdevice.double2int_rn(x), libdevice.double2uint_ru(x)
        return *rounded, libdevice.llround(x), libdevice.saturatef(x), libdevice.isnand(x)

    def reference(x):
        def cut(whole, dtype):
            return 0 if x != x else int(min(max(float(whole), np.iinfo(dtype).min), np.iinfo(dtype).max))

        rounded = cut(np.floor(x), np.int32), cut(np.rint(x), np.int32), cut(np.ceil(x), np.uint32)
        away = cut(np.copysign(np.floor(abs(x) + 0.5), x), np.int64)
        return *rounded, away, float(np.float32(min(x, 1))) if x > 0 else 0.0, int(x != x)

    agree(function, edges(np.float64), reference=reference)


def test_libdevice_multiplies_to_the_upper_half():
    def function(x, y):
        unsigned = np.int64(libdevice.umul64hi(x, y))
        return libdevice.mul64hi(x, y), unsigned, libdevice.mulhi(x, y), libdevice.umulhi(x, y)

    def reference(x, y):
        narrow = wrapped(x, np.int32) * wrapped(y, np.int32) >> 32, (x % 2**32) * (y % 2**32) >> 32
        return x * y >> 64, wrapped((x % 2**64) * (y % 2**64) >> 64), *narrow

    agree(function, *combinations(edges(np.int64), edges(np.int64)), reference=reference)
