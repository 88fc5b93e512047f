"""The `kernel` counters on every device. Each expected count is worked out from the source beside it."""

import inspect
import math
import os

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import treadle
from treadle import NdRange, Range, asarray, asnumpy, call_kernel, call_kernel_async, cuda, dpjit, prange
from treadle._native import Recording
from treadle.algorithms import transform
from treadle.counters import measure

WORK = ("flops", "bytes_read", "bytes_written")


def counting(*names):
    return measure(*(f"kernel:{name}" for name in names))


def totals(measurement, *names):
    return tuple(measurement[f"kernel:{name}"] for name in names)


def by_line(measurement, name, *functions):
    """The counts on the lines of these functions, by the text of the line."""
    texts = {}
    for function in functions:
        lines, first = inspect.getsourcelines(function.py_func)
        texts.update(enumerate(map(str.strip, lines), first))
    found = [line for line in measurement.lines() if line.event == f"kernel:{name}"]
    assert {line.file for line in found} == {__file__}
    return {texts[line.line]: line.value for line in found}


@treadle.kernel
def axpy(item, out, x):
    i = item.get_id(0)
    out[i] = 3.0 * x[i] + out[i]


def test_a_kernel_that_has_already_run_is_counted_only_while_a_set_runs():
    x, out = np.arange(1001.0), np.zeros(1001)
    call_kernel(axpy, Range(1001), out, x)
    with counting(*WORK, "launches", "work_items") as m:
        call_kernel(axpy, Range(1001), out, x)
        call_kernel(axpy, Range(0), out, x)
    call_kernel(axpy, Range(1001), out, x)
    assert totals(m, *WORK, "launches", "work_items") == (2002, 16016, 8008, 2, 1001)
    assert_array_equal(out, 9 * x)


def test_launches_that_do_not_wait_count_for_the_sets_that_ran_when_they_started():
    x, out = asarray(np.ones(1001)), asarray(np.zeros(1001))
    with counting("flops") as outer:
        call_kernel_async(axpy, Range(1001), [], out, x)
        with counting("flops") as inner, treadle.Queue(x.device) as queue:
            for _ in range(3):
                call_kernel_async(axpy, Range(1001), [], out, x)
    queue.wait()
    assert (outer["kernel:flops"], inner["kernel:flops"]) == (4 * 2002, 3 * 2002)
    assert_array_equal(asnumpy(out), 12)


def test_a_launch_that_fails_counts_only_as_a_launch():
    x, out = asarray(np.ones(1001)), asarray(np.zeros(1001))
    with counting("flops", "launches", "work_items") as m:
        with pytest.raises(IndexError, match="index 1001 is out of bounds"):
            call_kernel(axpy, Range(1002), out, x)
        event, _ = call_kernel_async(axpy, Range(1002), [], out, x)
    # Reading the counters has left the fault for the user's wait.
    with pytest.raises(IndexError, match="index 1001 is out of bounds"):
        event.wait()
    assert totals(m, "flops", "launches", "work_items") == (0, 2, 2004)


@treadle.device_func
def halve(x, times):
    for _ in range(times):
        x /= 2.0
    return x


@treadle.kernel
def uneven(item, out, x):
    i = item.get_id(0)
    if i % 4 != 0:
        return
    out[i] = halve(x[i], i // 4) + math.exp(x[i])


def test_only_active_work_items_count_and_each_function_has_its_own_lines():
    with counting(*WORK, "active_lanes", "lanes", "lane_use") as m:
        call_kernel(uneven, Range(64), np.zeros(64), np.ones(64))
    last = "out[i] = halve(x[i], i // 4) + math.exp(x[i])"
    # Sixteen go on, and they halve 0 to 15 times. The busiest of the two warps do so 7 and 15 times.
    assert by_line(m, "flops", uneven, halve) == {last: 16 * 2, "x /= 2.0": 120}
    assert totals(m, "bytes_read", "bytes_written") == (16 * 16, 16 * 8)
    use = by_line(m, "lane_use", uneven, halve)
    assert (use["if i % 4 != 0:"], use[last], use["x /= 2.0"]) == (1, 1 / 4, 120 / (32 * (7 + 15)))


@cuda.jit(device=True)
def pair(values, i):
    return values[i] + values[i ^ 1]


@cuda.jit
def tiles(sums, largest, x):
    tile, own = cuda.shared.array(48, np.float32), cuda.local.array(2, np.float32)
    i, place = cuda.grid(1), cuda.threadIdx.x
    tile[place] = pair(x, i)
    cuda.syncthreads()
    if place >= 12:
        return
    own[0] = own[1] = pair(tile, place)
    cuda.atomic.add(sums, cuda.blockIdx.x, pair(own, place & 1))
    cuda.atomic.max(largest, 0, x[i])


def test_groups_local_memory_and_atomics():
    x, sums, largest = np.arange(144, dtype=np.float32), np.zeros(3, np.float32), np.zeros(1, np.float32)
    local = ("local_bytes_read", "local_bytes_written")
    with counting(*WORK, *local, "float32_flops", "atomics", "lane_use") as m:
        tiles[3, 48](sums, largest, x)
    # Of the 144, 36 go on. An atomic reads and writes its element, and a private array is no memory.
    assert totals(m, "flops", "float32_flops", "atomics") == (144 + 36 * 3, 144 + 36 * 3, 36 * 2)
    assert totals(m, "bytes_read", "bytes_written") == (144 * 8 + 36 * 12, 36 * 8)
    assert totals(m, *local) == (36 * 8, 144 * 4)
    use = by_line(m, "lane_use", tiles, pair)
    assert (use["tile[place] = pair(x, i)"], use["cuda.atomic.max(largest, 0, x[i])"]) == (48 / 64, 12 / 32)
    assert_array_equal(sums, 8 * x.reshape(3, 48)[:, :12].sum(1))
    assert largest == 107


@treadle.kernel
def rows(item, out):
    if item.get_local_id(0) == 0:
        out[item.get_global_id(0), item.get_global_id(1)] = 1


def test_a_warp_is_neighbours_along_the_last_dimension_of_a_group():
    with counting("active_lanes", "lanes") as m:
        call_kernel(rows, NdRange(Range(8, 32), Range(4, 16)), np.zeros((8, 32)))
    store = "out[item.get_global_id(0), item.get_global_id(1)] = 1"
    # Each of the four groups has two warps of two rows.
    assert (by_line(m, "active_lanes", rows)[store], by_line(m, "lanes", rows)[store]) == (4 * 16, 4 * 32)


@treadle.kernel
def spin(item, out, trips):
    total = 0.0
    for _ in range(trips):
        total += 1.0
    out[item.get_id(0)] = trips


@pytest.mark.not_under_oclgrind("too long")
@pytest.mark.skipif("STAND_IN_LIBRARY" in os.environ, reason="too long for code that is not optimised")
def test_counts_pass_32_bits():
    # Each fits 32 bits, and their sum does not.
    with counting("flops") as m:
        call_kernel(spin, Range(2**12), np.zeros(2**12), 2**20 + 1)
    assert m["kernel:flops"] == 2**32 + 2**12


@dpjit
def clipped_sum(x):
    x[0] = x[1] * 2.0
    total = 0.0
    for i in prange(x.size):
        if x[i] < 10:
            total += x[i]
    return total


def test_a_parallel_loop_counts_its_iterations_and_not_how_they_are_shared_out():
    x = asarray(np.arange(5000.0))
    with counting(*WORK, "calls", "launches", "work_items", "lane_use") as m:
        assert clipped_sum(x) == 47
    assert totals(m, *WORK) == (1 + 10, 8 + 5000 * 8 + 10 * 8, 8)
    assert totals(m, "calls", "launches", "work_items") == (1, 1, 5000)


def test_an_algorithm_counts_on_the_line_of_its_operator():
    x = asarray(np.ones(300))
    with counting(*WORK) as m:
        transform(x, lambda value: value * value + 1.0)
    assert totals(m, *WORK) == (600, 2400, 2400)
    assert {line.file for line in m.lines()} == {__file__}


@treadle.kernel
def bump(item, x, alias, limit):
    i = item.get_id(0)
    x[i] += 1
    if i == 0:
        print("bumped")
    assert alias[i] <= limit


@pytest.mark.parametrize("place", [np.array, asarray])
def test_a_replay_leaves_no_mark(place, capsys):
    x, recording = place(np.zeros(100)), Recording()
    try:
        call_kernel_async(bump, Range(100), [], x, x, 1.0)[0].wait()
        assert clipped_sum(x) == 101
        assert capsys.readouterr().out == "bumped\n"
        with pytest.raises(AssertionError):
            call_kernel(bump, Range(1), x, x, 1.0)
        treadle.Queue().wait()
    finally:
        del recording
    assert_array_equal(asnumpy(x), [3] + [1] * 99)
