"""Memory that C finds awkward: arrays chosen at run time, not aligned, or seen as several types."""

import numpy as np
import pytest

import treadle
from treadle import cuda


def test_a_variable_may_hold_global_shared_and_private_arrays_in_turn():
    @cuda.jit
    def kernel(out, x):
        shared, own, i = cuda.shared.array(12, np.int64), cuda.local.array(12, np.int64), cuda.threadIdx.x
        shared[i], own[i] = 100 + i, 200 + i
        chosen = x if i % 3 == 0 else shared if i % 3 == 1 else own
        cuda.atomic.add(chosen, i, 1000)
        chosen[i] *= 2
        out[i] = x[i], shared[i], own[i]

    out = np.zeros((12, 3), np.int64)
    kernel[1, 12](out, np.arange(12))
    expected = np.arange(12)[:, None] + [0, 100, 200]
    expected[range(12), np.arange(12) % 3] = 2 * (expected[range(12), np.arange(12) % 3] + 1000)
    np.testing.assert_array_equal(out, expected)


def test_two_shared_arrays_may_swap_on_each_trip():
    @cuda.jit
    def scan(x, steps):
        old, new, i = cuda.shared.array(32, np.int64), cuda.shared.array(32, np.int64), cuda.threadIdx.x
        old[i] = x[i]
        for step in range(steps):
            cuda.syncthreads()
            new[i] = old[i] + (old[i - (1 << step)] if i >= 1 << step else 0)
            old, new = new, old
        x[i] = old[i]

    x = np.arange(32)
    scan[1, 32](x, 40 // 8)
    np.testing.assert_array_equal(x, np.arange(32).cumsum())


@pytest.mark.parametrize("shift", [1, 2, 4])
def test_an_array_need_not_be_aligned(shift):
    @treadle.kernel
    def kernel(item, raw, start):
        x = raw[start : start + 80].view(np.float64)
        x[item.get_id(0)] *= 3

    raw = np.zeros(96, np.uint8)
    x = raw[shift : shift + 80].view(np.float64)
    x[:] = np.arange(10) / 7
    treadle.call_kernel(kernel, treadle.Range(10), raw, shift)
    np.testing.assert_array_equal(x, np.arange(10) / 7 * 3)


def test_a_write_through_one_type_is_read_through_another():
    @treadle.kernel
    def kernel(item, out, x):
        i, bits = item.get_id(0), x.view(np.int32)
        before = x[i]
        bits[i] += 1 << 23
        out[i] = x[i] - before

    out, x = np.zeros(50, np.float32), np.arange(1, 51, dtype=np.float32)
    treadle.call_kernel(kernel, treadle.Range(50), out, x.copy())
    np.testing.assert_array_equal(out, x)


def test_views_of_one_array_see_each_others_writes():
    @treadle.kernel
    def kernel(item, out, x):
        for i in range(x.size):
            out[i] = x[i] + 1

    whole = treadle.zeros(201, np.int64)
    for out, expected in (whole[101:], np.ones(100)), (whole[1:101], np.arange(1, 101)):
        treadle.call_kernel(kernel, treadle.Range(1), out, whole[:100])
        np.testing.assert_array_equal(treadle.asnumpy(out), expected)
