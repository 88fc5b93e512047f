"""Which device a program gets, and what it loads on the way."""

import numpy as np
import pytest

import treadle
from processes import check_python
from treadle import cuda
from treadle.errors import DeviceError

HAS_GPU = any(device.is_gpu for device in treadle.devices())


def run(*arguments, **variables):
    return check_python(*arguments, variables=variables).stdout


@pytest.mark.skipif(HAS_GPU, reason="there is a GPU")
def test_the_cpu_is_available_only_when_asked_for(monkeypatch):
    monkeypatch.delenv("TREADLE_DEVICE", raising=False)
    assert not cuda.is_available()
    assert "TREADLE_DEVICE" in cuda.cuda_error()
    monkeypatch.setenv("TREADLE_DEVICE", "cpu")
    assert cuda.is_available()
    assert cuda.cuda_error() is None


def test_only_cuda_prefers_a_gpu(monkeypatch):
    monkeypatch.delenv("TREADLE_DEVICE", raising=False)
    assert treadle.zeros(1).device.id == "cpu:0"
    assert cuda.device_array(1).device == treadle.device("gpu" if HAS_GPU else "cpu")


def test_a_default_device_that_is_not_there(monkeypatch):
    monkeypatch.setenv("TREADLE_DEVICE", "hip:7")
    with pytest.raises(DeviceError, match="'hip:7', which TREADLE_DEVICE names"):
        treadle.zeros(1)


def test_a_compiled_kernel_does_not_run_in_place_of_a_missing_device(monkeypatch):
    kernel = treadle.kernel(lambda item, x: None)
    treadle.call_kernel(kernel, treadle.Range(1), np.zeros(1))
    monkeypatch.setenv("TREADLE_DEVICE", "cuda:7")
    with pytest.raises(DeviceError, match="'cuda:7', which TREADLE_DEVICE names"):
        treadle.call_kernel(kernel, treadle.Range(1), np.zeros(1))


def test_importing_treadle_loads_none_of_this():
    check = (
        "import sys; from treadle import *; assert not {'treadle.arrays', 'treadle.cuda'} & set(sys.modules)"
    )
    run("-c", check)


def test_a_program_for_the_cpu_loads_no_vendors_library():
    program = """if True:
        import treadle, treadle.cuda
        add = treadle.from_source("@treadle.kernel\\ndef add(item, x): x[0] += 1").add
        treadle.call_kernel(add, treadle.Range(1), treadle.zeros(1))
        print(open("/proc/self/maps").read())
    """
    libraries = run("-c", program, TREADLE_DEVICE="")
    assert "_native" in libraries
    assert not [name for name in ("libOpenCL", "libcuda", "libamdhip") if name in libraries]


def test_the_command_lists_each_adapter_with_its_devices_or_a_reason(tmp_path):
    lines = run("-m", "treadle", "devices", OCL_ICD_VENDORS=str(tmp_path)).splitlines()
    assert [line.split(":")[0] for line in lines if line[0] != " "] == ["cpu", "cuda", "hip", "opencl"]
    assert lines[1].startswith(f"  cpu:0  {treadle.device('cpu').name}")
    assert lines[-2] == "opencl: no devices"
    assert "install" in lines[-1]


def test_the_command_shows_and_clears_the_cache(tmp_path):
    if len(treadle.devices()) == 1:
        pytest.skip("missing: a device whose code is cached")
    program = """if True:
        import treadle
        fill = treadle.from_source("@treadle.kernel\\ndef fill(item, x): x[0] = 1").fill
        treadle.call_kernel(fill, treadle.Range(1), treadle.empty(1, device=treadle.devices()[1]))
    """
    run("-c", program, TREADLE_CACHE_DIR=str(tmp_path))
    for action, words in [("show", "1 entry"), ("clear", "removed 1 entry"), ("show", "0 entries")]:
        folder, usage = run("-m", "treadle", "cache", action, TREADLE_CACHE_DIR=str(tmp_path)).splitlines()
        assert folder.startswith(str(tmp_path))
        assert usage.startswith(words)
