"""Sorting, searching, sets and statistics, against NumPy."""

import numpy as np
import pytest

import treadle
from functions.against_numpy import agree, each, fail_alike, layouts, numbers

SPECIAL = np.array([1.5, np.nan, -0.0, np.inf, -np.nan, 0.0, -np.inf, -2, 1.5, 5e-324, -0.0])


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "i8", "u8", "f2", "f4", "f8"])
def test_sorts_of_every_type(dtype):
    a = numbers(300, dtype=np.int64).astype(dtype)
    if a.dtype.kind == "f":
        a[: len(SPECIAL)] = SPECIAL
    agree(lambda a: (np.sort(a), np.argsort(a, kind="stable")), (a,), (a[:1],), (a[:0],))


def test_complex_numbers_sort_by_their_parts():
    z = numbers(40) + 1j * numbers(40, seed=1)
    z[:3] = complex(np.nan, 1), complex(-9, np.nan), complex(np.nan, np.nan)
    agree(lambda z: (np.sort(z), z.argsort(kind="stable"), np.searchsorted(np.sort(z), z)), (z,))


@each(
    lambda a: (np.sort(a), np.sort(a, 0), np.sort(-a, None), np.argsort(a, 0, "mergesort")),
    lambda a: (a.sort(0), a[0].sort(), np.lexsort((a[0], a[1] > 0)), np.lexsort(a))[2:],
    lambda a: (np.take_along_axis(a, a.argsort(0)[:2], 0), np.take_along_axis(a, np.array([[0, -1]]), 1)),
    lambda a: (np.unique(a), np.unique(a[0], True, True, True), np.unique(a[:0], return_counts=True)),
    lambda a: (np.isin(a, a[0]), np.isin(a, a[1:] * 2, invert=True), bool(np.isin(a[0, 0], (1, 2)))),
    lambda a: (np.intersect1d(a[0], a[1]), np.union1d(a[0], a[1] * 0.5)),
    lambda a: (np.setdiff1d(a, a[1]), np.setxor1d(a[0], a[1])),
    lambda a: (np.median(a), np.median(a[0]), np.median(a, 0), np.median(np.abs(a), -1, keepdims=True)),
    lambda a: (np.percentile(a, 30), np.quantile(a, [0, 0.99, 1]), np.percentile(a, (5, 50), 1)),
    lambda a: (np.bincount(a[0] + 9), np.bincount(a[1] % 3, a[0] * 0.5, 5), np.bincount(a[0, :0])),
    lambda a: (
        np.histogram(a),
        np.histogram(a, 4, (-3, 3.5)),
        np.histogram(a[:0], 2),
        np.histogram(a * 0, 3),
    ),
    lambda a: (np.histogram(a, np.array([-5, 0, 0, 4])), np.histogram(a, 3, density=True, weights=a + 9.5)),
    lambda a: (np.average(a), np.average(a, weights=a + 10), np.average(a, 1, a[0] + 10)),
)
def test_functions_of_a_matrix(function):
    agree(function, *[(a,) for a in layouts(numbers(6, 9, dtype=np.int64))[::2]])


@each(
    lambda a: (np.cov(a), np.cov(a, rowvar=False, bias=True), np.cov(a[0]), np.cov(a[0], a[1] * 1j, ddof=2)),
    lambda a: (np.corrcoef(a), np.corrcoef(a[0], a[1]), np.corrcoef(a[0])),
)
def test_covariances(function):
    a = numbers(6, 9, dtype=np.int64)
    for actual, expected in zip(treadle.njit(function)(a), function(a), strict=True):
        assert (np.shape(actual), np.result_type(actual)) == (expected.shape, expected.dtype)
        np.testing.assert_allclose(actual, expected, atol=1e-13)


def test_partitions_put_each_place_right():
    compiled = treadle.njit(lambda a, kth: (np.partition(a, kth), a[np.argpartition(a, kth)]))
    a = np.append(np.random.default_rng(0).random(200), SPECIAL)
    expected = np.sort(a)
    for kth in [0], [-1], [150, 7, 7, 8]:
        for actual in compiled(a, np.array(kth)):
            np.testing.assert_array_equal(np.sort(actual), expected)
            np.testing.assert_array_equal(actual[kth], expected[kth])
            assert not any((actual[:k] > actual[k]).any() for k in kth)


def test_searches_agree_at_every_length():
    def function(table, needles):
        found = np.searchsorted(table, needles), table.searchsorted(needles, "right")
        return found, np.searchsorted(table, needles[0])

    agree(function, *[(np.sort(SPECIAL[:length]), SPECIAL) for length in range(len(SPECIAL))])
    rising = np.array([-2, 0, 0, 1.5])
    calls = [(SPECIAL, bins.copy(), right) for bins in (rising, rising[::-1]) for right in (False, True)]
    agree(lambda x, bins, right: np.digitize(x, bins, right), *calls)


def test_interpolation():
    def function(x, xp, fp):
        return np.interp(x, xp, fp), np.interp(x[0], xp, fp * 1j), np.interp(x, xp, fp, -7, 7)

    x, xp = np.append(numbers(50) / 2, SPECIAL), np.array([-3, -2, 0, 0, 1, 4])
    agree(function, (x, xp, numbers(6)), (x, xp[:1], numbers(1)))
    agree(lambda x, xp, fp: np.interp(x, xp, fp), (x, xp, np.array([0, np.inf, np.inf, 1, -np.inf, 2])))


def test_nans_are_skipped_or_spread():
    def function(x):
        return np.median(x), np.nanmedian(x), np.quantile(x, 0.3), np.nanpercentile(x, 40), np.unique(x)

    agree(function, (SPECIAL,), (SPECIAL[:3],), (SPECIAL[1:2],))


def test_a_histogram_counts_values_on_its_edges_as_numpy_does():
    agree(
        lambda a, bins: np.histogram(a, bins), *[(np.linspace(0.1, 2.3, 7 * n + 1), n) for n in range(1, 40)]
    )


@each(
    lambda a, v: (np.convolve(a, v), np.convolve(a, v, "same"), np.convolve(a, v, "valid")),
    lambda a, v: (np.correlate(a, v), np.correlate(a, v * 1j, "same"), np.correlate(a, v, "full")),
)
def test_sliding_products(function):
    lengths = (1, 1), (5, 4), (4, 5), (2, 6), (3, 6), (70, 4), (3, 70), (40, 40)
    agree(function, *[(numbers(n, dtype=np.int16), numbers(m, seed=1)) for n, m in lengths])


def test_result_types_are_numbas():
    def function(v, m):
        scalars = np.median(v), np.average(v), np.trace(m), np.linalg.det(m), np.linalg.norm(v)
        return np.array([x.itemsize for x in scalars]), np.histogram(v)[1], np.interp(v, v, v), np.cov(m)

    sizes, *arrays = treadle.njit(function)(np.ones(4, np.float32), np.eye(4, dtype=np.float32))
    assert sizes.tolist() == [8, 4, 8, 8, 4]
    assert [array.dtype for array in arrays] == [np.float64] * 3


@pytest.mark.parametrize(
    ("function", "error", "words"),
    [
        (lambda a: np.partition(a, len(a)), ValueError, r"kth\(=5\) out of bounds"),
        (lambda a: np.take_along_axis(a, a + 20, 0), IndexError, "out of bounds"),
        (lambda a: np.percentile(a, 101), ValueError, "Percentiles must be in the range"),
        (lambda a: np.bincount(a - 20), ValueError, "negative"),
        (lambda a: np.bincount(a + 9, a[1:]), ValueError, "same length"),
        (lambda a: np.histogram(a / 0), ValueError, "not finite"),
        (lambda a: np.histogram(a, a), ValueError, "monotonically"),
        (lambda a: np.digitize(a, np.array([1, 3, 2])), ValueError, "monotonically"),
        (lambda a: np.interp(a, a[:0], a[:0]), ValueError, "empty"),
        (lambda a: np.convolve(a, a[:0]), ValueError, "empty"),
        (lambda a: np.average(a, weights=a * 0), ZeroDivisionError, "sum to zero"),
    ],
)
def test_bad_input_raises_as_in_numpy(function, error, words):
    with np.errstate(all="ignore"):
        fail_alike(function, error, words, numbers(5, dtype=np.int64))
