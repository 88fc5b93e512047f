"""Threads, blocks and their memory, as numba.cuda spells them."""

import math

import numpy as np
import pytest

from treadle import cuda, float32, int32
from treadle.cuda import grid, threadIdx
from treadle.errors import TypingError, UnsupportedError

TILE = 5
WEIGHTS = np.array([3, 1, 4, 1, 5])


def samples(*shape):
    return np.random.default_rng(0).integers(-99, 99, shape)


def test_every_thread_knows_where_it_is():
    @cuda.jit
    def kernel(out):
        x, y, z = grid(3)
        own, block = out[z, y, x], cuda.blockIdx
        own[0] = threadIdx.x, threadIdx.y, threadIdx.z
        own[1] = block.x, block.y, block.z
        own[2] = cuda.blockDim.x, cuda.blockDim.y, cuda.blockDim.z
        own[3] = cuda.gridDim.x, cuda.gridDim.y, cuda.gridDim.z
        own[4] = cuda.gridsize(3)
        own[5] = cuda.laneid, cuda.warpsize, cuda.grid(1) - cuda.grid(2)[1]

    out, blocks, threads = np.zeros((4, 9, 14, 6, 3), int), (2, 3, 1), (7, 3, 4)
    kernel[blocks, threads](out)
    for z, y, x in np.ndindex(out.shape[:3]):
        block, thread = np.divmod((x, y, z), threads)
        lane = np.ravel_multi_index(thread, threads, order="F") % 32
        expected = [thread, block, threads, blocks, (14, 9, 4), (lane, 32, x - y)]
        np.testing.assert_array_equal(out[z, y, x], expected)


@pytest.mark.not_under_oclgrind("billions of threads")
def test_the_grid_index_has_64_bits():
    @cuda.jit
    def kernel(out):
        if cuda.blockIdx.x == cuda.gridDim.x - 1 and threadIdx.x == 511:
            out[0] = cuda.grid(1)

    out = np.zeros(1, np.int64)
    kernel[2**22 + 1, 512](out)
    assert out[0] == 2147484159


def test_arithmetic_is_pythons():
    @cuda.jit
    def kernel(out, n, wide, small, byte, zero):
        out[:2] = n[0] // 4, n[0] % 4
        out[2:4] = wide[0] > 3, small[0] > 0
        out[4:7] = float(byte[0]), np.uint32(zero + 4e9), int(small[0] < byte[0])
        out[7] = 3.0 / zero
        out[8] = 5

    out = np.zeros(9)
    kernel[1, 1](out, np.int32([-9]), np.uint16([50000]), np.int8([-2]), np.uint8([250]), 0.0)
    assert list(out) == [-3, 3, 1, 0, 250, 4e9, 1, math.inf, 5]


def test_rounding_keeps_floats_as_in_numba():
    @cuda.jit
    def kernel(out, x):
        for i in range(math.ceil(len(x) / 1)):
            out[i] = math.floor(x[i]), math.ceil(x[i]), math.trunc(x[i])

    x, out = np.array([-2.5, 0.5, 1e300, np.inf, np.nan]), np.zeros((5, 3))
    kernel[1, 1](out, x)
    np.testing.assert_array_equal(out.T, [np.floor(x), np.ceil(x), np.trunc(x)])


def test_a_tiled_matrix_product():
    @cuda.jit
    def kernel(a, b, out):
        left = cuda.shared.array(shape=(TILE, TILE), dtype=float32)
        right = cuda.shared.array((TILE, TILE), b.dtype)
        (x, y), column, row = cuda.grid(2), threadIdx.x, threadIdx.y
        total = float32(0)
        for start in range(0, len(b), TILE):
            left[row, column] = a[y, start + column] if y < len(a) and start + column < len(b) else 0
            right[row, column] = b[start + row, x] if x < b.shape[1] and start + row < len(b) else 0
            cuda.syncthreads()
            for k in range(TILE):
                total += left[row, k] * right[k, column]
            cuda.syncthreads()
        if y < out.shape[0] and x < out.shape[1]:
            out[y, x] = total

    a, b, out = np.float32(samples(7, 13)), np.float32(samples(13, 11)), np.zeros((7, 11), np.float32)
    kernel[(3, 2), (TILE, TILE)](a, b, out)
    np.testing.assert_array_equal(out, a @ b)


@cuda.jit(device=True)
def mirrored(value):
    tile = cuda.shared.array(50, np.int64)
    cuda.syncthreads()
    tile[threadIdx.x] = value
    cuda.syncthreads()
    return tile[cuda.blockDim.x - 1 - threadIdx.x]


def test_device_functions_have_shared_local_and_constant_arrays():
    @cuda.jit(device=True)
    def weighted(row):
        weights, kept = cuda.const.array_like(WEIGHTS), cuda.local.array(5, int32)
        for k in range(5):
            kept[k] = row[k] * weights[k]
        return mirrored(kept[row[0] % 5]) + mirrored(mirrored(kept.sum()))

    @cuda.jit
    def kernel(out, x):
        out[cuda.blockIdx.x, threadIdx.x] = weighted(x[cuda.blockIdx.x, threadIdx.x])

    x, out = samples(3, 43, 5), np.zeros((3, 43), int)
    kernel[3, 43](out, x)
    chosen = np.take_along_axis(x * WEIGHTS, x[..., :1] % 5, axis=2)[..., 0]
    np.testing.assert_array_equal(out, chosen[:, ::-1] + x @ WEIGHTS)


def test_dynamic_shared_arrays_are_views_of_the_same_bytes():
    @cuda.jit
    def kernel(out):
        i, count = threadIdx.x, cuda.blockDim.x
        floats, raw = cuda.shared.array(0, float32), cuda.shared.array(0, np.uint8)
        floats[:count][i] = i / 2
        raw[4 * count :].view(int32)[i] = WEIGHTS[i % 5]
        cuda.syncthreads()
        out[i] = raw.view(float32)[count - 1 - i], floats[count:].view(int32)[i], floats.size, raw.size

    out, i = np.zeros((35, 4)), np.arange(35)
    kernel[1, 35, 0, 280](out)
    np.testing.assert_array_equal(out.T, [i[::-1] / 2, WEIGHTS[i % 5], [70] * 35, [280] * 35])
    with pytest.raises(IndexError):
        kernel[1, 35, 0, 276](out)


def test_counting_barriers_ask_the_threads_that_have_not_returned():
    @cuda.jit
    def kernel(out, x):
        value = x[cuda.blockIdx.x, threadIdx.x]
        if value < 0:
            return
        answers = cuda.syncthreads_count(value), cuda.syncthreads_and(value), cuda.syncthreads_or(value > 1)
        out[cuda.blockIdx.x, threadIdx.x] = answers

    x = np.array([samples(75) % 4 - 1, np.zeros(75, int), samples(75) % 2 * 2 - 1])
    out = np.zeros((3, 75, 3), int)
    kernel[3, 75](out, x)
    for answers, row in zip(out, x, strict=True):
        live = row[row >= 0]
        assert (answers[row >= 0] == [np.count_nonzero(live), live.all(), (live > 1).any()]).all()


@pytest.mark.needs_its_device
def test_the_whole_grid_can_wait(device):
    @cuda.jit
    def kernel(rows):
        whole, i = cuda.cg.this_grid(), cuda.grid(1)
        for row in range(1, len(rows)):
            rows[row, i] = rows[row - 1, -1 - i] + i
            whole.sync()

    rows = np.zeros((6, 4 * 33), int)
    if device.backend == "opencl":
        with pytest.raises(UnsupportedError, match=r"whole\.sync"):
            kernel[4, 33](rows)
    kernel[(1, 4 * 33) if device.backend == "opencl" else (4, 33)](rows)
    np.testing.assert_array_equal(rows[1:], rows[:-1, ::-1] + np.arange(4 * 33))


def test_many_blocks_wait_for_the_grid_and_for_each_other(device):
    if device.backend != "cpu":
        pytest.skip("a GPU runs only as many such blocks as fit it")

    @cuda.jit
    def kernel(x, y, turn, order):
        i, block = cuda.grid(1), cuda.blockIdx.x
        for _ in range(100):
            y[i] = x[i - 1] + 1
            cuda.cg.this_grid().sync()
            x, y = y, x
        if cuda.threadIdx.x == 0:
            while cuda.atomic.add(turn, 0, 0) != cuda.gridDim.x - 1 - block:
                pass
            order[block] = cuda.atomic.add(turn, 0, 1)

    x, order = np.arange(37 * 8), np.zeros(37, int)
    kernel[37, 8](x, np.zeros_like(x), np.zeros(1, int), order)
    np.testing.assert_array_equal(x, np.roll(np.arange(x.size), 100) + 100)
    assert order.tolist() == list(range(36, -1, -1))


def test_a_constant_array_is_never_written():
    @cuda.jit
    def kernel():
        cuda.const.array_like(WEIGHTS)[0] = 1

    with pytest.raises(TypingError, match="read-only"):
        kernel[1, 1]()
