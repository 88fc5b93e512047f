"""Constructors, copies and views, against NumPy."""

import numpy as np
import pytest

import treadle
from functions.against_numpy import agree, each, fail_alike, layouts, numbers
from treadle.errors import TypingError


@each(
    lambda n: (np.zeros(n), np.zeros((n, 2), np.int8), np.zeros(()), np.empty((2, n), dtype=bool).shape),
    lambda n: (np.ones((n, 3), np.complex64, order="F"), np.full(n, 7), np.full((2, n), 1.5, np.int32)),
    lambda n: (np.eye(n), np.eye(n, 3, 1), np.eye(2, n, k=-1, dtype=np.int16), np.identity(n, np.float32)),
    lambda n: np.array([np.array(n), np.array(2)]),
    lambda n: (np.arange(n), np.arange(7, n, -2), np.arange(0.5, n, 0.3), np.arange(n, dtype=np.float32)),
    lambda n: (np.linspace(0, 1, n), np.linspace(1j, 2, n, endpoint=False), np.logspace(0, 2, n)),
    lambda n: (np.array([1, n]), np.array([[1, 2.5], [n, True]]), np.array((n, 1), np.uint8), np.array(n)),
    lambda n: (np.array([i * 0.5 for i in range(n)]), np.array([[i, 1] for i in range(n + 1)]), np.array([])),
)
def test_constructors(function):
    agree(function, (0,), (1,), (5,))


@each(
    lambda a: (np.zeros_like(a), np.ones_like(a, np.int8), np.full_like(a, 2.5), np.empty_like(a > 0).shape),
    lambda a: (a.copy(), a.flatten(), a.ravel(), a.ravel("F"), a.astype(np.float32), np.array([a[0], a[1]])),
    lambda a: (
        a.copy().strides,
        np.ascontiguousarray(a).strides,
        np.asfortranarray(a).strides,
        np.asarray(a, np.int8),
    ),
    lambda a: (a.reshape(-1), a.reshape([6, -1]), np.reshape(a, (4, 1, 2, 3)), a.reshape((3, 8), order="F")),
    lambda a: (a.transpose(1, 0, 2), np.transpose(a, (-1, 0, 1)), a.swapaxes(0, -1), np.moveaxis(a, 0, 2)),
    lambda a: (np.expand_dims(a, 1), np.expand_dims(a, (0, -1)), a[:, :1].squeeze(1), a[..., 1], a[:, :, 1:]),
    lambda a: (np.atleast_1d(2), np.atleast_2d(a[0, 0]), np.atleast_3d(a[0, 0], a[0]), a.flags.c_contiguous),
    lambda a: (np.broadcast_to(a[:, :1], (5, 2, 3, 4)), np.broadcast_arrays(a[0, 0], a[..., :1])),
)
def test_copies_and_views(function):
    agree(function, *[(a,) for a in layouts(numbers(2, 3, 4, dtype=np.int32))])


def test_axes_may_be_known_only_at_run_time():
    def function(a, i, j):
        return np.swapaxes(a, i, j), np.moveaxis(a, i, j), np.expand_dims(a, i), a.take(np.array([1, 0]), j)

    agree(function, *[(numbers(2, 3, 4), i, j) for i in range(-3, 3) for j in range(3)])
    fail_alike(function, ValueError, "axis 3 is out of bounds", numbers(2, 3, 4), 3, 0)


def test_reshape_is_a_view_where_numpy_makes_one():
    compiled, base = treadle.njit(lambda a, shape: a.reshape(shape)), numbers(4, 6, 4)
    views = [base[::2], base[:, :3], base[..., ::2], base[::-1, ::2], base[:, 1:2, :1], base[..., :0]]
    for view in views:
        for shape in [(-1, 1, 1), (2, -1, 2), (4, 1, -1), (1, 2, -1), view.shape[::-1]]:
            actual, expected = compiled(view, shape), view.reshape(shape)
            np.testing.assert_array_equal(actual, expected)
            assert np.shares_memory(actual, base) == np.shares_memory(expected, base)


def test_copies_keep_fortran_order():
    a = np.asfortranarray(numbers(3, 4))
    assert all(x.flags.f_contiguous for x in treadle.njit(lambda a: (np.copy(a), a + 1, np.ones_like(a)))(a))


def test_records_are_copied_and_picked():
    records = np.array([(1, 2.5), (3, 4.5), (5, 6.5)], [("n", np.int32), ("x", np.float64)])
    agree(lambda a: (a.copy(), np.zeros_like(a), a[a["n"] > 1], a[np.array([2, 0])]), (records,))


@pytest.mark.parametrize(
    ("function", "n", "words"),
    [
        (lambda n: np.zeros(n), -1, "negative dimensions"),
        (lambda n: np.empty((n, n)), -2, "negative dimensions"),
        (lambda n: np.empty(n), 2**61, "too big"),
        (lambda n: np.ones((n, n, 0)), 2**32, "too big"),
        (lambda n: np.zeros(6).reshape(n, -1), 4, "cannot reshape an array of size 6"),
        (lambda n: np.zeros(0).reshape(n, n), 2**32, "cannot reshape"),
        (lambda n: np.zeros((n, 3)).squeeze(0), 2, "not one"),
        (lambda n: np.array([np.zeros(2), np.zeros(n)]), 3, "different lengths"),
        (lambda n: np.broadcast_to(np.zeros(2), n), 3, "could not broadcast"),
        (lambda n: np.linspace(0, 1, n), -1, "negative"),
    ],
)
def test_bad_shapes_raise(function, n, words):
    fail_alike(function, ValueError, words, n)


def test_an_array_that_does_not_fit_in_memory_raises():
    with pytest.raises(MemoryError):
        treadle.njit(lambda n: np.empty(n))(2**58)


def test_a_shape_of_floats_is_refused():
    with pytest.raises(TypingError, match="a shape must be an integer"):
        treadle.njit(lambda n: np.zeros(n / 2))(4)
