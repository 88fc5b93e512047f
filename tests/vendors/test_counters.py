"""The components `cuda`, `nvml` and `rocm`, on stand-ins whose values `stand_in/counters` fixes."""

import gc
import os
import re
from pathlib import Path

import numpy as np
import pytest

import stand_in
import stand_in.counters
import treadle
from processes import run_python
from treadle import counters
from vendors.test_failures import forked
from vendors.test_libraries import is_installed

# What an event set may hold.
HELD = {"activities", "buffers", "hosts", "profilers", "configurations", "started-contexts"}
OCCUPANCY = "cuda:sm__warps_active.avg.pct_of_peak_sustained_active"
# For each interface: a device, and an event that adds up so much for each fill of 4096 bytes.
METERS = [
    ("cuda:1", "cuda:bytes_filled", 4096),
    ("cuda:1", "cuda:dram__bytes_write.sum", 4096),
    ("cuda:1", "nvml:energy", 5),
    ("hip:1", "rocm:energy", 5),
    ("hip:1", "rocm:TCC_WRITE", 4096),
]


@pytest.fixture
def libraries(tmp_path):
    if not stand_in.counters.is_available():
        pytest.skip(stand_in.MISSING)
    return lambda *names: (
        stand_in.counters.install(tmp_path / "libraries", *names) | {"OPENBLAS_NUM_THREADS": "1"}
    )


def fill(device, times=1):
    """The work is left in the queue."""
    return [treadle.zeros(4096, np.int8, device=device) for _ in range(times)]


def left_behind():
    return {kind: count for kind, count in stand_in.live().items() if kind in HELD}, stand_in.take_misuses()


def refusal(kind, *names):
    with pytest.raises(kind) as caught:
        counters.EventSet(*names).start()
    return str(caught.value)


def reasons(component):
    return {event.name: event.reason for event in counters.available(component)}


def each_in_a_fork(*checks):
    """A process starts a vendor's library once, and a fork costs less than a new interpreter."""
    gc.freeze()
    for check in checks:
        forked(tidily, check)


def tidily(check):
    check()
    assert left_behind() == ({}, [])


def check_levels():
    shared = {"power": 150_000, "power_limit": 700_000, "temperature": 60, "busy": 90, "memory_busy": 40}
    shared |= {"memory_used": 3_000_000_000, "memory_total": 4 << 30}
    for component, own in [("nvml", {"clock": 1980}), ("rocm", {"memory_temperature": 50})]:
        expected = {
            f"{component}:{name}{suffix}": value + device
            for name, value in (shared | own).items()
            for suffix, device in [("", 0), (":device=1", 1), (":device=0", 0)]
        }
        with counters.measure(*expected) as m:
            pass
        assert {name: m[name] for name in expected} == expected


def check_totals():
    counters.available("rocm")
    for device, event, step in METERS:
        names = [f"{event}:device=1", event]
        events = counters.EventSet(*names)
        kept = fill(device)
        treadle.device(device).wait()
        events.start()
        seen = []
        for times in (2, 0, 7):
            kept += fill(device, times)
            if "energy" in event:
                treadle.device(device).wait()
            values = events.read()
            seen.append([values[name] for name in names])
        assert seen == [[2 * step, 0], [2 * step, 0], [9 * step, 0]], event
        events.stop()


def check_ratios():
    with counters.measure("rocm:OccupancyPercent", OCCUPANCY) as m:
        assert list(m.values()) == [0, 0]
        kept = fill("cuda") + fill("hip")
        assert list(m.values()) == [62.5, 62.5]
    assert list(m.values()) == [62.5, 62.5]


def check_copies():
    expected = {"bytes_to_device": 800, "bytes_to_host": 80, "bytes_on_device": 800, "copy_time": 3 * 70}
    queued = fill("cuda")
    with counters.measure("cuda:bytes_filled", *(f"cuda:{name}" for name in expected)) as outer:
        x = treadle.asarray(np.ones(100), device="cuda")
        with counters.measure("cuda:bytes_to_device", "cuda:bytes_to_host") as inner:
            treadle.asnumpy(x[:10])
        treadle.empty(100, device="cuda").copy_to_device(x)
    assert {name: outer[f"cuda:{name}"] for name in expected} == expected
    assert (outer["cuda:bytes_filled"], inner["cuda:bytes_to_device"], inner["cuda:bytes_to_host"]) == (
        0,
        0,
        80,
    )


def check_kinds():
    listed = {it.name: it for it in counters.available()}
    levels = [OCCUPANCY, "rocm:OccupancyPercent", "nvml:power"]
    totals = [
        "cuda:dram__bytes_write.sum",
        "cuda:kernels",
        "rocm:SQ_WAVES",
        "rocm:TCC_WRITE_sum",
        "nvml:energy",
    ]
    assert all(listed[name].is_available for name in levels + totals)
    assert [name for name in levels + totals if listed[name].is_level] == levels
    assert (listed[OCCUPANCY].unit, listed["rocm:SQ_WAVES"].description) == ("%", "what the stand-in counts")
    assert listed["cuda:dram__bytes_read.sum"].reason == "this GPU does not have it"
    assert "run the work 2 times" in listed["cuda:l1tex__t_bytes.sum"].reason
    for name in ("nvml:memory_clock", "rocm:edge_temperature"):
        assert "this GPU does not report it" in listed[name].reason


def test_the_values_are_the_vendors(alone, libraries):
    alone(each_in_a_fork, check_levels, check_totals, check_ratios, check_copies, check_kinds, **libraries())


def check_names():
    counters.available("rocm")
    for name in [
        "cuda:kernel",
        "cuda:a__b.sum",
        "cuda:dram__bytes_write",
        "cuda:dram__bytes_write.su",
        "rocm:",
    ]:
        assert name in refusal(counters.UnknownEventError, "cuda:dram__bytes_write.sum", name)
    for name in ["nvml:power:device=", "nvml:power:device=-1", "nvml:power:0", "rocm:SQ", "cuda:a__\0.sum"]:
        refusal(counters.UnknownEventError, name)
    assert "there is no device 'cuda:2'" in refusal(counters.UnavailableError, "nvml:power:device=2")


def check_conflicts():
    counters.available("rocm")
    assert "2 times" in refusal(counters.ConflictError, "cuda:dram__bytes_write.sum", "cuda:lts__t_bytes.sum")
    many = ["SQ_WAVES", "TCC_WRITE", "TCC_WRITE_sum", "OccupancyPercent"]
    assert "count fewer" in refusal(counters.ConflictError, *(f"rocm:{name}" for name in many))
    for device, name in [("cuda", "cuda:dram__bytes_write.sum"), ("hip", "rocm:TCC_WRITE_sum")]:
        with counters.measure(name) as m, counters.measure(f"{name}:device=1"):
            assert "another event set" in refusal(counters.ConflictError, "cuda:kernels", name)
            kept = fill(device)
        assert m[name] == 4096


def check_privileges():
    os.environ["STAND_IN_UNPRIVILEGED"] = "1"
    listed = reasons("rocm") | reasons("cuda")
    assert "CAP_PERFMON" in listed["rocm:SQ_WAVES"] and "CAP_SYS_ADMIN" in listed[OCCUPANCY]
    assert not listed["rocm:power"] and not listed["cuda:kernels"]
    assert "cuptiProfilerGetCounterAvailability" in refusal(counters.UnavailableError, OCCUPANCY)


def check_coming_late():
    fill("hip")
    assert "before anything uses the GPU" in refusal(counters.UnavailableError, "rocm:SQ_WAVES")


def check_partitions():
    os.environ["STAND_IN_PARTITIONS"] = "1"
    assert "partitions" in refusal(counters.UnavailableError, "rocm:memory_used")


def check_dropped_records():
    events = counters.EventSet("cuda:bytes_filled")
    events.start()
    os.environ["STAND_IN_DROPPED"] = "3"
    for step in (events.read, events.read, events.stop):
        with pytest.raises(counters.UnavailableError, match="dropped 3 records"):
            step()
        os.environ["STAND_IN_DROPPED"] = "0"
    events.start()
    kept = fill("cuda")
    assert events.stop()["cuda:bytes_filled"] == 4096


def check_a_pause():
    name = "cuda:dram__bytes_write.sum"
    events = counters.EventSet(name)
    events.start()
    events.read()
    assert events.coverage[name] == 1
    stand_in.fail("cuptiRangeProfilerDecodeData")
    with pytest.raises(counters.CallError):
        events.read()
    events.stop()
    assert events.coverage[name] < 1


def check_a_fork():
    with counters.measure("cuda:kernels", "nvml:power"):
        for name in ("cuda:kernels", "nvml:power"):
            assert "'spawn'" in forked(refusal, counters.UnavailableError, name)


def test_what_cannot_be_counted_says_why(alone, libraries):
    checks = [check_names, check_conflicts, check_privileges, check_coming_late, check_partitions]
    alone(each_in_a_fork, *checks, check_dropped_records, check_a_pause, check_a_fork, **libraries())


def loaded_and_listed():
    counters.available("perf")
    was_loaded = "stand-in" in Path("/proc/self/maps").read_text()
    return was_loaded, reasons("rocm") | reasons("cuda") | reasons("nvml")


def test_a_library_is_loaded_when_needed_and_named_when_missing(alone, libraries):
    if alone(is_installed, *stand_in.counters.LIBRARIES):
        pytest.skip("this machine has a vendor's libraries")
    was_loaded, listed = alone(loaded_and_listed, **libraries([]))
    assert not was_loaded
    assert "pip install nvidia-cuda-cupti-cu12" in listed["cuda:kernels"]
    assert "libnvidia-ml.so.1 was not found" in listed["nvml:power"]
    assert "install ROCm SMI" in listed["rocm:power"]
    assert "librocprofiler-sdk.so.1 was not found" in listed["rocm:*"]


@pytest.mark.parametrize(("wheels", "driver"), [("counters-cu12", 12090), ("counters-cu13", 13000)])
def test_the_real_cupti_is_found_in_its_wheel_and_fails_with_no_driver(alone, libraries, wheels, driver):
    if alone(is_installed, "libcuda.so.1"):
        pytest.skip("this machine has NVIDIA's driver")
    listed = alone(
        reasons, "cuda", packages=[stand_in.VENDORS / wheels], STAND_IN_CUDA=driver, **libraries([])
    )
    assert re.match(r"cuptiActivity\w+ failed", listed["cuda:kernels"])
    assert "cuptiProfilerInitialize failed" in listed[OCCUPANCY]


def test_the_real_smi_says_that_it_has_no_device(alone, libraries):
    if Path("/dev/kfd").exists():
        pytest.skip("this machine has AMD's driver")
    home = stand_in.VENDORS / "counters-smi"
    listed = alone(
        reasons, "rocm", CONDA_PREFIX=home, LD_PRELOAD=home / "lib/libstdc++.so.6", **libraries([])
    )
    assert re.match("rsmi_init failed: RSMI_|AMD's library does not know the GPU", listed["rocm:power"])


# Of the drivers' calls, only those that nothing but counters makes.
OURS = re.compile("cupti|nvml|rsmi|rocprofiler|PCIBusId|CtxSynchronize|DeviceSynchronize")
# The library lets a process join it only once.
JOINING = re.compile("force_configure|available_agents|create_context|configure_device")
MOST_CASES = 8


def use(events, device, names):
    """Gives the first event's total after two fills."""
    events.start()
    try:
        kept = fill(device)
        events.read()
        kept += fill(device)
    finally:
        treadle.device(device).wait()
        values = events.stop()
    return values[names[0]]


def run_cleanly(device, names):
    use(counters.EventSet(*names), device, names)
    return {function: count for function, count in stand_in.calls().items() if OURS.search(function)}


def run_with_failure(device, names, step, function, skipped):
    stand_in.fail(function, skipped)
    events = None
    try:
        events = counters.EventSet(*names)
        use(events, device, names)
    except counters.CallError as error:
        assert (error.call, error.code) == (function, 999) and "the stand-in says no" in str(error)
    else:
        # The first context is that of the other GPU.
        assert JOINING.search(function), "no error came"
    assert stand_in.stop_failing() and left_behind() == ({}, [])
    if not JOINING.search(function):
        assert use(events or counters.EventSet(*names), device, names) == 2 * step
        assert left_behind() == ({}, [])


def fail_each_call(device, event, step, others):
    gc.freeze()
    names, wrong = [f"{name}:device=1" for name in (event, *others)], {}
    calls = forked(run_cleanly, device, names)
    for function, count in calls.items():
        for skipped in range(min(count, MOST_CASES)):
            try:
                forked(run_with_failure, device, names, step, function, skipped)
            except Exception as error:
                wrong[function, skipped] = repr(error)
    return len(calls), wrong


GAUGES = ["power", "power_limit", "temperature", "memory_used", "memory_total", "busy", "memory_busy"]
OTHERS = [[], [OCCUPANCY], [f"nvml:{it}" for it in [*GAUGES, "clock"]], [f"rocm:{it}" for it in GAUGES], []]


@pytest.mark.parametrize(
    ("meter", "others", "functions"),
    [*zip(METERS, OTHERS, [7, 23, 10, 12, 15])],
    ids=[it[1] for it in METERS],
)
def test_each_failure_is_an_error_after_which_the_set_counts_right(
    alone, libraries, meter, others, functions
):
    assert alone(fail_each_call, *meter, others, **libraries()) == (functions, {})


@pytest.mark.parametrize(("device", "outcome"), [("cuda:1", "6 passed"), ("hip:0", "5 passed, 1 skipped")])
def test_the_tests_for_real_gpus_pass(libraries, device, outcome):
    file = stand_in.REPOSITORY / "tests/gpu/test_counters.py"
    variables = libraries() | {"TREADLE_DEVICE": device, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    assert (
        outcome
        in run_python("-m", "pytest", "-q", "-p", "no:cacheprovider", file, variables=variables).stdout
    )
