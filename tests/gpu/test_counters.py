"""The vendors' counters on a real GPU, which `TREADLE_DEVICE` names. `.ci/gpu` runs these alone."""

import os
import time

import numpy as np
import pytest

import treadle
from treadle import counters

SELECTOR = os.environ.get("TREADLE_DEVICE", "")
BACKEND, _, NUMBER = SELECTOR.partition(":")
ITEMS = 1 << 16

pytestmark = pytest.mark.skipif(BACKEND not in ("cuda", "hip"), reason="TREADLE_DEVICE names no such GPU")


@treadle.kernel
def double(item, x):
    x[item.get_global_id(0)] *= 2


def launch(x, times=1):
    for _ in range(times):
        treadle.call_kernel_async(double, treadle.NdRange((ITEMS,), (256,)), (), x)


def opened(*names):
    """The names on this GPU. Only what the machine cannot have skips a test."""
    names = [f"{name}:device={NUMBER or 0}" for name in names]
    try:
        counters.EventSet(*names)
    except counters.UnavailableError as error:
        pytest.skip(str(error))
    return names


@pytest.fixture(scope="module")
def x():
    if BACKEND == "hip":
        counters.available("rocm")
    x = treadle.zeros(ITEMS, device=SELECTOR)
    launch(x)
    return x


@pytest.mark.skipif(BACKEND != "cuda", reason="only CUPTI has these")
def test_kernels_and_copies_are_counted_exactly(x):
    names = opened("cuda:kernels", "cuda:kernel_time", "cuda:bytes_to_device")
    began = time.perf_counter_ns()
    with counters.measure(*names) as m:
        treadle.asarray(np.ones(ITEMS), device=SELECTOR)
        launch(x, 5)
    assert m[names[0]] == 5
    assert 0 < m[names[1]] < time.perf_counter_ns() - began
    # A launch may send a few bytes of its own.
    assert m[names[2]] == pytest.approx(8 * ITEMS, rel=0.05)


def test_hardware_counts_the_waves_across_reads_and_restarts(x):
    [name] = opened("cuda:sm__warps_launched.sum" if BACKEND == "cuda" else "rocm:SQ_WAVES")
    waves, events = ITEMS // x.device.wave_size, counters.EventSet(name)
    for _ in range(2):
        events.start()
        launch(x, 2)
        first, again = events.read(), events.read()
        launch(x, 3)
        values = [first[name], again[name], events.stop()[name]]
        assert values == pytest.approx([2 * waves, 2 * waves, 5 * waves], rel=0.02)


@pytest.mark.parametrize(
    ("gauge", "least", "most"),
    [("power", 1e3, 2e6), ("temperature", 5, 115), ("memory_used", 8 * ITEMS, 1 << 40), ("busy", 0, 100)],
)
def test_a_level_is_in_its_unit(x, gauge, least, most):
    [name] = opened(f"{'nvml' if BACKEND == 'cuda' else 'rocm'}:{gauge}")
    with counters.measure(name) as m:
        launch(x)
    assert least <= m[name] <= most
