"""Shuffles, votes and matches, by the CUDA programming guide. The last warp of each block is partial."""

import numpy as np
import pytest

from treadle import cuda

FULL = 0xFFFFFFFF
THREADS = 64 + 13


def warps(values):
    return [values[start : start + 32] for start in range(0, len(values), 32)]


def mask_of(flags):
    return sum(int(flag) << lane for lane, flag in enumerate(flags))


@pytest.mark.parametrize("dtype", [np.int8, np.float32, np.int64])
def test_shuffles(dtype):
    @cuda.jit
    def kernel(out, x):
        i = cuda.threadIdx.y * cuda.blockDim.x + cuda.threadIdx.x
        out[0, i] = cuda.shfl_sync(FULL, x[i], 35)
        out[1, i] = cuda.shfl_up_sync(FULL, x[i], 3)
        out[2, i] = cuda.shfl_down_sync(FULL, x[i], 5)
        out[3, i] = cuda.shfl_xor_sync(FULL, x[i], 6)
        out[4, i] = cuda.shfl_sync(FULL, x[i], src_lane=cuda.laneid // 3)

    x, out = (np.arange(THREADS) - 40).astype(dtype), np.zeros((5, THREADS), dtype)
    kernel[1, (7, 11)](out, x)
    lane = np.arange(THREADS) % 32
    lanes = [3, np.where(lane < 3, lane, lane - 3), np.where(lane > 26, lane, lane + 5), lane ^ 6, lane // 3]
    for got, source_lane in zip(out, lanes, strict=True):
        source = np.arange(THREADS) - lane + source_lane
        np.testing.assert_array_equal(got[source < THREADS], x[source[source < THREADS]])


def test_a_block_reduces_warp_by_warp():
    @cuda.jit(device=True)
    def warp_sum(value):
        distance = cuda.warpsize // 2
        while distance > 0:
            value += cuda.shfl_down_sync(FULL, value, distance)
            distance //= 2
        return value

    @cuda.jit
    def kernel(out, x):
        sums, warp = cuda.shared.array(3, np.int64), cuda.threadIdx.x // 32
        total = warp_sum(x[cuda.grid(1)])
        if cuda.laneid == 0:
            sums[warp] = total
        cuda.syncthreads()
        if warp == 0:
            total = warp_sum(sums[cuda.laneid] if cuda.laneid < 3 else 0)
            if cuda.laneid == 0:
                out[cuda.blockIdx.x] = total

    x, out = np.random.default_rng(0).integers(-99, 99, 4 * 96), np.zeros(4, int)
    kernel[4, 96](out, x)
    np.testing.assert_array_equal(out, x.reshape(4, 96).sum(axis=1))


def test_votes_and_matches():
    @cuda.jit
    def kernel(out, x):
        i, mask = cuda.threadIdx.x, cuda.activemask()
        odd = x[i] % 2
        out[i, :3] = mask, cuda.lanemask_lt(), cuda.ballot_sync(mask, odd)
        out[i, 3:6] = cuda.all_sync(mask, odd), cuda.any_sync(mask, odd), cuda.eq_sync(mask, odd)
        out[i, 6] = cuda.match_any_sync(mask, x[i])
        out[i, 7:] = cuda.match_all_sync(mask, x[i])

    x = np.concatenate([np.arange(32) % 5, np.arange(32) % 3 * 2, [7] * 13]).astype(np.float32)
    out = np.zeros((THREADS, 9), np.uint32)
    kernel[1, THREADS](out, x)
    for answers, values in zip(warps(out), warps(x), strict=True):
        mask, odd, same = 2 ** len(values) - 1, values % 2 == 1, len(set(values)) == 1
        for lane, answer in enumerate(answers):
            votes = [mask_of(odd), odd.all(), odd.any(), len(set(odd)) == 1]
            assert list(answer) == [
                mask,
                2**lane - 1,
                *votes,
                mask_of(values == values[lane]),
                mask * same,
                same,
            ]


@pytest.mark.parametrize("is_interpreted", "01")
def test_a_match_leaves_out_the_lanes_that_a_block_lacks(is_interpreted, monkeypatch):
    monkeypatch.setenv("TREADLE_DISABLE_JIT", is_interpreted)

    @cuda.jit
    def kernel(out):
        out[cuda.laneid] = cuda.match_all_sync(0xFFFFFFFF, 5)[0]

    out = np.zeros(10, np.int32)
    kernel[1, 10](out)
    assert (out == 0b1111111111).all()


def test_a_part_of_a_warp_works_alone():
    @cuda.jit
    def kernel(out):
        tile, i = cuda.shared.array(THREADS, np.int32), cuda.threadIdx.x
        if cuda.laneid < 8:
            tile[i] = i
            cuda.syncwarp(0xFF)
            out[i] = tile[i ^ 7], cuda.shfl_sync(0xFF, i, 2), cuda.ballot_sync(0xFF, i % 2), cuda.activemask()
        else:
            out[i] = cuda.shfl_sync(0xFFFFFF00, i, 9)
        cuda.syncwarp()

    out = np.zeros((THREADS, 4), int)
    kernel[1, THREADS](out)
    expected = [
        [i ^ 7, i - i % 32 + 2, 0xAA, 0xFF] if i % 32 < 8 else [i - i % 32 + 9] * 4 for i in range(THREADS)
    ]
    np.testing.assert_array_equal(out, expected)


def test_lanes_that_skip_a_vote_wait_for_the_others_at_the_next_shuffle():
    @cuda.jit
    def kernel(out):
        i = total = cuda.grid(1)
        if i > 0:
            total += cuda.ballot_sync(FULL - 1, i == 2)
        out[i] = cuda.shfl_xor_sync(FULL, total, 1)

    out = np.zeros(32, np.int64)
    kernel[1, 32](out)
    assert out.tolist() == [(i ^ 1) + 4 * (i != 1) for i in range(32)]
