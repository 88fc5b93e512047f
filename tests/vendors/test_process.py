"""Living in a process with other users of the vendor's library."""

import ctypes
import multiprocessing
import weakref
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import stand_in
import treadle
from treadle import cuda
from treadle.errors import DeviceError

BOTH = pytest.mark.parametrize("selector", ["cuda:1", "hip:1"])


@cuda.jit
def double(x):
    x[cuda.grid(1)] *= 2


def doubled(selector):
    x = treadle.asarray(np.arange(4), device=selector)
    double[1, 4](x)
    return treadle.asnumpy(x).tolist()


def list_and_then_use():
    listed = {device.id: (device.architecture, device.wave_size) for device in treadle.devices()[1:]}
    before = stand_in.live()
    cuda.as_cuda_array(Foreign(treadle.zeros(4, device="cuda:1")))
    return listed, before, stand_in.live()["contexts"]


class Foreign:
    def __init__(self, array):
        self.array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__


def test_only_a_device_that_is_used_gets_a_context(alone, install):
    listed, before, contexts = alone(list_and_then_use, **install())
    assert listed == {
        "cuda:0": ("sm_90", 32),
        "cuda:1": ("sm_80", 32),
        "hip:0": ("gfx90a", 64),
        "hip:1": ("gfx1100", 32),
    }
    assert (before, contexts) == ({}, 1)


def current_state():
    context, ordinal, library = ctypes.c_uint64(), ctypes.c_int(), stand_in.library()
    assert library.cuCtxGetCurrent(ctypes.byref(context)) == library.hipGetDevice(ctypes.byref(ordinal)) == 0
    return context.value, ordinal.value, library.hipGetLastError()


def work_beside_another_library():
    theirs = treadle.device("cuda:0").native[1]

    def work(context):
        stand_in.library().cuCtxSetCurrent(ctypes.c_uint64(context))
        assert doubled("cuda:1") == doubled("hip:1") == [0, 2, 4, 6]
        stand_in.fail("hipMemGetInfo")
        with pytest.raises(DeviceError):
            treadle.device("hip:1").memory()
        return current_state() == (context, 0, 0)

    with ThreadPoolExecutor(1) as pool:
        return work(theirs), pool.submit(work, 0).result()


def test_a_thread_keeps_its_context_its_device_and_its_last_error(alone, install):
    assert alone(work_beside_another_library, **install()) == (True, True)


def use_the_first_device():
    doubled("cuda:0")
    return current_state()[0], treadle.device("cuda:0").native[1]


def test_a_thread_with_no_context_gets_the_one_that_it_would_default_to(alone, install):
    current, first = alone(use_the_first_device, **install())
    assert current == first


def fork_before_and_after_use(selector):
    def in_child(selector):
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            return pool.submit(doubled, selector).result(timeout=60)

    assert in_child(selector) == doubled(selector) == in_child("cpu:0")
    with pytest.raises(DeviceError, match="spawn"):
        in_child(selector)
    return doubled(selector)


@BOTH
def test_a_child_can_use_the_gpu_only_if_its_parent_had_not(alone, install, selector):
    assert alone(fork_before_and_after_use, selector, **install()) == [0, 2, 4, 6]


def leave_work_behind(selector):
    global kept
    kept = treadle.Queue(selector), treadle.ones(4, device=selector)
    with kept[0]:
        for _ in range(100):
            double[1, 4](kept[1])


@BOTH
def test_the_process_may_end_with_work_in_flight(alone, install, selector, capfd):
    alone(leave_work_behind, selector, **install())
    assert capfd.readouterr().err == ""


def crash(selector):
    treadle.ones(4, device=selector)
    stand_in.fail("cuEventQuery" if "cuda" in selector else "hipEventQuery", status=700)
    with pytest.raises(DeviceError) as caught:
        treadle.device(selector).wait()
    return str(caught.value)


@BOTH
def test_a_crashed_kernel_says_that_the_device_is_lost(alone, install, selector):
    assert "this process cannot use the device again" in alone(crash, selector, **install())


def fill_the_device(selector):
    device = treadle.device(selector)
    most = treadle.empty(device.memory_bytes * 3 // 4, np.uint8, device=device)
    with pytest.raises(MemoryError):
        treadle.empty_like(most)
    del most
    return doubled(selector)


@BOTH
def test_a_full_device_is_a_memory_error(alone, install, selector):
    assert alone(fill_the_device, selector, **install()) == [0, 2, 4, 6]


def launch_on_their_temporaries(selector):
    device, alive, most = treadle.device(selector), weakref.WeakSet(), 0
    memory = treadle.empty(device.memory_bytes // 16, np.uint8, device=device)
    for _ in range(50):
        alive.add(temporary := Foreign(memory))
        double[1, 1](temporary)
        most = max(most, len(alive))
    return most


@BOTH
def test_launches_do_not_fill_the_device_with_another_librarys_dropped_arrays(alone, install, selector):
    assert alone(launch_on_their_temporaries, selector, **install()) < 10


def copy_distant_rows(selector):
    host = np.arange(3 << 19, dtype=np.int32).reshape(3, -1)
    return treadle.asnumpy(treadle.asarray(host, device=selector)[:, 5:7]), host[:, 5:7]


@BOTH
def test_rows_further_apart_than_the_largest_pitch_are_copied(alone, install, selector):
    np.testing.assert_array_equal(*alone(copy_distant_rows, selector, **install()))


def use_all_local_memory(selector):
    @cuda.jit
    def kernel(out):
        local = cuda.shared.array(0, np.uint8)
        local[-1] = 7
        out[0] = local.size + local[-1]

    out = np.zeros(1, np.int64)
    with treadle.device(selector) as device:
        kernel[1, 1, 0, device.max_local_bytes](out)
    return out[0] - 7


@pytest.mark.parametrize(("selector", "size"), [("cuda:0", 227 << 10), ("hip:0", 64 << 10)])
def test_a_kernel_can_have_all_of_the_local_memory(alone, install, selector, size):
    assert alone(use_all_local_memory, selector, **install()) == size
