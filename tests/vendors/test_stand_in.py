"""The stand-in and the real compilers must notice the faults that the other tests rely on them to find."""

import ctypes
import signal
import subprocess

import numpy as np
import pytest

import stand_in
import treadle
from stand_in import real_compilers


def fill_behind_the_runtimes_back():
    library, host = stand_in.library(), np.zeros(4, np.uint8)
    address, size = ctypes.c_uint64(), ctypes.c_size_t(4)
    library.hipMalloc(ctypes.byref(address), size)
    library.hipMemsetD8Async(address, 7, size, None)
    library.hipMemcpyAsync(host.ctypes, address, size, 4, None)
    early = host.tolist()
    library.hipStreamSynchronize(None)
    library.hipFree(address)
    library.hipFree(address)
    return early, host.tolist(), stand_in.take_misuses()


def test_work_waits_to_be_waited_for_and_misuse_is_noted(alone, install):
    early, late, misuses = alone(fill_behind_the_runtimes_back, **install())
    assert (early, late) == ([0] * 4, [7] * 4)
    assert misuses == ["a free of what is no such allocation"]


def read_device_memory():
    array = treadle.zeros(4, device="cuda")
    ctypes.string_at(array.__cuda_array_interface__["data"][0], 1)


def test_the_host_cannot_read_the_devices_memory(alone, install):
    with pytest.raises(subprocess.CalledProcessError) as caught:
        alone(read_device_memory, **install())
    assert caught.value.returncode == -signal.SIGSEGV


def test_the_real_compilers_name_the_one_bad_text_of_a_batch(tmp_path):
    for suffix, head in [(".cu", "//\n__global__"), (".hip", "//\n__attribute__((global))")]:
        for name in ("x", "undeclared"):
            (tmp_path / (name + suffix)).write_text(f"{head} void treadle_kernel(int* x) {{ *{name} = 1; }}")
    results = list(real_compilers.compile_all(tmp_path))
    assert [architecture for architecture, *_ in results] == ["sm_80", "sm_90", "gfx90a", "gfx942", "gfx1100"]
    for _, count, refusals in results:
        assert (count, len(refusals)) == (2, 1)
        assert "undeclared" in refusals[0]
