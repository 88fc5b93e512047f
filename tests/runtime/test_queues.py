"""Queues, events, launches that do not wait, and the memory that they keep."""

import gc
import os
import signal
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import treadle
from processes import check_python
from treadle import NdRange, Queue, Range, call_kernel, call_kernel_async, cuda
from treadle.errors import DeviceError


@treadle.kernel
def step(item, x, digit):
    x[item.get_id(0)] = 10 * x[item.get_id(0)] + digit


@treadle.kernel
def store(item, x, index):
    if item.get_global_id(0) == 5:
        x[index] = 1


@cuda.jit
def hold(gate):
    while cuda.atomic.add(gate, 0, 0) == 0:
        pass


@pytest.fixture
def apart(device):
    if device.backend == "cpu":
        pytest.skip("the CPU's launches end before they return, and its pool is the C library's")


@pytest.fixture
def gate(device, apart):
    """`hold[1, 1](gate)` keeps its stream busy until `gate[0]` is set."""
    if not device.has_shared_memory or "STAND_IN_LIBRARY" in os.environ:
        pytest.skip("the device cannot watch the host's memory")
    gate = cuda.mapped_array(1, np.int32)
    gate[0] = 1
    hold[1, 1](gate)
    device.wait()
    gate[0] = 0
    yield gate
    gate[0] = 1
    device.wait()


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.005)
    return condition()


def test_properties(device):
    assert device == treadle.device(f"{device.backend}:{device.number}") in treadle.devices()
    assert device.name and device.compute_units >= 1
    assert min(device.max_group_size, device.max_local_bytes, device.max_allocation_bytes) >= 256
    assert device.memory()[0] <= device.memory()[1] == device.memory_bytes


@pytest.mark.parametrize("selector", ["", "cpu:1", "cpu:", "cpu:-1", "CPU", "opencl:99", "tpu:0", "cpu:0:0"])
def test_a_device_that_is_not_there(selector):
    with pytest.raises(DeviceError, match=f"no device '{selector}'.*can use cpu:0"):
        treadle.device(selector)


def test_events_order_queues():
    x, queues, events = treadle.zeros(1000, int), [Queue(), Queue()], []
    for digit in range(1, 8):
        with queues[digit % 2]:
            _, event = call_kernel_async(step, Range(1000), events, x, digit)
        events = [event]
    event.wait()
    assert event.has_happened()
    assert set(treadle.asnumpy(x)) == {1234567}


def test_the_default_queue_keeps_in_order_with_the_others():
    x = treadle.zeros(1000, int)
    for digit in range(1, 8):
        with Queue() if digit % 2 else treadle.device():
            call_kernel_async(step, Range(1000), None, x, digit)
    assert set(treadle.asnumpy(x)) == {1234567}


def test_an_event_of_another_device_may_be_waited_for():
    x, host = treadle.zeros(1, int), np.zeros(1, int)
    events = call_kernel_async(step, Range(1), [Queue("cpu").record()], x, 1)
    with treadle.device("cpu"):
        call_kernel_async(step, Range(1), events, host, 2)[0].wait()
    assert events[0].has_happened()
    assert (x[0], host[0]) == (1, 2)


def test_mistakes_with_events(device):
    with pytest.raises(TypeError, match=r"list of Events after the range, but got .*Array"):
        call_kernel_async(step, Range(1), treadle.zeros(1), 1)
    if device.backend != "cpu":
        with pytest.raises(ValueError, match="no clock in common"):
            Queue().record().seconds_until(Queue("cpu").record())


def test_native_handles_come_back_in(device):
    queue, x = Queue(), treadle.zeros(1, int)
    with Queue(device, native=queue.native, owner=queue) as same:
        event, _ = call_kernel_async(step, Range(1), [], x, 3)
    treadle.Event(device, native=event.native, owner=event).wait()
    assert same.native == queue.native
    assert event.has_happened()
    assert x[0] == 3


@pytest.mark.parametrize(
    "wait",
    [
        lambda x, event: event.wait(),
        lambda x, event: x.device.wait(),
        lambda x, event: x[0],
        lambda x, event: treadle.asnumpy(x[::-2]),
    ],
)
def test_a_fault_surfaces_once_at_the_next_wait_or_read(wait):
    x = treadle.zeros(4)
    with pytest.raises(IndexError) as at_once:
        call_kernel(store, NdRange(8, 4), x, 4)
    with Queue():
        call_kernel_async(store, NdRange(8, 2), [], x, 0)
        call_kernel_async(store, NdRange(8, 4), [], x, 4)
        event, _ = call_kernel_async(store, NdRange(8, 8), [], x, 1)
    with pytest.raises(IndexError) as later:
        wait(x, event)
    assert str(later.value) == str(at_once.value)
    assert "item 1 of group 1" in str(later.value)
    assert list(x) == [1, 1, 0, 0]


def test_a_fault_outlives_its_kernel_and_keeps_its_class(device):
    class Unlucky(Exception):
        pass

    @treadle.kernel
    def fail(item, x):
        raise Unlucky("thirteen")

    event, _ = call_kernel_async(fail, Range(1), [], treadle.zeros(1))
    del fail
    gc.collect()
    assert eventually(event.has_happened)
    time.sleep(0.05)  # So that it is found in the background.
    with pytest.raises(Unlucky, match="thirteen"):
        device.wait()


def test_a_cuda_launch_waits_only_for_numpy_arrays(apart):
    @cuda.jit
    def overrun(x):
        x[cuda.grid(1)] = 1

    overrun[2, 2](cuda.device_array(3))
    with pytest.raises(IndexError, match=r"threadIdx \(1, 0, 0\) of blockIdx \(1, 0, 0\)"):
        cuda.synchronize()
    with pytest.raises(IndexError):
        overrun[2, 2](np.zeros(3))


def test_prints_come_in_order(capsys):
    @treadle.kernel
    def say(item, number):
        print(number)

    call_kernel_async(say, Range(1), [], 1)
    call_kernel_async(say, Range(1), [], 2)
    call_kernel(say, Range(1), 3)
    assert capsys.readouterr().out == "1\n2\n3\n"


def test_the_last_prints_and_faults_are_shown_at_exit():
    program = """if True:
        import treadle
        source = "@treadle.kernel\\ndef last(item, x):\\n    print(42)\\n    x[3] = 1"
        treadle.call_kernel_async(treadle.from_source(source).last, treadle.Range(1), [], treadle.zeros(1))
    """
    ended = check_python("-c", program)
    assert ended.stdout == "42\n"
    assert "IndexError" in ended.stderr


@pytest.mark.not_under_oclgrind("it takes half a minute")
def test_each_thread_gets_its_own_fault():
    def count_faults(index):
        x, faults = treadle.zeros(4), 0
        for _ in range(30):
            try:
                call_kernel(store, NdRange(8, 4), x, index)
            except IndexError as error:
                faults += f"index {index}" in str(error) or -1000
        return faults

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(count_faults, [0, 7, 1, 9])) == [0, 30, 0, 30]


def test_arguments_and_kernels_are_let_go_though_nobody_waits(device, apart):
    kernel, x = treadle.kernel(step.py_func), treadle.zeros(100_000, int)
    device.release_memory()
    call_kernel_async(kernel, Range(x.size), [], x, 1)
    is_alive = weakref.ref(kernel)
    del kernel, x
    assert eventually(lambda: device.pooled_bytes >= 800_000)
    assert eventually(lambda: gc.collect() >= 0 and not is_alive())


@pytest.mark.needs_its_device
def test_memory_is_not_reused_before_its_launch_ends(device, gate):
    x, kept = treadle.zeros(1000, int), treadle.zeros(1000, int)
    call_kernel(step, Range(1000), x, 0)
    device.release_memory()
    hold[1, 1](gate)
    call_kernel_async(step, Range(1000), [], x, 1)
    handle = x._export()[0]
    del x
    assert treadle.empty_like(kept)._export()[0] != handle


def test_the_pool_reuses_memory_and_is_bounded(device, apart):
    gc.collect()
    device.release_memory()
    for _ in range(3):
        treadle.empty(100_000)
        assert 800_000 <= device.pooled_bytes <= 900_000
    arrays = [treadle.empty(1) for _ in range(1500)]
    arrays.clear()
    assert device.pooled_bytes == 1024 * 512
    device.release_memory()
    assert device.pooled_bytes == 0


@pytest.mark.needs_its_device
def test_an_event_does_not_wait_for_later_work(gate):
    x = treadle.zeros(4)
    event, _ = call_kernel_async(store, NdRange(8, 4), [], x, 0)
    hold[1, 1](gate)
    event.wait()
    assert not treadle.device().default_queue.record().has_happened()


@pytest.mark.needs_its_device
def test_a_wait_lets_other_threads_run_and_answers_ctrl_c(device, gate):
    x = treadle.ones(1)
    hold[1, 1](gate)
    for wait in (device.wait, x.copy_to_host, lambda: hold[1, 1](np.ones(1, np.int32))):
        with pytest.raises(KeyboardInterrupt):
            # On a busy machine the signal may come before `start` returns.
            threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
            wait()
    gate[0] = 1
    assert x[0] == 1
