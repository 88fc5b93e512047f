"""NumPy's functions that join, rearrange and take differences of arrays, against NumPy."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided, sliding_window_view

import treadle
from functions.against_numpy import agree, each, fail_alike, layouts, numbers
from treadle.errors import TypingError

TRAPEZOID = getattr(np, "trapezoid", None) or np.trapz


@each(
    lambda a: (np.concatenate((a, a[:1])), np.concatenate([a, a * a], 1), np.concatenate((a, a * 0.5), None)),
    lambda a: (np.stack((a, a)), np.stack((a[0], a[1]), -1), np.stack([a[i] for i in range(len(a))])),
    lambda a: (np.hstack((a, a)), np.hstack((a[0], a[1, 1])), np.vstack((a, a[0])), np.dstack((a, a))),
    lambda a: (np.column_stack((a[:, 0], a)), np.append(a, 2.5), np.append(a, a, axis=0), np.concatenate(a)),
    lambda a: (np.split(a, 2, 1)[1], np.array_split(a, 3, 1)[2], np.hsplit(a, [1, 9])[1], np.vsplit(a, 3)[2]),
    lambda a: (np.flip(a), np.flip(a, 1), np.flipud(a), np.fliplr(a), np.rot90(a), np.rot90(a, -2, (1, 0))),
    lambda a: (np.roll(a, 5), np.roll(a, -1, 1), np.roll(a, (1, 2), (0, 1)), np.roll(a[:0], 1, 0)),
    lambda a: (np.repeat(a, 2), a.repeat(2, 1), np.repeat(a, np.array([2, 0, 1]), 0), np.repeat(3, 2)),
    lambda a: (np.tile(a, 2), np.tile(a[0], (2, 0)), np.tile(a, (2, 1, 3)), np.resize(a, (5, 5))),
    lambda a: (np.delete(a, -2), np.delete(a, [0, 2], 1), np.delete(a, slice(0, 3, 2), 0)),
    lambda a: (np.insert(a, 1, 7), np.insert(a, -1, a[:, 0], 1), np.insert(a[0], [4, 0, 0], [1, 2, 3])),
    lambda a: (np.pad(a, 1, constant_values=3), np.pad(a, ((0, 1), (2, 0)), "edge"), np.pad(a[0], 9, "wrap")),
    lambda a: (np.pad(a, (2, 3), "reflect"), np.pad(a[0], 5, "symmetric"), np.trim_zeros(np.pad(a[0], 2))),
    lambda a: (np.diag(a), np.diag(a, -1), np.diag(a[0], 2), np.diagflat(a), a.diagonal(9), np.trace(a, 1)),
    lambda a: (np.triu(a), np.tril(a, -1), np.triu(a[0], 1), np.tri(3, 2, 1), a[np.diag_indices(2)]),
    lambda a: (np.triu_indices(4, 1), np.tril_indices(3, -1, 5), np.triu_indices_from(a, -7)),
    lambda a: (np.fill_diagonal(a, 7), np.fill_diagonal(a.T[:, :1], (1, 2), True), a[0, 0])[2],
    lambda a: (np.putmask(a, a > 3, 0), np.putmask(a, a < 0, a[0, :3]), a[0, 0])[2],
    lambda a: (np.diff(a), np.diff(a, 2, 0), np.diff(a > 0), np.diff(a, 9), np.diff(a[0], prepend=0)),
    lambda a: (np.ediff1d(a), np.ediff1d(a, 1, a[0]), TRAPEZOID(a), TRAPEZOID(a, a[:, 0], axis=0)),
    lambda a: (np.gradient(a), np.gradient(a[0], 0.5), np.gradient(a, np.array([0, 1, 3]), axis=0)),
    lambda a: (
        np.unwrap(a * 1.0),
        np.unwrap(a * 1.0, axis=0, period=4),
        np.argwhere(a > 0),
        np.flatnonzero(a),
    ),
    lambda a: (
        np.meshgrid(a[0], a[:, 0])[1],
        np.meshgrid(a[0], a, a[1], indexing="ij")[1],
        np.indices(a.shape),
    ),
    lambda a: (np.unravel_index(a.argmax(), a.shape), np.unravel_index(a % 6, (2, 3))),
    lambda a: (np.ravel_multi_index((a % 2, a % 3), (2, 3)), np.ravel_multi_index((1, 2), a.shape)),
    lambda a: (np.allclose(a, a + 1e-9), np.allclose(a, 1), np.array_equal(a, a + 0), np.array_equal(a, a.T)),
    lambda a: (np.select((a > 3, a > 0), (a, a * 0.5), -1), np.iscomplexobj(a), np.isreal(a * 1j + 1)),
    lambda a: (np.select((a[0] > 3, a > 0), (a[1], a[0]), a[2]), np.select((a[0] > 3,), (a[0],), a)),
    lambda a: (np.polyval(a[0], a), np.polyval([1, 2.5], 3), np.vander(a[0]), np.vander(a[0] * 1.0, 2, True)),
    lambda a: (
        sliding_window_view(a, (2, 3)),
        sliding_window_view(a, 2, 1),
        as_strided(a, (2, 2), a.strides[::-1]),
    ),
)
def test_routines_on_any_layout(function):
    agree(function, *[(a,) for a in layouts(numbers(3, 4, dtype=np.int32))[::2]])


def test_parallel_routines_write_at_constant_offsets():
    def function(a):
        return (
            np.column_stack((a, a)),
            np.gradient(np.outer(a, a), axis=0),
            np.iscomplex(a * 1j),
            (a * 1j).imag * 2,
        )

    agree(function, (numbers(5),), parallel=True)


def test_axes_may_be_known_only_at_run_time():
    def function(a, axis):
        return np.concatenate((a, a), axis), np.roll(a, 1, axis), np.diff(a, axis=axis), np.repeat(a, 2, axis)

    agree(function, *[(numbers(2, 3, 4), axis) for axis in (0, 1, -1)])


@each(
    lambda n: (np.hanning(n), np.hamming(n), np.bartlett(n), np.blackman(n), np.kaiser(n, 8.6)),
    lambda n: (np.geomspace(1, 1000, n), np.geomspace(-1, -8, n, False), np.tri(n), np.tril_indices(n)),
)
def test_functions_of_a_length(function):
    agree(function, (0,), (1,), (2,), (9,))


def test_values_that_are_not_finite():
    def function(x):
        same = np.array_equal(x, x), np.array_equal(x, x, equal_nan=True), np.allclose(x, x, equal_nan=True)
        return same, np.nan_to_num(x), np.nan_to_num(x[0], nan=2), np.nan_to_num(x, False, 1, 2, 3)

    agree(function, *[(np.array([np.nan, np.inf, -np.inf, 1], dtype),) for dtype in (np.float32, complex)])


@pytest.mark.parametrize(
    ("function", "error", "words"),
    [
        (lambda a: np.concatenate((a, a.T)), ValueError, r"shapes \(3, 4\) and \(4, 3\)"),
        (lambda a: np.stack([a for _ in range(0)]), ValueError, "at least one array"),
        (lambda a: np.split(a, len(a) - 1)[0], ValueError, "equal division"),
        (lambda a: np.repeat(a[0], a[0] - 99), ValueError, "negative"),
        (lambda a: np.repeat(a, -len(a)), ValueError, "negative"),
        (lambda a: np.delete(a, 12), IndexError, "12"),
        (lambda a: np.insert(a, 13, 0), IndexError, "13"),
        (lambda a: np.pad(a, -len(a)), ValueError, "negative"),
        (lambda a: np.unravel_index(a.size, a.shape), ValueError, "12 is out of bounds"),
        (lambda a: sliding_window_view(a[0], 5), ValueError, "larger"),
    ],
)
def test_bad_input_raises_as_in_numpy(function, error, words):
    fail_alike(function, error, words, numbers(3, 4, dtype=np.int64))


def test_a_strided_view_cannot_leave_its_array():
    compiled, a = treadle.njit(lambda a, n, step: as_strided(a, (n, 2), (step, 8))), np.arange(4.0)
    assert compiled(a, 3, 8).tolist() == [[0, 1], [1, 2], [2, 3]]
    for n, step in (4, 8), (2, -8), (5, 2**62):
        with pytest.raises(ValueError, match="outside the array"):
            compiled(a, n, step)


def test_arrays_of_different_ranks_are_not_joined():
    with pytest.raises(TypingError, match="2-dimensional array and a 1-dimensional"):
        treadle.njit(lambda a: np.concatenate((a, a[0])))(numbers(2, 2))


def test_kernels_have_the_routines_that_need_no_memory():
    def work(out, a, table):
        out[0, :3] = np.diff(a[0])
        out[0, 3] = np.trace(a) + np.searchsorted(table, a[1, 1]) + np.interp(a[1, 2], table, table[::-1])
        out[1] = (
            np.flip(a, 1)[2] + np.diagonal(a)[1] + np.polyval(table, a[0, 0]) + np.linalg.norm(a[0] - a[1])
        )
        out[2] = np.nan_to_num(sliding_window_view(a, 1, 0)[1, :, 0]) + np.allclose(a[0], a[1])
        np.dot(a.T, table, out[3])
        a.sort()
        np.fill_diagonal(a, TRAPEZOID(table))

    compiled = treadle.device_func(work)

    @treadle.kernel
    def kernel(item, out, a, table):
        compiled(out, a, table)

    ours, theirs = [(np.zeros((4, 4)), numbers(3, 4), np.array([-5.0, 0, 4])) for _ in range(2)]
    treadle.call_kernel(kernel, treadle.Range(1), *ours)
    work(*theirs)
    for actual, expected in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(actual, expected)


@pytest.mark.parametrize("order", [0, 1, 2])
def test_differences_of_no_order_have_no_borders(order):
    agree(lambda a, n: np.diff(a, n, prepend=7), (np.array([1, 2, 5]), order))
