"""Local memory, and barriers of the warp, the group and the grid."""

import numpy as np
import pytest

import treadle
from treadle import LocalAccessor, NdRange, call_kernel, cuda, group_barrier

LOCAL = "read-write data race in local memory"
UNSET = "read of uninitialised local memory"


def test_a_missing_barrier_is_a_race_even_if_the_read_runs_first(finding, either_width):
    @treadle.kernel
    def reverse(item, x, tile, waits):
        i, own = item.get_global_id(0), item.get_local_id(0)
        tile[own] = x[i]  # store
        if waits:
            group_barrier(item.get_group())
        x[i] = tile[63 - own]  # load

    x, launch = np.arange(128.0), (reverse, NdRange((128,), (64,)))
    call_kernel(*launch, x, LocalAccessor(64, np.float64), True)
    assert (x == np.arange(128).reshape(2, 64)[:, ::-1].ravel()).all()

    @treadle.kernel
    def hasty(item, x, tile):
        i, own = item.get_global_id(0), item.get_local_id(0)
        tile[own] = x[i]  # store
        x[i] = tile[63 - own]  # load

    for arguments in [
        (*launch, x, LocalAccessor(64, np.float64), False),
        (hasty, launch[1], x, LocalAccessor(64, np.float64)),
    ]:
        found = finding(LOCAL, call_kernel, *arguments)
        assert found("load").numbers[1] + found("store").numbers[1] == 63
        assert "barrier" in found.text


def test_a_tile_is_not_overwritten_before_all_have_read_it(finding):
    @cuda.jit
    def tiled(out, x, waits_until):
        tile = cuda.shared.array((4, 8), np.float32)
        column, row = cuda.threadIdx.x, cuda.threadIdx.y
        for step in range(len(x)):
            tile[row, column] = x[step, row, column]  # store
            cuda.syncthreads()
            out[row, column] += tile[3 - row, column]  # load
            if step < waits_until:
                cuda.syncthreads()

    out, x = np.zeros((4, 8)), np.ones((30, 4, 8), np.float32)
    tiled[1, (8, 4)](out, x, 29)
    assert (out == 30).all()
    found = finding(LOCAL, tiled[1, (8, 4)], out, x, 28)
    (x1, y1, *_), (x2, y2, *_) = found("load").numbers, found("store").numbers
    assert (x1, y1) == (x2, 3 - y2)


def test_what_an_earlier_group_left_does_not_initialise(finding, either_width):
    @cuda.jit
    def partial(out, n):
        tile = cuda.shared.array(0, np.int32)
        if cuda.grid(1) < n:
            tile[cuda.threadIdx.x] = 1
        cuda.syncthreads()
        out[cuda.grid(1)] = tile[31 - cuda.threadIdx.x]  # load

    partial[3, 32, 0, 128](np.zeros(96), 96)
    found = finding(UNSET, partial[3, 32, 0, 128], np.zeros(96), 95)
    assert found("load").who == "threadIdx (0, 0, 0) of blockIdx (2, 0, 0)"


def test_an_uninitialised_read_is_reported_rather_than_what_it_leads_to(finding):
    @cuda.jit
    def look_up(out):
        tile = cuda.shared.array(4, np.int64)
        out[abs(tile[1] // 2) + 5] = 1  # load

    finding(UNSET, look_up[1, 1], np.zeros(1))


@pytest.mark.parametrize("start", ["plain", "exchange", "none"])
def test_a_local_histogram_must_be_cleared(finding, start):
    is_plain, is_exchange = start == "plain", start == "exchange"

    @cuda.jit
    def histogram(counts, values):
        bins, own = cuda.shared.array(8, np.int32), cuda.threadIdx.x
        if own < 8 and is_plain:
            bins[own] = 0
        if own < 8 and is_exchange:
            cuda.atomic.exch(bins, own, 0)
        cuda.syncthreads()
        cuda.atomic.add(bins, values[cuda.grid(1)], 1)  # count
        cuda.syncthreads()
        if own < 8:
            cuda.atomic.add(counts, own, bins[own])

    counts, values = np.zeros(8, np.int32), np.arange(256) % 7
    if start == "none":
        assert finding(UNSET, histogram[4, 64], counts, values).tags == ["count"]
    else:
        histogram[4, 64](counts, values)
        assert (counts == np.bincount(values, minlength=8)).all()


def test_buffers_may_swap_and_threads_may_return():
    @cuda.jit
    def scan(x):
        own, old, new = cuda.threadIdx.x, cuda.shared.array(64, np.int64), cuda.shared.array(64, np.int64)
        old[own] = 1
        if own >= len(x):
            return
        step = 1
        while step < len(x):
            cuda.syncthreads()
            new[own] = old[own] + (old[own - step] if own >= step else 0)
            old, new, step = new, old, 2 * step
        x[own] = old[own] * old[63]

    x = np.zeros(50, np.int64)
    scan[1, 64](x)
    assert (x == np.arange(1, 51)).all()


def test_a_warp_barrier_orders_only_its_warp(finding, either_width):
    @cuda.jit
    def exchange(out, distance):
        tile, own = cuda.shared.array(64, np.int64), cuda.threadIdx.x
        tile[own] = 0
        cuda.syncthreads()
        for step in range(3):
            tile[own] = own + step  # store
            # Half of each warp passes more barriers than the other.
            if own % 32 < 16:
                cuda.syncwarp(0xFFFF)
            cuda.syncwarp()
            out[cuda.grid(1)] = tile[own ^ distance]  # load
            cuda.syncwarp()

    out = np.zeros(128, np.int64)
    exchange[2, 64](out, 17)
    assert (out == (np.arange(128) % 64 ^ 17) + 2).all()
    found = finding(LOCAL, exchange[2, 64], out, 32)
    assert found("load").numbers[0] ^ found("store").numbers[0] == 32


def test_a_warp_does_not_run_in_step(finding):
    @cuda.jit
    def reduce(out):
        sums, own = cuda.shared.array(32, np.int64), cuda.threadIdx.x
        sums[own] = own
        cuda.syncthreads()
        for distance in (16, 8, 4, 2, 1):
            if own < distance:
                sums[own] += sums[own + distance]  # fold
        if own == 0:
            out[0] = sums[0]

    assert finding(LOCAL, reduce[1, 32], np.zeros(1)).tags == ["fold", "fold"]


def test_a_vote_of_the_group_is_a_barrier():
    @cuda.jit
    def vote(out):
        tile, own = cuda.shared.array(64, np.int64), cuda.threadIdx.x
        tile[own] = own
        count = cuda.syncthreads_count(own < 5)
        out[own] = tile[63 - own] + cuda.shfl_xor_sync(0xFFFFFFFF, count, 1)

    out = np.zeros(64)
    vote[1, 64](out)
    assert (out == np.arange(64)[::-1] + 5).all()


def test_a_grid_barrier_orders_all_groups(finding):
    @cuda.jit
    def relay(x, waits_until):
        i, tile = cuda.grid(1), cuda.shared.array(16, np.int64)
        for step in range(4):
            tile[cuda.threadIdx.x] = x[i - 16]  # load
            # Each group passes its own number of barriers.
            for _ in range(cuda.blockIdx.x):
                cuda.syncthreads()
            if step < waits_until:
                cuda.cg.this_grid().sync()
            x[i] = tile[cuda.threadIdx.x]  # store
            cuda.cg.this_grid().sync()

    x = np.arange(80)
    relay[5, 16](x, 4)
    assert (x == np.roll(np.arange(80), 64)).all()
    texts = {finding("read-write data race in global memory", relay[5, 16], x, 3).text for _ in range(5)}
    assert len(texts) == 1
