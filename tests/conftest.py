"""Runs the conformance suite on every device, and on the CPU at several gang widths and instruction sets."""

import functools
import os
import signal
import tempfile
import zlib
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import pytest

import treadle

TESTS = Path(__file__).parent
CPU = "cpu:0"
VECTORISED = [TESTS / "language", TESTS / "simd"]
UNSAMPLED = [TESTS / "runtime", TESTS / "algorithms"]
CONFORMANCE = [*VECTORISED, TESTS / "differential", TESTS / "maths", *UNSAMPLED]
# This share of the vectorised cases also runs under the race checker. With TREADLE_LAYERS=sanitize, all do.
SANITIZED_ONE_IN = 8

# (instruction set, gang width); "" leaves the choice to the compiler, as users do. Code for an
# instruction set that the machine lacks is vectorised as for that set, and then emulated.
VECTOR_SETTINGS = [("", ""), ("", "1"), ("avx2", "16"), ("avx512", "32"), ("neon", "4")]

# With this, a skip whose reason starts with "missing:" is a failure.
ARE_VENDORS_REQUIRED = "REQUIRE_VENDORS" in os.environ


class Setting(NamedTuple):
    device: str
    isa: str = ""
    width: str = ""
    layers: str = ""

    def __str__(self):
        return "-".join(filter(None, self)).replace(":", "")


def pytest_addoption(parser):
    parser.addoption(
        "--devices",
        type=lambda text: text.split(","),
        metavar="ID,ID",
        help="run only the conformance suite, on these devices (default: all tests, on all devices)",
    )
    parser.addoption(
        "--cases",
        type=int,
        default=4,
        metavar="N",
        help="off the CPU, run at most so many cases of each test of the language (default: 4; 0 for all)",
    )
    parser.addoption(
        "--default-setting",
        action="store_true",
        help="on the CPU, force no gang width, instruction set or layer",
    )
    parser.addoption(
        "--oclgrind",
        action="store_true",
        help="run only a part of the conformance suite, under Oclgrind, and fail a test on any report",
    )


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "not_under_oclgrind(reason): too long to simulate, or beyond its checks"
    )
    config.addinivalue_line("markers", "needs_its_device: the race checker would move its launch to the CPU")
    # A shell's background job ignores Ctrl-C, on which some tests wait.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if hasattr(config, "workerinput"):  # A worker inherits the environment.
        return
    folder = tempfile.TemporaryDirectory(prefix="treadle-tests-")
    config.add_cleanup(folder.cleanup)
    # No test touches the user's caches.
    os.environ.update(
        TREADLE_CACHE_DIR=folder.name,
        POCL_CACHE_DIR=f"{folder.name}/pocl",
        CUDA_CACHE_DISABLE="1",
        AMD_COMGR_CACHE="0",
    )
    # Or PoCL compiles each kernel again for each shape of group.
    os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")
    if config.option.oclgrind:
        _load_only_oclgrind(Path(folder.name))


def _load_only_oclgrind(folder):
    libraries = sorted(Path("/usr").glob("lib*/oclgrind/liboclgrind-rt-icd.so"))
    if not libraries:
        pytest.exit("missing: Oclgrind", returncode=int(ARE_VENDORS_REQUIRED))
    (folder / "oclgrind.icd").write_text(str(libraries[0]))
    os.environ.update(OCL_ICD_VENDORS=str(folder), OCLGRIND_DATA_RACES="1", OCLGRIND_CHECK_API="1")
    # It cannot interpret all that its own optimiser makes, such as integers of 65 bits.
    os.environ["OCLGRIND_BUILD_OPTIONS"] = "-cl-opt-disable"


def _chosen_devices(config):
    return ["opencl:0"] if config.option.oclgrind else config.option.devices


@functools.cache
def _present_devices():
    return [device.id for device in treadle.devices()]


def _settings(config, folder):
    is_varied = folder in VECTORISED and not config.option.default_setting
    for device in _chosen_devices(config) or _present_devices():
        if device == CPU and is_varied:
            yield from (Setting(CPU, *vectors) for vectors in VECTOR_SETTINGS)
        else:
            yield Setting(device)
        if device == CPU and is_varied:
            yield Setting(CPU, layers="sanitize")


def pytest_ignore_collect(collection_path, config):
    if _chosen_devices(config) and collection_path.parent == TESTS and collection_path not in CONFORMANCE:
        return True
    if config.option.oclgrind and collection_path == TESTS / "maths":  # Long, and with no memory to check.
        return True


def pytest_generate_tests(metafunc):
    if (folder := metafunc.definition.path.parent) in CONFORMANCE:
        metafunc.parametrize("setting", list(_settings(metafunc.config, folder)), ids=str, indirect=True)


def _setting_of(item):
    return getattr(item, "callspec", None) and item.callspec.params.get("setting")


def pytest_collection_modifyitems(config, items):
    """Vendors' compilers are slow, so a test with many cases gives each other device a sample of its own."""
    cases = defaultdict(list)
    for item in items:
        setting = _setting_of(item)
        if isinstance(setting, Setting) and setting.device != CPU and item.path.parent not in UNSAMPLED:
            cases[item.function, setting].append(item)
    left_out = {
        item for item in items if config.option.oclgrind and item.get_closest_marker("not_under_oclgrind")
    }
    sanitized = (item for item in items if getattr(_setting_of(item), "layers", ""))
    left_out.update(item for item in sanitized if zlib.crc32(item.name.encode()) % SANITIZED_ONE_IN)
    for group in cases.values():
        group.sort(key=lambda item: zlib.crc32(item.name.encode()))
        left_out.update(group[config.option.cases or len(group) :])
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and ARE_VENDORS_REQUIRED and _reason(report).startswith("Skipped: missing:"):
        report.outcome, report.longrepr = "failed", _reason(report)
    if report.when == "teardown" and item.config.option.oclgrind and report.capstderr:
        report.outcome, report.longrepr = "failed", "Oclgrind has made a report"
    return report


def _reason(report):
    return report.longrepr[2] if isinstance(report.longrepr, tuple) else ""


@pytest.fixture(autouse=True)
def setting(request, monkeypatch):
    if hasattr(request, "param"):
        for name, value in zip(("DEVICE", "ISA", "GANG_WIDTH"), request.param[:3], strict=True):
            monkeypatch.setenv(f"TREADLE_{name}", value)
        if request.param.layers:
            monkeypatch.setenv("TREADLE_LAYERS", request.param.layers)
        is_moved = request.param.device != CPU and "sanitize" in os.environ.get("TREADLE_LAYERS", "")
        if is_moved and request.node.get_closest_marker("needs_its_device"):
            pytest.skip("the race checker runs its launch on the CPU")
        return request.param
    return Setting(CPU)


@pytest.fixture
def device(setting):
    """The device that the test runs on."""
    return treadle.device(setting.device)
