"""Kernels in plain Python: turns, threads, tracebacks and debuggers."""

import threading
import traceback
from textwrap import dedent

import numpy as np
import pytest

import treadle
from processes import run_python
from treadle import AtomicRef, NdRange, Range, group_barrier
from treadle.kernel_api import call_kernel


def test_work_items_take_turns_in_order():
    log = []

    def kernel(item):
        log.append(("before", item.get_global_id(0)))
        group_barrier(item.get_group())
        log.append(("after", item.get_global_id(0)))

    call_kernel(kernel, NdRange((6,), (3,)))
    assert log == [(when, first + i) for first in (0, 3) for when in ("before", "after") for i in range(3)]


def test_a_kernel_without_barriers_stays_on_the_calling_thread():
    threads = set()

    def kernel(item, x):
        AtomicRef(x, 0).fetch_max(0)
        threads.add(threading.current_thread())

    call_kernel(kernel, NdRange((400,), (200,)), np.zeros(1))
    call_kernel(kernel, Range(3, 3), np.zeros(1))
    assert threads == {threading.current_thread()}


@pytest.mark.parametrize("group_size", [1, 2, 6])
def test_a_work_item_can_wait_for_a_later_one(group_size):
    def kernel(item, turn, order):
        i = item.get_global_id(0)
        while AtomicRef(turn, 0).load() != i:
            pass
        order.append(i)
        AtomicRef(turn, 0).fetch_sub(1)

    order = []
    call_kernel(kernel, NdRange((6,), (group_size,)), np.array([5]), order)
    assert order == [5, 4, 3, 2, 1, 0]


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt, SystemExit])
@pytest.mark.parametrize("culprit", [0, 2])
def test_an_exception_keeps_its_traceback_and_ends_the_launch(error, culprit):
    survivors, threads = [], set()

    def kernel(item):
        threads.add(threading.current_thread())
        group_barrier(item.get_group())
        if item.get_global_id(0) == culprit:
            raise error
        group_barrier(item.get_group())
        survivors.append(item)

    with pytest.raises(error) as caught:
        call_kernel(kernel, NdRange((8,), (4,)))
    assert traceback.extract_tb(caught.tb)[-1].line == "raise error"
    assert not survivors
    for thread in threads - {threading.current_thread()}:
        thread.join(60)
        assert not thread.is_alive()


def test_one_barrier_reached_by_two_calls_names_the_calls():
    def wait(item):
        group_barrier(item.get_group())

    def kernel(item):
        if item.get_local_id(0):
            wait(item)
        else:
            wait(item)

    first = kernel.__code__.co_firstlineno
    with pytest.raises(RuntimeError, match=rf"debugging.py:{first + 4} and .*debugging.py:{first + 2}"):
        call_kernel(kernel, NdRange((2,), (2,)))


def test_a_barrier_in_the_test_of_a_while_is_one_barrier():
    def wait(item, left):
        group_barrier(item.get_group())
        return left

    def kernel(item, out):
        left = 3
        while wait(item, left):
            left -= 1
            if item.get_local_id(0):
                continue
            out[0] += 1

    out = np.zeros(1)
    call_kernel(kernel, NdRange((2,), (2,)), out)
    assert out[0] == 3


def test_pdb_stops_in_any_thread(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        dedent("""\
        import os
        os.environ["TREADLE_DISABLE_JIT"] = "1"
        from treadle import cuda

        @cuda.jit("void()")
        def kernel():
            cuda.syncthreads()
            i = cuda.grid(1)
            if i == 3:
                breakpoint()
            cuda.syncthreads()

        breakpoint()
        kernel[1, 4]()
        print("finished")
        """)
    )
    commands = "break 9, i == 2\ncontinue\np 'first', i\ncontinue\np 'second', cuda.threadIdx.x\ncontinue\n"
    done = run_python(script, input=commands)
    for expected in "('first', 2)", "('second', 3)", "finished":
        assert expected in done.stdout, done.stdout + done.stderr


def test_a_bad_setting_is_refused(monkeypatch):
    monkeypatch.setenv("TREADLE_DISABLE_JIT", "yes")
    with pytest.raises(ValueError, match="TREADLE_DISABLE_JIT must be 0 or 1"):
        treadle.kernel(lambda item: None)
