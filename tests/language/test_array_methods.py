"""The methods and operators of arrays that need no allocation, against NumPy."""

import numpy as np
import pytest

import treadle
from language.harness import ITEMS, agree, launch


def blocks(dtype):
    return np.random.default_rng(0).integers(0, 120, (ITEMS, 4, 4)).astype(dtype)


def compare_in_place(function, x):
    compiled, expected = treadle.device_func(function), x.copy()

    def kernel(item, x):
        compiled(x[item.get_id(0)])

    launch(kernel, x)
    for block in expected:
        function(block)
    np.testing.assert_array_equal(x, expected)


@pytest.mark.parametrize("dtype", [np.int8, np.float32])
def test_reductions(dtype):
    def function(a):
        part = a[::2, 1:]
        sums = a.sum(), np.sum(part), a[0, :3].prod(), a.mean(), a[1].var(), np.dot(a[0], a[:, 1])
        return *sums, a.min(), part.max(), a.T.argmin(), np.argmax(part), a.all(), part.any()

    x = blocks(dtype)
    if dtype is np.float32:
        x[0, 2, 1:3] = np.nan
    agree(function, x, numpy=True, ulps=1)


@pytest.mark.not_under_oclgrind("too long")
def test_a_long_float32_sum_does_not_stall():
    def kernel(item, out, x):
        out[0] = x.sum()

    out = np.zeros(1)
    launch(kernel, out, np.broadcast_to(np.float32(1), 2**25), items=1)
    assert out[0] == 33554432


def test_views_in_another_shape():
    def function(a):
        a.ravel()[5] = a.reshape(2, -1)[1, 3]
        a.reshape((8, 2))[7].fill(3)
        a.T.flat[1] = a.flat[-3] + a[:, ::2].flat[-3]
        for position, value in enumerate(a.transpose()[:2].flat):
            a[0, 3] += position * value

    compare_in_place(function, blocks(np.int64))


def test_a_reshape_that_cannot_be_a_view_is_an_error():
    def kernel(item, a, rows):
        a.reshape(rows, -1)[0, 0] = 1

    with pytest.raises(ValueError, match="cannot reshape an array of size 12"):
        launch(kernel, np.zeros((3, 4)), 5, items=1)
    with pytest.raises(NotImplementedError, match="not contiguous"):
        launch(kernel, np.zeros((3, 4)).T, 2, items=1)


def test_operators_in_place_read_before_they_write():
    def function(a):
        a[0] += a[1]
        a[1, 1:] *= a[1, :-1]
        a[2, :3] -= a[2, 2::-1]
        a[:, 3] //= 7
        a[3] ^= 5
        a += a.T
        a[1:] %= 1000

    compare_in_place(function, blocks(np.int32))
