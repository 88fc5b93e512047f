"""Reductions and cumulative functions, against NumPy."""

import math

import numpy as np
import pytest

import treadle
from functions.against_numpy import agree, each, fail_alike, layouts, numbers


@pytest.mark.parametrize("dtype", [np.int8, np.float64])
@each(
    lambda a: (a.sum(), np.prod(a[:1, :9]), a.mean(), a.var(), np.std(a, ddof=1), np.count_nonzero(a)),
    lambda a: (a.min(), np.max(a), np.ptp(a), a.argmin(), np.argmax(a), a.any(), np.all(a), (a < 10).all()),
    lambda a: (a.cumsum(), np.cumprod(a[:1, :9]), np.dot(a[0], a[-1]), np.sum(a[0] > a[-1])),
)
def test_whole_arrays(function, dtype):
    arrays = [*layouts(numbers(5, 70, dtype=dtype)), numbers(1, 3, dtype=dtype), numbers(3, 600, dtype=dtype)]
    agree(function, *[(a,) for a in arrays])


@each(
    lambda a, axis: (a.sum(axis), np.mean(a * 2, axis, keepdims=True)),
    lambda a, axis: (a.max(axis), np.argmin(a, axis=axis), np.any(a == 9, axis)),
    lambda a, axis: (a.std(axis), a.cumsum(axis)),
)
def test_an_axis_known_at_run_time(function):
    arrays = [*layouts(numbers(18, 3, 35)), numbers(2, 1, 300)]
    agree(function, *[(a, axis) for a in arrays for axis in (0, 1, -1)])


@each(
    lambda a: (a.sum((0, 2)), a.min(axis=(-1, 1), keepdims=True), a.var((2, 1, 0)), a.sum(keepdims=True)),
    lambda a: (np.add.reduce(a), np.maximum.reduce(a, 1), np.bitwise_or.reduce(a, None), np.ptp(a, 0).sum()),
    lambda a: (np.maximum.accumulate(a, 2), a.sum(1, np.float32), a[0, 0].sum(0), np.sum([1, a[0, 0, 0]])),
)
def test_other_forms(function):
    agree(function, *[(a,) for a in layouts(numbers(3, 4, 5, dtype=np.int32))[:2]])


def test_complex_numbers_and_float16():
    z = numbers(2, 40) + 1j * numbers(2, 40, seed=1)
    agree(lambda z: (z.sum(), z.mean(0), z.var(), np.vdot(z[0], z[1])), (z,))
    agree(lambda a: (a.sum(), a.max(0), a + a), (numbers(2, 40, dtype=np.float16),))


@each(
    lambda a: (a.max(), a.argmax(), a.min(0), a.argmin(0), a.argmin(1)),
    lambda a: (np.nansum(a), np.nanmean(a, 0), np.nanstd(a), np.nanvar(a, 1, ddof=1), np.nancumsum(a, 1)),
    lambda a: (np.nanmin(a, 0), np.nanmax(a), np.nanargmax(a), np.nanargmin(a, 1), np.nanprod(a[:, :9])),
)
def test_nans(function):
    long = numbers(2, 700)
    long[:, 300], long[0, 650] = np.nan, np.nan
    agree(function, (np.array([[1, np.nan, 4]]),), (long,))


def test_empty_arrays():
    empty = np.zeros((0, 3))
    agree(lambda a: (a.sum(), a.prod(0), a.mean(), a.all(), a.max(1), a.cumsum()), (empty,))
    for function in (lambda a: a.min(), lambda a: a.argmax(0)):
        fail_alike(function, ValueError, "empty", empty)
    fail_alike(lambda a: np.nanargmin(a), ValueError, "all-NaN", np.full(2, np.nan))
    fail_alike(lambda a, axis: a.sum(axis), ValueError, "axis -3 is out of bounds", empty, -3)


def test_a_long_float32_sum_does_not_stall():
    assert treadle.njit(lambda: np.ones(2**25, np.float32).sum())() == 33554432


@pytest.mark.parametrize("parallel", [False, True])
def test_sums_have_the_same_bits_in_any_layout_on_any_threads(parallel):
    a = np.random.default_rng(0).normal(size=(301, 403))
    compiled = treadle.njit(lambda a: (a.sum(), a.sum(0), a.sum(1), a.max(), a.argmin()), parallel=parallel)
    results, threads = [compiled(view) for view in layouts(a)], treadle.get_num_threads()
    treadle.set_num_threads(1)
    try:
        results.append(compiled(a))
    finally:
        treadle.set_num_threads(threads)
    for result in results:
        np.testing.assert_equal(result, results[0])
    assert results[0][0] == pytest.approx(math.fsum(a.flat), rel=1e-12)
    np.testing.assert_allclose(results[0][1], a.sum(0), atol=1e-12)
    assert results[0][3:] == (a.max(), a.argmin())
