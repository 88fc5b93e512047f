"""Arrays of more than 2^32 elements. Their pages are never touched but for a few, so they take no memory."""

import mmap

import numpy as np
import pytest

import treadle
from treadle import algorithms, cuda

LENGTH = 2**32 + 5000
TAIL = 3000


@pytest.fixture
def huge():
    """Zeros, but for the last few."""
    memory = mmap.mmap(-1, LENGTH, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    # Or reading it would take a fault for every 4 KiB.
    memory.madvise(mmap.MADV_HUGEPAGE)
    array = np.frombuffer(memory, np.uint8)
    array[-TAIL:] = np.arange(TAIL) % 200 + 1
    return array


def test_a_kernel_reaches_the_end(huge):
    @treadle.kernel
    def shift(item, x, places):
        i = item.get_id(0)
        x[len(x) - 2 * TAIL + i] = x[places[i]] + x[-1 - i]

    tail = huge[-TAIL:].copy()
    treadle.call_kernel(shift, treadle.Range(TAIL), huge, np.arange(LENGTH - TAIL, LENGTH))
    assert (huge[-2 * TAIL : -TAIL] == tail + tail[::-1]).all()
    with pytest.raises(IndexError, match=f"index {LENGTH} .* size {LENGTH}"):
        treadle.call_kernel(shift, treadle.Range(TAIL), huge, np.full(TAIL, LENGTH))


def test_a_launch_has_a_work_item_for_each(huge):
    @treadle.kernel
    def find(item, out, x):
        if x[item.get_id(0)] == 200:
            out[(item.get_id(0) - len(x) + TAIL) // 200] = item.get_id(0)

    @cuda.jit
    def find_in_blocks(out, x):
        i = cuda.grid(1)
        if i < len(x) and x[i] == 200:
            out[(i - len(x) + TAIL) // 200] = i

    out, expected = np.zeros((2, TAIL // 200), np.int64), np.arange(LENGTH - TAIL + 199, LENGTH, 200)
    treadle.call_kernel(find, treadle.Range(LENGTH), out[0], huge)
    find_in_blocks[LENGTH // 1024 + 1, 1024](out[1], huge)
    assert (out == expected).all()


@pytest.mark.parametrize("parallel", [False, True])
def test_a_function_goes_over_all(huge, parallel):
    survey = treadle.njit(lambda x: (x.size, x.sum(), x[::-1][5], x[2**32 :].argmax()), parallel=parallel)
    assert survey(huge) == (LENGTH, huge[-TAIL:].sum(), huge[-6], 5000 - TAIL + 199)


def test_rows_may_be_that_far_apart(huge):
    ends = np.lib.stride_tricks.as_strided(huge, (2, TAIL), (LENGTH - TAIL, 1))
    add = treadle.vectorize(lambda x, y: x + y)
    before = treadle.stencil(lambda x: x[-1, 0] + x[0, 0])
    assert (add(ends, 1) == ends + 1).all() and (before(ends)[1] == ends[1]).all()
    assert (treadle.asnumpy(treadle.asarray(ends)) == ends).all()


def test_a_ufunc_and_an_algorithm_count_past_32_bits(huge):
    count = treadle.guvectorize(["void(u1[:], i8[:])"], "(n)->()")(
        lambda x, out: out.fill(np.count_nonzero(x == 0))
    )
    assert count(huge) == algorithms.count(huge, 0) == LENGTH - TAIL
    assert algorithms.find(huge, 200) == LENGTH - TAIL + 199
