"""What a failing work-item does to the others, and how its error and its prints reach the host."""

import re

import numpy as np
import pytest

import treadle
from treadle import cuda

FULL = 0xFFFFFFFF


def finished(launch, *args):
    launch(*args)
    cuda.synchronize()


@pytest.mark.parametrize("index", [400, -401, 2**32 + 1, -(2**63)])
def test_a_bad_index_touches_nothing_and_names_its_place(index):
    @treadle.kernel
    def scatter(item, out, where):
        out[where[item.get_id(0), item.get_id(1)]] = 1

    whole, where = treadle.zeros(1200, np.int32), np.arange(-350, 0).reshape(5, 70)
    where[3, 66] = index
    with pytest.raises(IndexError, match=f"{index} is out of bounds for axis 0 with size 400") as caught:
        treadle.call_kernel(scatter, treadle.Range(5, 70), whole[400:800], where)
    assert "work-item (3, 66)" in str(caught.value)
    assert "out[where[" in str(caught.value)
    assert set(np.flatnonzero(treadle.asnumpy(whole))) <= set(range(450, 800))

    where[3, 66] = 0
    treadle.call_kernel(scatter, treadle.Range(5, 70), whole[400:800], where)
    assert np.flatnonzero(treadle.asnumpy(whole)).tolist() == sorted(where.ravel() % 400 + 400)


def test_a_message_carries_numbers_and_text_that_looks_like_code():
    @treadle.kernel
    def kernel(item, x, small):
        if item.get_id(0) == 9:
            raise ValueError(f'*/ "}} \\ %n {x[9]} {small} {small < 0} {np.float32(x[9])}')

    with pytest.raises(ValueError, match=re.escape('*/ "} \\ %n 0.9 -3 True 0.9')):
        treadle.call_kernel(kernel, treadle.Range(20), np.arange(20) / 10, np.int8(-3))


def test_a_failure_leaves_no_barrier_waiting():
    @cuda.jit
    def kernel(x, where):
        left = cuda.shared.array(1, np.int64)
        if cuda.threadIdx.x == 0:
            left[0] = 5
        cuda.syncthreads()
        while left[0] > 0:
            cuda.syncthreads()
            if cuda.threadIdx.x == 0:
                left[0] -= x[where[cuda.blockIdx.x]]
            cuda.syncthreads()

    with pytest.raises(IndexError, match="index 7 "):
        finished(kernel[3, 40], np.ones(2, int), np.array([0, 7, 1]))
    finished(kernel[3, 40], np.ones(2, int), np.array([0, 1, 1]))


def test_a_failure_leaves_no_warp_waiting():
    @cuda.jit
    def kernel(out, x):
        value = x[cuda.threadIdx.x]
        out[cuda.threadIdx.x] = cuda.shfl_xor_sync(FULL, value, 1)

    with pytest.raises(IndexError, match="index 63 "):
        finished(kernel[1, 64], np.zeros(64), np.ones(63))


def test_a_failure_under_a_lock_ends_those_that_wait_for_it():
    @cuda.jit
    def kernel(lock, x):
        while cuda.atomic.compare_and_swap(lock, 0, 1) != 0:
            pass
        x[cuda.grid(1)] = 1
        cuda.atomic.exch(lock, 0, 0)

    with pytest.raises(IndexError, match="with size 3"):
        finished(kernel[3, 8], np.zeros(1, np.int32), np.zeros(3))


def test_work_items_at_different_barriers_are_an_error():
    @cuda.jit
    def kernel(first):
        if cuda.threadIdx.x < first:
            cuda.syncthreads()
        else:
            cuda.syncthreads()

    line = kernel.py_func.__code__.co_firstlineno
    with pytest.raises(RuntimeError, match="different barriers") as caught:
        finished(kernel[2, 40], 7)
    assert sorted(map(int, re.findall(r"line (\d+)", str(caught.value)))) == [line + 3, line + 5]
    finished(kernel[2, 40], 40)


def test_prints_keep_their_order_and_come_before_the_error(capsys):
    @cuda.jit
    def count(start, stop):
        for number in range(start, stop):
            print("number", number, number / 4, number > 1)
        assert stop < 4

    count[1, 1](0, 2)
    with pytest.raises(AssertionError):
        finished(count[1, 1], 2, 4)
    assert capsys.readouterr().out == "".join(f"number {n} {n / 4} {n > 1}\n" for n in range(4))
