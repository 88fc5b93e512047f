"""Values and order across the places where a group's code is cut, and in grid-stride loops."""

import numpy as np
import pytest

import treadle
from treadle import cuda


def test_a_search_of_uneven_length_keeps_its_result_across_a_barrier():
    @cuda.jit
    def search(table, out):
        found = 0
        for j in range(cuda.threadIdx.x):
            if table[j] == 7:
                found = 1
                break
        cuda.syncthreads()
        out[cuda.threadIdx.x] = found

    out = np.zeros(32, np.int64)
    search[1, 32](np.arange(32) - 3, out)
    assert (out == (np.arange(32) > 10)).all()


@pytest.mark.not_under_oclgrind("it does not know that atomics order other accesses")
def test_a_value_read_under_a_lock_is_each_threads_own():
    @cuda.jit
    def ticket(lock, counter, out):
        cuda.syncthreads()
        while cuda.atomic.compare_and_swap(lock, 0, 1) != 0:
            pass
        cuda.threadfence()
        mine = counter[0]
        counter[0] = mine + 1
        cuda.threadfence()
        cuda.atomic.exch(lock, 0, 0)
        cuda.syncthreads()
        out[cuda.grid(1)] = mine

    out = np.zeros(256, np.int64)
    ticket[4, 64](np.zeros(1, np.int32), np.zeros(1, np.int64), out)
    assert sorted(out) == list(range(256))


def test_a_block_may_wait_for_the_one_before_it():
    @cuda.jit
    def chain(totals):
        block = cuda.blockIdx.x
        if cuda.threadIdx.x == 0:
            before = 0
            while block > 0 and before == 0:
                before = cuda.atomic.add(totals, block - 1, 0)
            cuda.atomic.exch(totals, block, before + 1)

    totals = np.zeros(64, np.int64)
    chain[64, 32](totals)
    assert totals.tolist() == list(range(1, 65))


@pytest.mark.parametrize("threads", [1, 2])
def test_a_private_array_steers_a_loop_after_a_barrier(threads):
    @cuda.jit
    def repeat(x, out):
        own = cuda.local.array(4, treadle.int64)
        for j in range(4):
            own[j] = x[j]
        cuda.syncthreads()
        for j in range(out.shape[1]):
            if own[j & 3] < 0:
                return
            out[cuda.threadIdx.x, j] = own[j & 3]

    out = np.zeros((threads, 40), np.int64)
    repeat[1, threads](np.arange(1, 5), out)
    assert out.tolist() == [[1, 2, 3, 4] * 10] * threads


def test_the_trips_of_one_thread_keep_their_order():
    @cuda.jit
    def carry(out, x):
        stride = cuda.gridsize(1)
        for i in range(cuda.grid(1), x.size, stride):
            out[i + stride] = out[i] + x[i]

    @cuda.jit
    def add(out, earlier, x):
        for i in range(cuda.grid(1), x.size, cuda.gridsize(1)):
            out[i] = earlier[i] + x[i]

    x = np.arange(6 * 5000)
    expected = x.reshape(-1, 6).cumsum(axis=0).ravel()
    for launch in (lambda out: carry[2, 3](out, x), lambda out: add[2, 3](out[6:], out, x)):
        out = np.zeros(x.size + 6, np.int64)
        launch(out)
        assert (out[6:] == expected).all()


def test_a_grid_stride_loop_still_knows_its_thread():
    @cuda.jit
    def owner(out):
        i = thread = cuda.blockIdx.x * cuda.blockDim.x + cuda.threadIdx.x
        while i < out.size:
            out[i] = thread
            i += cuda.blockDim.x * cuda.gridDim.x

    @cuda.jit
    def copy(out, x):
        for i in range(cuda.grid(1), out.size, cuda.gridsize(1)):
            out[i] = x[i]

    out = np.zeros(10_001, np.int64)
    owner[3, 50](out)
    assert (out == np.arange(out.size) % 150).all()
    with pytest.raises(IndexError, match=r"(?s)index 10000 .*threadIdx\D*0\b.*") as raised:
        copy[3, 50](out, out[:-1].copy())
    assert raised.match(r"blockIdx\D*2\b")


def test_nested_grid_stride_loops_may_end_early():
    @cuda.jit
    def fill(out, stops_early):
        x, y = cuda.grid(2)
        for i in range(y, out.shape[0], cuda.gridsize(2)[1]):
            for j in range(x, out.shape[1], cuda.gridsize(2)[0]):
                out[i, j] += i * 1000 + j
            if stops_early == "yes":
                break

    for stops_early, rows in (("no", 90), ("yes", 8)):
        out = np.zeros((90, 130), np.int64)
        fill[(3, 2), (16, 4)](out, stops_early)
        i, j = np.indices(out.shape)
        assert (out == np.where(i < rows, i * 1000 + j, 0)).all()


def test_what_a_thread_writes_after_skipping_a_barrier_is_seen_by_those_that_wait():
    @cuda.jit
    def tree(x, out):
        totals = cuda.shared.array(64, treadle.int64)
        thread, total, distance = cuda.threadIdx.x, x[cuda.grid(1)], 1
        while thread % (2 * distance) == 0 and distance < 64:
            cuda.syncthreads()
            total += totals[thread + distance]
            distance *= 2
        totals[thread] = total
        if thread == 0:
            out[cuda.blockIdx.x] = total

    @cuda.jit
    def broadcast(x, out):
        shared = cuda.shared.array(1, treadle.int64)
        value = x[cuda.grid(1)]
        if cuda.threadIdx.x != 5:
            cuda.syncthreads()
            value = shared[0]
        if cuda.threadIdx.x == 5:
            shared[0] = value
        out[cuda.grid(1)] = value

    x, out = np.arange(192) ** 2, np.zeros(192, np.int64)
    tree[3, 64](x, out)
    assert (out[:3] == x.reshape(3, 64).sum(axis=1)).all()
    broadcast[3, 64](x, out)
    assert (out == x[5::64].repeat(64)).all()


def test_a_whole_group_may_return_from_a_loop_where_single_threads_might_too():
    @cuda.jit
    def count(out, limit):
        thread = cuda.threadIdx.x
        for trip in range(out.size):
            out[thread] += 1
            cuda.syncthreads()
            if trip == limit:
                return
        for _ in range(out[thread]):
            cuda.syncthreads()
        out[thread] = -1

    out = np.zeros(24, np.int64)
    count[1, 24](out, 2)
    assert (out == 3).all()
