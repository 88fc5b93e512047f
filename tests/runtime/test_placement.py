"""Compute follows data, and NumPy's arrays fit any device."""

import contextlib
import io
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import treadle
from treadle import Range, call_kernel, cuda
from treadle.errors import ExecutionQueueInferenceError
from treadle.extending import overload

BACKENDS = ["cpu", "cuda", "hip", "opencl"]


def backend_number(): ...


def register(number, name):
    overload(backend_number, target=name)(lambda: lambda: number)


for number, name in enumerate(BACKENDS):
    register(number, name)


@treadle.kernel
def note_backend(item, out, other):
    out[0] = backend_number()


@treadle.kernel
def add(item, out, x):
    out[item.get_id(0)] += x[item.get_id(0)]


def where_it_runs(other=None):
    out = np.full(1, -1)
    call_kernel(note_backend, Range(1), out, other)
    return BACKENDS[out[0]]


@pytest.fixture
def two_devices(device):
    if device.backend == "cpu":
        pytest.skip("the other device is the CPU")


def test_arrays_choose_before_the_default(device):
    array = treadle.zeros(1)
    assert where_it_runs() == device.backend
    assert where_it_runs(treadle.zeros(1, device="cpu")) == "cpu"
    with treadle.device("cpu"):
        assert (where_it_runs(), where_it_runs(array), where_it_runs((1, array))) == (
            "cpu",
            *[device.backend] * 2,
        )
        with device:
            assert where_it_runs() == device.backend
        assert treadle.device().id == "cpu:0"
    assert treadle.device() == device
    assert len(set(note_backend.signatures)) == len(note_backend.signatures)


def test_a_default_is_for_one_thread(device):
    seen = []
    with treadle.device("cpu"):
        thread = threading.Thread(target=lambda: seen.append(treadle.device()))
        thread.start()
        thread.join()
    assert seen == [device]


def test_a_captured_array_chooses(device):
    table, out = treadle.arange(3), np.zeros(2, int)

    @treadle.kernel
    def look_up(item, out):
        out[0], out[1] = backend_number(), table[2]

    with treadle.device("cpu"):
        for _ in range(2):
            call_kernel(look_up, Range(1), out)
            assert out.tolist() == [BACKENDS.index(device.backend), 2]
        table = treadle.arange(4, 7)
        call_kernel(look_up, Range(1), out)
        assert out.tolist() == [0, 6]


def test_two_devices_are_named_with_their_arguments(device, two_devices):
    here, there = treadle.zeros(1), treadle.zeros(1, device="cpu")
    with pytest.raises(ExecutionQueueInferenceError, match=rf"`out`.* is on {device.id}.*`x`.* is on cpu:0"):
        call_kernel(add, Range(1), here, there)

    @cuda.jit
    def fetch(out):
        out[0] = there[0]

    with pytest.raises(
        ExecutionQueueInferenceError, match=rf"`out`.* {device.id}.*captured `there` is on cpu:0"
    ):
        fetch[1, 1](here)
    with pytest.raises(ExecutionQueueInferenceError, match=rf"`out`.* cpu:0.*the stream is on {device.id}"):
        fetch[1, 1, cuda.stream()](there)


def test_numpy_arrays_mix_with_device_arrays():
    host, array = np.arange(4.0), treadle.ones(4)
    call_kernel(add, Range(4), array, host[::-1])
    call_kernel(add, Range(4), host, array)
    assert (host.tolist(), list(array)) == ([4, 4, 4, 4], [4, 3, 2, 1])


def test_overlapping_arguments_still_overlap():
    @treadle.kernel
    def relay(item, first, middle, last, as_bytes):
        first[2] = 5
        middle[2] = middle[0] + 1
        last[0] = last[-1] + as_bytes[0]

    host = np.arange(10, 18, dtype=np.int32)
    call_kernel(relay, Range(1), host[:3], host[2:5], host[:3:-1], host[2:].view(np.uint8))
    assert host.tolist() == [10, 11, 5, 13, 6, 15, 16, 11]


def test_an_array_keeps_its_strides():
    @treadle.kernel
    def strides(item, out, x):
        out[0], out[1] = x.strides

    out = np.zeros(2, int)
    for x in (np.ones((6, 8))[::-2, 1::3], np.broadcast_to(np.ones(3), (2, 3))):
        call_kernel(strides, Range(1), out, x)
        assert tuple(out) == x.strides


def test_captured_arrays_and_records_are_copied_back():
    counts, points = np.zeros(2), np.zeros(2, [("x", "f4"), ("id", "i8")])

    @treadle.kernel
    def mark(item, point, nothing):
        counts[1] += 1 + nothing.size
        point.id = 7

    call_kernel(mark, Range(1), points[1], np.zeros((0, 3)))
    assert (counts.tolist(), points.tolist()) == ([0, 1], [(0, 0), (0, 7)])


def test_only_the_elements_of_written_arrays_are_copied_back(two_devices):
    """The launch's print comes between its copy in and its copy back."""

    @treadle.kernel
    def double(item, out, x):
        out[item.get_id(0)] = 2 * x[item.get_id(0)]
        print()

    class Meddler(io.StringIO):
        def write(self, text):
            x[:], out[1::2] = -1, 9

    out, x = np.zeros(4), np.ones(2)
    with contextlib.redirect_stdout(Meddler()):
        call_kernel(double, Range(2), out[::2], x)
    assert (out.tolist(), x.tolist()) == ([2, 9, 2, 9], [-1, -1])


def test_what_was_written_before_a_fault_is_copied_back():
    @treadle.kernel
    def overrun(item, out):
        out[0] = 1
        out[out.size] = 2

    out = np.zeros(4)
    with pytest.raises(IndexError):
        call_kernel(overrun, Range(1), out[:2])
    assert out.tolist() == [1, 0, 0, 0]


def test_plain_python_runs_on_device_arrays():
    def relay(item, first, second):
        first[1] = 5
        second[1] = second[0] + second.sum()

    array = treadle.zeros(3)
    treadle.kernel_api.call_kernel(relay, Range(1), array[:2], array[1:])
    assert_array_equal(array, [0, 5, 10])


def test_plain_python_keeps_a_write_to_memory_that_came_first_as_read_only():
    def double(item, source, out):
        out[0] = 2 * source[0]

    array = treadle.ones(2)
    read_only = treadle.dpjit(lambda a: np.broadcast_to(a, (2,)))(array)
    assert not read_only.flags.writeable
    treadle.kernel_api.call_kernel(double, Range(1), read_only, array)
    assert_array_equal(array, [2, 1])
