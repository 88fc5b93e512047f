"""Locks, flags and counters that are built from atomics and fences."""

import numpy as np
import pytest

import treadle
from treadle import AtomicRef, MemoryOrder, MemoryScope, Range, call_kernel, cuda

RACE = ".*data race in global memory"


def locked(mutexes, total, reach):
    own = cuda.grid(1) % len(mutexes)
    for _ in range(80):
        while cuda.atomic.cas(mutexes, own, 0, 1) != 0:
            pass
        total[0] += 1  # guarded
        if reach == 1:
            cuda.threadfence_block()
        if reach == 2:
            cuda.threadfence()
        cuda.atomic.exch(mutexes, own, 0)


def test_a_lock_needs_a_fence_that_reaches_the_next_holder(finding):
    kernel, total = cuda.jit(locked), np.zeros(1, np.int64)
    kernel[3, 8](np.zeros(1, np.int32), total, 2)
    kernel[1, 8](np.zeros(1, np.int32), total, 1)
    assert total[0] == 80 * 32
    for blocks, mutexes, reach in [(3, 1, 1), (1, 1, 0), (1, 2, 2)]:
        found = finding(RACE, kernel[blocks, 8], np.zeros(mutexes, np.int32), total, reach)
        assert found.tags == ["guarded", "guarded"]


@pytest.mark.parametrize("orders", [("ACQUIRE", "RELEASE"), ("RELAXED", "RELAXED")])
def test_a_lock_of_atomic_refs_serves_any_number_of_holders(finding, orders):
    taking, leaving = (MemoryOrder[name] for name in orders)

    @treadle.kernel
    def add(item, mutex, total):
        while AtomicRef(mutex, 0, taking, MemoryScope.DEVICE).exchange(1):
            pass
        total[0] += 1
        AtomicRef(mutex, 0, leaving, MemoryScope.DEVICE).store(0)

    total = np.zeros(1, np.int64)
    launch = (add, Range(200_000), np.zeros(1, np.int32), total)
    if "RELAXED" in orders:
        finding(RACE, call_kernel, *launch)
    else:
        call_kernel(*launch)
        assert total[0] == 200_000


def test_a_flag_hands_over_only_what_came_before_its_fence(finding):
    @cuda.jit
    def chain(flags, data, column):
        block = cuda.blockIdx.x
        value = 0
        if block > 0:
            while cuda.atomic.add(flags, block - 1, 0) == 0:
                pass
            value = data[0, 0] + data[block - 1, column]  # load
        data[block, 0] = value + 1
        cuda.threadfence()
        data[block, 1] = value + 1  # late
        cuda.atomic.exch(flags, block, 1)

    data = np.zeros((6, 2))
    chain[6, 1](np.zeros(6, np.int32), data, 0)
    assert data[:, 0].tolist() == [1, 3, 5, 7, 9, 11]
    assert finding(RACE, chain[6, 1], np.zeros(6, np.int32), data, 1).tags == ["late", "load"]


@pytest.mark.parametrize("fence", ["by each, before the barrier", "by one, after it", "none"])
def test_the_last_block_to_finish_may_read_what_all_wrote(finding, fence):
    by_each, by_one = "each" in fence, "by one" in fence

    @cuda.jit
    def total(out, partials, done):
        is_last, own = cuda.shared.array(1, np.bool_), cuda.threadIdx.x
        partials[cuda.blockIdx.x, own] = cuda.grid(1)  # store
        if by_each:
            cuda.threadfence()
        cuda.syncthreads()
        if own == 0:
            if by_one:
                cuda.threadfence()
            is_last[0] = cuda.atomic.add(done, 0, 1) == cuda.gridDim.x - 1
        cuda.syncthreads()
        if is_last[0]:
            out[own] = partials[:, own].sum()  # load
            if own == 5:
                done[0] = 0

    out, partials, done = np.zeros(32), np.zeros((7, 32)), np.zeros(1, np.int32)
    if fence == "none":
        assert finding(RACE, total[7, 32], out, partials, done).tags == ["load", "store"]
    else:
        total[7, 32](out, partials, done)
        assert (out == np.arange(7 * 32).reshape(7, 32).sum(axis=0)).all()
        assert done[0] == 0


def test_the_last_work_item_may_too(either_width):
    @treadle.kernel
    def total(item, out, parts, done):
        parts[item.get_id(0)] = 2
        if AtomicRef(done, 0, MemoryOrder.ACQ_REL).fetch_add(1) == len(parts) - 1:
            out[0] = parts.sum()

    out = np.zeros(1)
    call_kernel(total, Range(100), out, np.zeros(100), np.zeros(1, np.int64))
    assert out[0] == 200


def test_a_wait_for_a_later_work_item_is_an_error(finding):
    @cuda.jit
    def backwards(flags):
        tries = 0
        while cuda.atomic.add(flags, cuda.blockIdx.x + 1, 0) == 0:  # waits
            tries += 1
        cuda.atomic.exch(flags, cuda.blockIdx.x, 1 + tries)

    found = finding("a wait that does not end", backwards[2, 1], np.array([0, 0, 1], np.int32))
    assert found("waits").numbers == [0] * 6


def test_a_long_loop_that_watches_a_flag_is_not_a_wait():
    @cuda.jit
    def search(flag, ends):
        i = 0
        while cuda.atomic.add(flag, 0, 0) == 0 and i < ends[cuda.blockIdx.x]:
            i += 1
        ends[cuda.blockIdx.x] = -i

    search[2, 1](np.zeros(1, np.int32), ends := np.array([2**26 + 9, 1]))
    assert ends.tolist() == [-(2**26) - 9, -1]


def test_groups_that_run_together_may_spin_on_a_later_one():
    @cuda.jit
    def backwards(flags, data):
        block = cuda.blockIdx.x
        cuda.cg.this_grid().sync()
        while cuda.atomic.add(flags, block + 1, 0) == 0:
            pass
        data[block] = data[block + 1] + 1
        cuda.threadfence()
        cuda.atomic.exch(flags, block, 1)

    data = np.zeros(5)
    backwards[4, 1](np.array([0, 0, 0, 0, 1], np.int32), data)
    assert data.tolist() == [4, 3, 2, 1, 0]
