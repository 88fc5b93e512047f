"""Finding the vendors' libraries, and what a user is told when one is missing or does not fit."""

import ctypes
from pathlib import Path

import numpy as np
import pytest

import treadle
from stand_in import DRIVERS, VENDORS
from treadle import cuda
from treadle.errors import DeviceError

CU12, CU13, ROCM = VENDORS / "cu12", VENDORS / "cu13", VENDORS / "rocm"


def is_installed(*names):
    for name in names:
        try:
            ctypes.CDLL(name)
        except OSError:
            continue
        return True
    return False


def launch(selector):
    """The error, if there is one, and the files of the compilers that were loaded."""

    @treadle.kernel
    def roots(item, x):
        x[item.get_id(0)] **= 0.5

    error = None
    try:
        treadle.call_kernel(roots, treadle.Range(8), treadle.asarray(np.arange(8.0), device=selector))
    except DeviceError as caught:
        error = str(caught)
    files = {Path(line.split()[-1]) for line in Path("/proc/self/maps").read_text().splitlines()}
    return error, {file for file in files if file.name.startswith(("libnvrtc.", "libhiprtc."))}


def kept_code(variables):
    return b"".join(
        file.read_bytes() for file in Path(variables["TREADLE_CACHE_DIR"]).rglob("*") if file.is_file()
    )


@pytest.fixture
def bare_machine(alone):
    names = [*DRIVERS, "libamdhip64.so.7", "libnvrtc.so.12", "libnvrtc.so.13", "libhiprtc.so"]
    if Path("/usr/local/cuda").exists() or Path("/opt/rocm").exists() or alone(is_installed, *names):
        pytest.skip("this machine has a vendor's libraries")


@pytest.mark.parametrize(("selector", "words"), [("cuda", "libcuda.so.1"), ("hip", "libamdhip64.so.6")])
def test_with_no_driver_the_error_says_what_to_install(alone, bare_machine, selector, words):
    error, _ = alone(launch, selector)
    assert f"{words} was not found; install an" in error


def test_a_library_that_will_not_load_is_named(alone, bare_machine, tmp_path):
    (tmp_path / "libcuda.so.1").write_text("not a library")
    error, _ = alone(launch, "cuda", TREADLE_LIBRARY_PATH=tmp_path)
    assert f"{tmp_path}/libcuda.so.1 cannot be loaded" in error


def test_the_real_hip_says_that_it_has_no_device(alone):
    if Path("/dev/kfd").exists():
        pytest.skip("this machine has AMD's driver")
    # As in a conda environment, whose Python would load this newer one.
    error, _ = alone(launch, "hip", CONDA_PREFIX=ROCM, LD_PRELOAD=ROCM / "lib/libstdc++.so.6")
    assert "hipGetDeviceCount failed: no ROCm-capable device is detected (code 100)" in error


@pytest.mark.parametrize(
    ("driver", "capability", "chosen"), [(13000, 90, CU13), (12040, 90, CU12), (13000, 70, CU12)]
)
def test_the_nvrtc_among_the_wheels_suits_the_driver_and_the_device(
    alone, install, driver, capability, chosen
):
    variables = install(DRIVERS) | {"STAND_IN_CUDA": driver, "STAND_IN_CAPABILITY": capability}
    error, _ = alone(launch, "cuda", packages=[CU12, CU13], **variables)
    assert error is None
    code = kept_code(variables)
    # The architecture is a byte of the header's flags, which CUDA 13 moved.
    header = code[code.index(b"\x7fELF") :]
    assert header[49 if chosen == CU13 else 48] == capability


def test_a_device_that_is_newer_than_nvrtc_gets_ptx(alone, install):
    variables = install(DRIVERS) | {"STAND_IN_CAPABILITY": 990}
    assert alone(launch, "cuda", packages=[CU12], **variables)[0] is None
    assert b".target sm_121" in kept_code(variables)


def test_nvrtc_is_found_in_a_toolkit(alone, install):
    home = CU12 / "nvidia/cuda_nvrtc"
    assert alone(launch, "cuda", CUDA_HOME=home, **install(DRIVERS)) == (None, {home / "lib/libnvrtc.so.12"})


@pytest.mark.parametrize(
    ("driver", "packages", "words"),
    [(12040, [CU13], "'treadle[cu12]'"), (13000, [], "'treadle[cu13]'"), (11080, [CU12], "525 or later")],
)
def test_with_no_fitting_nvrtc_the_error_says_what_to_install(
    alone, install, bare_machine, driver, packages, words
):
    error, loaded = alone(launch, "cuda", packages=packages, STAND_IN_CUDA=driver, **install(DRIVERS))
    assert words in error
    assert not loaded


def test_hiprtc_is_found_in_rocm(alone, install):
    variables = install(DRIVERS)
    assert alone(launch, "hip", ROCM_PATH=ROCM, **variables)[0] is None
    assert b"amdgcn-amd-amdhsa--gfx90a" in kept_code(variables)


def test_hiprtc_is_not_given_a_device_that_would_crash_it(alone, install):
    error, _ = alone(launch, "hip", ROCM_PATH=ROCM, STAND_IN_GFX="gfx950", **install(DRIVERS))
    assert "cannot compile for gfx950: install a newer ROCm" in error


def use_optional_features(selector):
    @cuda.jit
    def meet():
        cuda.cg.this_grid().sync()

    errors = []
    with treadle.device(selector) as device:
        for use in (lambda: meet[2, 32](), device.memory):
            with pytest.raises((DeviceError, treadle.errors.UnsupportedError)) as caught:
                use()
            errors.append(str(caught.value))
    return errors, device.has_shared_memory, launch(selector)[0]


@pytest.mark.parametrize(
    ("selector", "symbols"),
    [
        ("cuda", ["cuMemGetInfo_v2", "cuLaunchCooperativeKernel", "cuMemAllocManaged", "cuGetErrorString"]),
        ("hip", ["hipMemGetInfo", "hipModuleLaunchCooperativeKernel", "hipMallocManaged", "hipGetLastError"]),
    ],
)
def test_a_missing_symbol_costs_only_its_feature(alone, install, selector, symbols):
    (together, memory), has_shared_memory, error = alone(
        use_optional_features, selector, **install(without=symbols)
    )
    assert "grid" in together
    assert f"has no {symbols[0]}" in memory
    assert not has_shared_memory
    assert error is None
