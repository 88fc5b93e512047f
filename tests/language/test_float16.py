"""float16, against NumPy."""

import math

import numpy as np
import pytest

from language.harness import agree, floats, launch, run
from treadle import cuda
from treadle.errors import TypingError

EVERY = np.arange(2**16, dtype=np.uint16).view(np.float16)
SOME = np.random.default_rng(0).choice(EVERY, (3, 2000))


def assert_same(got, expected):
    np.testing.assert_array_equal(got, expected)
    np.testing.assert_array_equal(np.signbit(got[got == 0]), np.signbit(expected[got == 0]))


@pytest.mark.not_under_oclgrind("too long")
def test_every_half_widens_exactly():
    wide, truth = run(lambda x: (x, bool(x)), [EVERY], [np.float32, bool])
    assert_same(wide, EVERY.astype(np.float32))
    np.testing.assert_array_equal(truth, EVERY != 0)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
@pytest.mark.not_under_oclgrind("too long")
def test_narrowing_rounds_once_with_ties_to_even(dtype):
    finite = np.append(EVERY[:0x7C00].astype(np.float64), 65536)
    ties = ((finite[1:] + finite[:-1]) / 2).astype(dtype)
    if dtype is np.int64:
        x = np.concatenate([ties, ties + 1, [2**62]])
    else:
        far = np.array([0, 1e-40, 1e30, np.inf, np.nan], dtype)
        x = np.concatenate([ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), far])
    x = np.concatenate([x, -x])
    with np.errstate(over="ignore"):
        assert_same(run(lambda x: np.float16(x), [x], [np.float16])[0], x.astype(np.float16))


def test_operators_round_to_half():
    def function(x, y):
        arithmetic = x + y, x - y, x * y, x / y, -x, abs(x), x * y + x
        return *arithmetic, x < y, x == y, x * np.int8(3), x * np.float32(3), np.sqrt(x), np.floor(x)

    agree(function, *SOME[:2], numpy=True)


def test_a_literal_is_weak_under_numpys_promotion():
    agree(lambda x: (x * 0.1, x + 1, x > 0.1), SOME[0], numpy=True, promotion="numpy")


def test_fp16_and_math_functions():
    def function(x, y):
        half = cuda.fp16
        exact = half.hadd(x, y), half.hdiv(x, y), half.hmax(x, y), half.hneg(x), half.hlt(x, y), half.hrint(x)
        return *exact, half.hsin(x), half.hexp2(x), half.hrsqrt(y), half.hrcp(y), math.log(y), max(x, y)

    def reference(x, y):
        exact = x + y, x / y, max(x, y), -x, x < y, np.rint(x)
        return *exact, np.sin(x), np.exp2(x), y**-0.5, 1 / y, np.log(y), max(x, y)

    agree(
        function,
        floats(-9, 9, np.float16),
        floats(1, 9, np.float16, 1),
        reference=reference,
        numpy=True,
        ulps=1,
    )


def test_hfma_rounds_once():
    x, y, z = np.column_stack([SOME, np.float16([1 + 2**-5, 1 + 2**-6, 2**-24])])
    with np.errstate(all="ignore"):
        expected = (x.astype(np.float64) * y + z).astype(np.float16)
    assert_same(run(lambda x, y, z: cuda.fp16.hfma(x, y, z), [x, y, z], [np.float16])[0], expected)


def test_halves_are_arguments_constants_and_shared_elements():
    offset = np.float16(0.3)

    @cuda.jit
    def kernel(x, factor):
        tile, i = cuda.shared.array(40, np.float16), cuda.threadIdx.x
        tile[i] = x[i] * factor + offset
        cuda.syncthreads()
        x[i] = cuda.shfl_xor_sync(0xFFFFFFFF, tile[39 - i], 1)

    x = floats(-9, 9, np.float16)[:40]
    expected = (x * np.float16(1.7) + offset)[::-1][np.arange(40) ^ 1]
    kernel[1, 40](x, np.float16(1.7))
    assert_same(x, expected)


def test_functions_that_treat_floats_apart_treat_halves_so_too():
    x = np.float16([-10.875, 2.5, 0.75, np.nan, np.inf, -np.inf])
    rounded, signs, finite = run(
        lambda x: (round(x) if abs(x) < 99 else 0, np.sign(x), np.nan_to_num(x)),
        [x],
        [np.int64, np.float16, np.float16],
    )
    assert rounded.tolist() == [-11, 2, 1, 0, 0, 0]
    assert_same(signs, np.sign(x))
    assert_same(finite, np.nan_to_num(x))


def test_what_depends_on_the_format_is_not_done_in_float32():
    def kernel(item, x):
        x[0] = np.nextafter(x[0], x[1])

    with pytest.raises(TypingError, match="float16"):
        launch(kernel, np.zeros(2, np.float16))
