"""Fails each call of the vendor's in turn, in a program that uses all of the runtime."""

import gc
import multiprocessing
import os
import re
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

import stand_in
import treadle
from treadle import cuda
from treadle.errors import DeviceError

# Each of these comes with nearly every other call, so the first few stand for the rest.
FREQUENT = re.compile("Ctx[GS]etCurrent|hip[GS]etDevice$|EventQuery|DeviceGetAttribute")
FREQUENT_CASES = 6
# An adapter that fails in these has no devices.
LISTING = re.compile("Init|DeviceGet|GetDevice(Count|Prop)|TotalMem|DriverGetVersion")
# What the vendor keeps if it refuses to release it.
RELEASES = {"Free": "allocations", "StreamDestroy": "streams", "EventDestroy": "events"}
RELEASES |= {"Unload": "modules", "DestroyProgram": "programs"}


def use_everything(selector):
    @cuda.jit
    def rotate(out, x):
        staged, i = cuda.shared.array(32, np.int32), cuda.threadIdx.x
        staged[i] = x[cuda.grid(1)]
        cuda.cg.this_grid().sync()
        out[cuda.grid(1)] = staged[(i + 1) % 32]

    @treadle.kernel
    def add(item, out, x):
        out[item.get_id(0)] += x[item.get_id(0)]

    @treadle.dpjit
    def pad(x):
        x[0] += 1
        out = np.zeros(len(x) + 1, np.int32)
        out[1:] = x
        return out

    numbers = np.arange(64, dtype=np.int32)
    with treadle.device(selector) as device:
        assert device.memory()[0] > 0
        filled = [treadle.full(4, 258, dtype) for dtype in (np.int16, np.int32)] + [treadle.zeros(4, np.int8)]
        assert [treadle.asnumpy(array)[3] for array in filled] == [258, 258, 0]

        first, second, x = treadle.Queue(), treadle.Queue(), treadle.asarray(numbers)
        pinned, shared = cuda.mapped_array(64, np.int32), cuda.managed_array(64, np.int32)
        shared[:] = 1
        start = first.record()
        with first:
            rotate[2, 32](pinned, x)
        second.after(first.record())
        with second:
            _, end = treadle.call_kernel_async(add, treadle.Range(64), (), shared, pinned)
        assert start.seconds_until(end) >= 0
        np.testing.assert_array_equal(shared, np.roll(numbers.reshape(2, 32), -1, axis=1).ravel() + 1)

        adopted = cuda.from_cuda_array_interface(x.__cuda_array_interface__, owner=x)
        np.testing.assert_array_equal(
            treadle.asnumpy(adopted.reshape(8, 8)[:, :3]), numbers.reshape(8, 8)[:, :3]
        )
        with pytest.raises(IndexError):
            treadle.call_kernel(add, treadle.Range(65), numbers, x)
        assert pad(x)[1] == 1


def settle(selector):
    gc.collect()
    device = treadle.device(selector)
    device.wait()
    gc.collect()
    device.release_memory()
    device.wait()


def wait_for_the_runtimes_thread(selector):
    """It may be letting go of the last work. It ends when the device is idle."""
    while len(os.listdir("/proc/self/task")) > 1:
        time.sleep(0.002)
    return attempt(selector, [settle])


def attempt(selector, steps=(use_everything, settle)):
    """The errors that a user would see."""
    errors = []
    for step in steps:
        try:
            step(selector)
        except DeviceError as error:
            errors.append(str(error))
    return errors


def run_cleanly(selector):
    assert attempt(selector) == []
    calls = stand_in.calls()
    assert attempt(selector) + wait_for_the_runtimes_thread(selector) == []
    return calls, stand_in.live()


def run_with_failure(selector, function, skipped, alive):
    """What is wrong, if anything."""
    stand_in.fail(function, skipped)
    errors = attempt(selector)
    # The runtime's own thread makes some calls, so their number varies.
    has_failed = stand_in.stop_failing()
    if not LISTING.search(function):
        errors += wait_for_the_runtimes_thread(selector)
    # A failure to make the thread's own context current again cannot undo the call that it follows.
    may_be_the_way_back = re.search("CtxSetCurrent|hipSetDevice", function) and skipped > 0
    if has_failed and not may_be_the_way_back and not any(function in error for error in errors):
        return f"the user saw {errors}"
    if LISTING.search(function):
        return None
    if errors := attempt(selector) + wait_for_the_runtimes_thread(selector):
        return f"then {errors}"
    for word, kind in RELEASES.items():
        alive[kind] = alive.get(kind, 0) + (word in function)
    leaks = {kind: count for kind, count in stand_in.live().items() if count > alive.get(kind, 0)}
    return leaks or stand_in.take_misuses()


def forked(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(function, *arguments).result(timeout=60)


def fail_each_call(selector):
    gc.freeze()
    calls, alive = forked(run_cleanly, selector)
    wrong = {}
    for function, count in calls.items():
        for skipped in range(min(count, FREQUENT_CASES) if FREQUENT.search(function) else count):
            if problem := forked(run_with_failure, selector, function, skipped, alive):
                wrong[function, skipped] = problem
    return set(calls), wrong


@pytest.mark.parametrize("selector", ["cuda:0", "hip:1"])
def test_each_failure_is_a_device_error_that_leaves_nothing_behind(alone, install, selector):
    called, wrong = alone(fail_each_call, selector, TREADLE_CACHE="0", OPENBLAS_NUM_THREADS=1, **install())
    assert wrong == {}
    for word in [
        "Cooperative",
        "Managed",
        "Host",
        "D8",
        "D16",
        "D32",
        "DAsync",
        "Pointer",
        "Elapsed",
        "Unload",
    ]:
        assert any(word in function for function in called), word


def count_copies(selector):
    @treadle.dpjit
    def relax(u, steps):
        for _ in range(steps):
            u[1:-1] = (u[2:] + u[:-2]) / 2 + np.zeros(len(u) - 2)
        return u * 2

    u, counts = treadle.ones(10_000, device=selector), []
    for steps in (1, 1, 9):
        before = stand_in.calls()
        result = relax(u, steps)
        counts.append(
            sum(n - before.get(name, 0) for name, n in stand_in.calls().items() if "Memcpy" in name)
        )
    return counts[1:], result[5]


def test_whole_arrays_stay_on_the_device_between_launches(alone, install):
    assert alone(count_copies, "cuda:0", **install()) == ([0, 0], 2)
