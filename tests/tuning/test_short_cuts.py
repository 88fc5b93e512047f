"""Each quick path of a kernel, at the edges of what it covers."""

import math

import numpy as np
import pytest

import treadle
from treadle import cuda

FULL = 0xFFFFFFFF


def launch(kernel, size, *args):
    treadle.call_kernel(treadle.kernel(kernel), treadle.Range(size), *args)


@pytest.mark.parametrize("block", [(96, 1), (32, 3)])
def test_whole_warps_exchange_values_and_know_their_numbers(block):
    @cuda.jit
    def kernel(out, x):
        i = (cuda.blockIdx.x * cuda.blockDim.y + cuda.threadIdx.y) * cuda.blockDim.x + cuda.threadIdx.x
        out[0, i], out[1, i], out[2, i] = i // 32, i % 96, cuda.shfl_sync(FULL, x[i], x[i])
        if i // 32 == 4:
            return
        out[3, i], out[4, i] = cuda.shfl_up_sync(FULL, x[i], 3), cuda.shfl_sync(FULL, x[i], i // 32)
        if x[i] % 3 == 0:
            out[5, i] = np.uint32(cuda.ballot_sync(cuda.activemask(), x[i] % 2))

    i = np.arange(192)
    x, out, lane, first = i * 37 % 101, np.full((6, 192), -1), i % 32, i - i % 32
    kernel[2, block](out, x)
    ballots = ((x % 6 == 3) << lane).reshape(6, 32).sum(axis=1).repeat(32)
    later = [x[np.where(lane < 3, i, i - 3)], x[first + i // 32], np.where(x % 3 == 0, ballots, -1)]
    np.testing.assert_array_equal(
        out, [i // 32, i % 96, x[first + x % 32], *np.where(i // 32 == 4, -1, later)]
    )


@pytest.mark.parametrize("step", [1, 32])
def test_a_loop_from_the_own_index_makes_each_trip_once(step):
    def kernel(item, out, x, stop):
        i, total = item.get_id(0), 0
        for j in range(i, stop, step):
            if x[j] == i:
                break
            total += x[j]
        out[i] = total

    x, out = np.arange(300) * 89 % 211, np.zeros(150, int)
    kernel = treadle.kernel(kernel)
    for stop in 300, 131, -5:
        treadle.call_kernel(kernel, treadle.Range(150), out, x, stop)
        walks = ([*x[i : max(stop, 0) : step], i] for i in range(150))
        assert out.tolist() == [sum(walk[: walk.index(i)]) for i, walk in enumerate(walks)]


def test_the_remainder_of_a_sum_is_right_near_and_far():
    def kernel(item, out, x, n):
        i = item.get_id(0)
        out[i] = (x[i] + 1) % n[i]

    near, far = np.arange(-8, 13), [-(2**63), -9, 13, 2**63 - 2]
    x = np.concatenate([np.resize(near, 256), np.resize(far, 256), np.resize(near, 256)])
    n = np.concatenate([np.full(512, 7), np.resize([-7, 2**63 - 1, -(2**63), 1], 256)])
    out = np.zeros_like(x)
    launch(kernel, len(x), out, x, n)
    np.testing.assert_array_equal(out, (x + 1) % n)


def test_a_counter_gives_each_place_once():
    @cuda.jit
    def kernel(kept, count, records):
        i = cuda.grid(1)
        if i < len(records) and records[i, 0] > 0 and records[i, 2] > 0:
            kept[cuda.atomic.add(count, 0, 2)] = i

    records = np.random.default_rng(0).integers(-3, 9, (3001, 3)).astype(np.float32)
    kept, count = np.full(6002, -1, np.int32), np.zeros(1, np.int32)
    kernel[24, 128](kept, count, records)
    assert sorted(kept[: count[0] : 2]) == [*np.flatnonzero((records[:, ::2] > 0).all(axis=1))]
    assert (kept[1::2] == -1).all()


def test_a_tested_float_is_an_index_within_its_test():
    def kernel(item, out, x, table, end):
        i = item.get_id(0)
        if 0 <= x[i] < end:
            out[i] = table[math.floor(x[i]) + 1]

    x = np.resize([0.0, -0.5, np.nan, 38.99, 39.0, 1e30, 7.5], 700)
    out, table, kernel = np.full(700, -1), np.arange(40), treadle.kernel(kernel)
    treadle.call_kernel(kernel, treadle.Range(700), out, x, table, 39)
    np.testing.assert_array_equal(out, np.resize([1, -1, -1, 39, -1, -1, 8], 700))
    with pytest.raises(IndexError, match="40"):
        treadle.call_kernel(kernel, treadle.Range(700), out, x, table, 40)


@pytest.mark.parametrize("step", [1, -1])
def test_a_plan_for_the_next_time_steps_ends_with_the_array(step):
    @treadle.kernel
    def kernel(item, u, t):
        u[t, item.get_id(0)] += 1

    u = np.zeros((150, 600), np.int32)
    with pytest.raises(IndexError):
        for t in range(0, 200 * step, step):
            treadle.call_kernel(kernel, treadle.Range(600), u[:100], t)
    assert t == (100 if step > 0 else -101)
    assert (u[:100] == 1 + (np.arange(100) == 0)[:, None] * (step < 0)).all() and not u[100:].any()


@pytest.mark.parametrize("shift", [2, 3])
def test_only_the_true_count_of_bits_is_taken_for_one(shift):
    ones, pairs, nibbles, units = (np.uint64((2**64 - 1) // n) for n in (3, 5, 17, 255))
    one, second, four, top = map(np.uint64, (1, shift, 4, 56))

    def kernel(item, out, words):
        x = words[item.get_id(0)]
        x -= (x >> one) & ones
        x = ((x >> second) & pairs) + (x & pairs)
        out[item.get_id(0)] = ((x + (x >> four)) & nibbles) * units >> top

    words = np.random.default_rng(0).integers(2**64, size=100, dtype=np.uint64)
    out = np.zeros(100, int)
    launch(kernel, 100, out, words)
    assert (out.tolist() == [int(word).bit_count() for word in words]) == (shift == 2)


@pytest.mark.parametrize("start", [1, 2, 3, 4])
def test_views_that_are_woven_together_or_nearly(start):
    def kernel(item, a, start):
        a[start : start + 57 : 3] += 2 * a[:57:3]

    a = np.arange(64)
    expected = a.copy()
    expected[start : start + 57 : 3] += 2 * a[:57:3]
    launch(kernel, 1, a, start)
    np.testing.assert_array_equal(a, expected)
