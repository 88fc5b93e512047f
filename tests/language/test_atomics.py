"""Atomic operations, in both spellings."""

import numpy as np
import pytest

import treadle
from language.harness import ITEMS, integers, launch
from treadle import cuda
from treadle.errors import TypingError
from treadle.kernel_api import (
    AddressSpace,
    AtomicRef,
    LocalAccessor,
    MemoryOrder,
    MemoryScope,
    atomic_fence,
    group_barrier,
)


def reduced(ufunc, start, bins, values):
    expected = np.full(5, start, values.dtype)
    ufunc.at(expected, bins, values)
    return expected


@pytest.mark.parametrize("dtype", [np.int32, np.uint64, np.float32, np.float64])
def test_colliding_arithmetic_all_counts(dtype):
    def kernel(item, out, bins, x):
        at, value = bins[item.get_id(0)], x[item.get_id(0)]
        AtomicRef(out, (0, at)).fetch_add(value)
        AtomicRef(out[1], index=at, memory_order=MemoryOrder.SEQ_CST).fetch_sub(value)
        AtomicRef(out, (2, at - 5)).fetch_min(value)
        AtomicRef(out, (3, at), MemoryOrder.RELAXED, MemoryScope.DEVICE, AddressSpace.GLOBAL).fetch_max(value)
        cuda.atomic.add(out, (4, at), value)
        cuda.atomic.sub(out[5], at, value)
        cuda.atomic.min(out, (6, at), value)
        cuda.atomic.max(out, (7, at), value)

    bins, x, out = integers(0, 4), integers(0, 99, seed=1).astype(dtype), np.full((8, 5), 50, dtype)
    launch(kernel, out, bins, x)
    expected = [reduced(ufunc, 50, bins, x) for ufunc in (np.add, np.subtract, np.minimum, np.maximum)]
    np.testing.assert_array_equal(out, expected * 2)


@pytest.mark.parametrize("dtype", [np.uint32, np.int64])
def test_colliding_bit_operations_all_count(dtype):
    def kernel(item, out, bins, x):
        at, value = bins[item.get_id(0)], x[item.get_id(0)]
        AtomicRef(out[0], at).fetch_and(~value)
        AtomicRef(out[1], at).fetch_or(value)
        AtomicRef(out[2], at).fetch_xor(value)
        cuda.atomic.and_(out[3], at, ~value)
        cuda.atomic.or_(out[4], at, value)
        cuda.atomic.xor(out[5], at, value)

    bins, x, out = (
        integers(0, 4),
        (1 << integers(0, 31, seed=1)).astype(dtype),
        np.full((6, 5), 0xFF00, dtype),
    )
    launch(kernel, out, bins, x)
    operations = [(np.bitwise_and, ~x), (np.bitwise_or, x), (np.bitwise_xor, x)]
    np.testing.assert_array_equal(out, [reduced(ufunc, 0xFF00, bins, y) for ufunc, y in operations] * 2)


def test_each_item_gets_its_own_old_value():
    def kernel(item, old, cells):
        i = item.get_id(0)
        old[0, i] = AtomicRef(cells, 0).fetch_add(1)
        old[1, i] = AtomicRef(cells, 1).exchange(i + 1)
        old[2, i] = cuda.atomic.exch(cells, 2, i + 1)
        old[3, i] = cuda.atomic.inc(cells, 3, 9)
        old[4, i] = cuda.atomic.dec(cells, 4, 9)

    old, cells = np.zeros((5, ITEMS), int), np.zeros(5, np.uint32)
    launch(kernel, old, cells)
    steps = np.arange(ITEMS + 1)
    seen = np.sort(np.column_stack([old, cells]))
    np.testing.assert_array_equal(seen, np.sort([steps, steps, steps, steps % 10, -steps % 10]))


def test_one_compare_and_exchange_wins():
    def kernel(item, won, expected, cells, floats):
        i = item.get_id(0)
        won[0, i] = cuda.atomic.compare_and_swap(cells, 0, i + 1) == 0
        won[1, i] = cuda.atomic.cas(cells, 1, 0, i + 1) == 0
        won[2, i] = AtomicRef(floats, 0).compare_exchange(expected, i + 1, i)

    won, cells = np.zeros((3, ITEMS), bool), np.zeros(2, np.int64)
    expected, floats = np.full(ITEMS, np.nan, np.float32), np.full(1, np.nan, np.float32)
    launch(kernel, won, expected, cells, floats)
    assert [list(np.flatnonzero(row) + 1) for row in won] == [[cells[0]], [cells[1]], [floats[0]]]
    np.testing.assert_array_equal(expected, np.where(won[2], np.nan, floats[0]))


def test_min_and_max_keep_a_nan_in_memory_unless_told_not_to():
    def kernel(item, out, x):
        i = item.get_id(0)
        cuda.atomic.min(out, (0, i), x[i])
        cuda.atomic.max(out, (1, i), x[i])
        cuda.atomic.nanmin(out, (2, i), x[i])
        cuda.atomic.nanmax(out, (3, i), x[i])

    old, x = np.array([np.nan, 1, np.nan, 2, 5]), np.array([3, np.nan, np.nan, 4, -1])
    out = np.tile(old, (4, 1))
    launch(kernel, out, x, items=5)
    expected = [list(map(min, old, x)), list(map(max, old, x)), np.fmin(old, x), np.fmax(old, x)]
    np.testing.assert_array_equal(out, expected)


@pytest.mark.not_under_oclgrind("it does not know that atomics order other accesses")
def test_a_lock_built_from_atomics_excludes():
    def dpex_kernel(item, lock, total):
        flag = AtomicRef(lock, 0, MemoryOrder.ACQ_REL)
        while flag.exchange(1) != 0:
            pass
        total[0] += item.get_global_id(0)
        atomic_fence(MemoryOrder.RELEASE, MemoryScope.DEVICE)
        flag.store(0)

    @cuda.jit
    def cuda_kernel(lock, total):
        while cuda.atomic.compare_and_swap(lock, 0, 1) != 0:
            cuda.nanosleep(8)
        cuda.threadfence()
        total[0] += cuda.grid(1)
        cuda.threadfence()
        cuda.atomic.exch(lock, 0, 0)

    lock, total = np.zeros(1, np.int32), np.zeros(1, np.int64)
    treadle.call_kernel(treadle.kernel(dpex_kernel), treadle.NdRange((20_000,), (50,)), lock, total)
    cuda_kernel[400, 50](lock, total)
    assert (lock[0], total[0]) == (0, 2 * sum(range(20_000)))


def test_a_histogram_in_local_memory():
    def kernel(item, out, x, counts):
        place = item.get_local_id(0)
        counter = AtomicRef(counts, place, address_space=AddressSpace.LOCAL)
        counter.store(0)
        group_barrier(item.get_group())
        AtomicRef(counts, x[item.get_global_id(0)], address_space=AddressSpace.LOCAL).fetch_add(1)
        group_barrier(item.get_group())
        AtomicRef(out, place).fetch_add(counter.load())

    x, out = np.random.default_rng(0).integers(0, 41, 41 * 500), np.zeros(41, np.int64)
    space = treadle.NdRange(x.shape, (41,))
    treadle.call_kernel(treadle.kernel(kernel), space, out, x, LocalAccessor(41, np.int32))
    np.testing.assert_array_equal(out, np.bincount(x))


def test_bad_indices_and_types_are_refused():
    def kernel(item, out):
        cuda.atomic.add(out, (0, item.get_id(0)), 1)

    out = np.zeros((2, ITEMS - 1))
    with pytest.raises(IndexError, match=str(ITEMS - 1)):
        launch(kernel, out)
    assert not out[1].any()
    with pytest.raises(TypingError, match="int32, int64, uint32, uint64, float32 or float64, not int8"):
        launch(kernel, out.astype(np.int8))
