"""The source that CUDA, HIP and OpenCL get: what it leaves out, and what it emulates or refuses."""

import re

import numpy as np
import pytest

import treadle
from treadle import cuda
from treadle.errors import UnsupportedError


@pytest.fixture(autouse=True)
def takes_source(device):
    if device.backend == "cpu":
        pytest.skip("the CPU is given no source")


@pytest.fixture
def lacks(monkeypatch):
    return lambda features: monkeypatch.setenv("TREADLE_DEVICE_LACKS", features)


def scale(item, out, x, secret_factor):
    i = item.get_id(0)
    out[i] = x[i] * secret_factor


def test_checks_that_hold_for_the_whole_launch_are_gone():
    kernel, x = treadle.kernel(scale), np.ones(4000)
    fitting, too_large = (kernel.explain(treadle.Range(size), x.copy(), x, 2.0) for size in (4000, 4001))
    assert "check" not in str(fitting)
    assert "journal" not in fitting.assembly
    assert "check: the index on axis 0" in str(too_large)
    assert not re.search("scale|secret|#include", too_large.assembly)


def test_offsets_have_32_bits_if_the_arrays_are_small(lacks):
    @treadle.kernel
    def kernel(item, out):
        out[item.get_id(0), item.get_id(1)] = 1

    lacks("simd")
    small = np.zeros((100, 100), np.float32)
    large = np.lib.stride_tricks.as_strided(small, (100, 100), (2**26, 4))
    for out, has_wide_product in (small, False), (large, True):
        text = kernel.explain(treadle.Range(100, 100), out).assembly
        assert bool(re.search(r"\(u64\)v\d+ \* ", text)) == has_wide_product


@pytest.mark.parametrize(("order", "dimension"), [("C", 1), ("F", 0)])
def test_neighbours_touch_neighbouring_elements(order, dimension):
    @treadle.kernel
    def kernel(item, out):
        i, j = item.get_id(0), item.get_id(1)
        out[i, j] = 100 * i + j

    out, space = np.zeros((70, 90), np.int32, order), treadle.Range(70, 90)
    assert f"along dimension {dimension}" in str(kernel.explain(space, out))
    treadle.call_kernel(kernel, space, out)
    np.testing.assert_array_equal(out, 100 * np.arange(70)[:, None] + np.arange(90))


def test_launches_of_many_sizes_share_few_versions():
    kernel = treadle.kernel(scale)
    sizes = [*range(1, 60), 64, 100, 128]
    texts = {kernel.explain(treadle.Range(n), np.ones(n), np.ones(n), 2.0).assembly for n in sizes}
    assert len(texts) <= 8


def test_more_groups_than_a_grid_holds(lacks):
    @cuda.jit
    def kernel(out, limit):
        x, y, z = cuda.grid(3)
        out[z, y, x] = cuda.blockIdx.x + 10 * cuda.blockIdx.y + 100 * cuda.blockIdx.z + 1000 * cuda.gridDim.x
        assert x + y + z < limit

    lacks("large-grids")
    out, launch = np.zeros((3, 5, 14), np.int64), kernel[(7, 5, 3), 2]
    launch(out, 99)
    z, y, x = np.indices(out.shape)
    np.testing.assert_array_equal(out, x // 2 + 10 * y + 100 * z + 7000)
    with pytest.raises(AssertionError, match=r"blockIdx\D*6\D+4\D+2"):
        launch(out, 13 + 4 + 2)


@pytest.mark.needs_its_device
def test_float64_is_refused_at_its_line(lacks):
    @treadle.kernel
    def kernel(item, x):
        i = item.get_id(0)
        x[i] = x[i] * 0.1

    lacks("float64")
    with pytest.raises(UnsupportedError, match=r"(?s)lacks.*promotion.*x\[i\] \* 0\.1"):
        treadle.call_kernel(kernel, treadle.Range(4), np.ones(4, np.float32))


def test_floats_that_become_float32_need_no_float64(lacks):
    @treadle.kernel
    def kernel(item, x, factor):
        i = item.get_id(0)
        x[i] = x[i] * np.float32(factor) * 0.5

    lacks("float64")
    x = np.arange(40, dtype=np.float32)
    assert "double" not in kernel.explain(treadle.Range(40), x, 0.1).assembly
    treadle.call_kernel(kernel, treadle.Range(40), x, 0.1)
    np.testing.assert_array_equal(x, np.arange(40, dtype=np.float32) * np.float32(0.1) / 2)


def test_float32_angles_of_any_size_need_no_float64(lacks):
    @treadle.kernel
    def kernel(item, x):
        x[item.get_id(0)] = np.sin(x[item.get_id(0)])

    lacks("float64")
    x = np.float32(-1.7) ** np.arange(160, dtype=np.float32)
    expected = np.sin(x.astype(np.float64))
    treadle.call_kernel(kernel, treadle.Range(x.size), x)
    np.testing.assert_allclose(x, expected, rtol=2.4e-7)


@pytest.mark.not_under_oclgrind("too long to simulate")
@pytest.mark.parametrize("shape", [(2**18 + 5,), (521, 509), (33, 2, 4100)])
def test_a_large_launch_runs_each_work_item_once(shape):
    @treadle.kernel
    def kernel(item, counts):
        last = item.get_id(counts.ndim - 1)
        counts.flat[item.get_linear_id()] += 1 if 0 < last < counts.shape[-1] - 2 else 2

    counts, expected = np.zeros(shape, np.int8), np.full(shape, 2)
    expected[..., 1:-2] = 1
    treadle.call_kernel(kernel, treadle.Range(*shape), counts)
    np.testing.assert_array_equal(counts, expected)


def test_a_fault_in_a_large_launch_names_its_work_item():
    @treadle.kernel
    def kernel(item, x):
        assert x[item.get_id(0), item.get_id(1)] == 0

    x = np.zeros((50, 70))
    x[33, 41] = 1
    with pytest.raises(AssertionError, match=r"\(33, 41\)"):
        treadle.call_kernel(kernel, treadle.Range(*x.shape), x)


@pytest.mark.needs_its_device
def test_a_wide_atomic_is_refused_at_its_line(lacks):
    @cuda.jit
    def kernel(total):
        cuda.atomic.add(total, 0, 1)

    lacks("atomics64")
    total = np.zeros(1, np.int32)
    kernel[2, 5](total)
    assert total[0] == 10
    with pytest.raises(UnsupportedError, match=r"(?s)64 bits.*atomic\.add\(total"):
        kernel[2, 5](np.zeros(1, np.int64))


def test_warps_are_emulated(lacks):
    @cuda.jit
    def kernel(out):
        i = cuda.threadIdx.x
        out[i] = (
            cuda.shfl_xor_sync(0xFFFFFFFF, i << 32, 1),
            cuda.ballot_sync(0xFFFFFFFF, i % 32 < i // 32 + 3),
        )

    lacks("warps")
    out = np.zeros((64, 2), np.int64)
    report = str(kernel[1, 64].explain(out))
    assert "through local memory" in report
    assert "rounds" not in report
    kernel[1, 64](out)
    assert out.tolist() == [[(i ^ 1) << 32, 7 if i < 32 else 15] for i in range(64)]


@pytest.mark.needs_its_device
def test_a_work_item_may_wait_for_a_later_one():
    @cuda.jit
    def kernel(totals):
        i, after = cuda.threadIdx.x, 0
        while i < totals.size - 1 and after == 0:
            after = cuda.atomic.add(totals, i + 1, 0)
        cuda.atomic.exch(totals, i, after + 1)

    totals = np.zeros(6, np.int32)
    kernel[1, 6](totals)
    assert totals.tolist() == [6, 5, 4, 3, 2, 1]


@pytest.mark.not_under_oclgrind("too long")
@pytest.mark.needs_its_device
def test_prints_that_do_not_fit_are_counted(capsys):
    @treadle.kernel
    def kernel(item, row):
        print(row)

    row, items = (7,) * 50, 11_000
    treadle.call_kernel(kernel, treadle.Range(items), row)
    *lines, note = capsys.readouterr().out.splitlines()
    assert set(lines) == {str(row)}
    assert f"{items - len(lines)} more prints" in note


def test_an_unknown_feature_is_an_error(lacks):
    lacks("colour")
    with pytest.raises(ValueError, match=r"TREADLE_DEVICE_LACKS.*colour"):
        treadle.call_kernel(treadle.kernel(scale), treadle.Range(1), np.ones(1), np.ones(1), 1.0)


def test_an_early_return_or_a_check_does_not_slow_the_barriers():
    @cuda.jit
    def histogram(totals, x, passes):
        counts, i = cuda.shared.array(8, np.int32), cuda.threadIdx.x
        if cuda.grid(1) >= x.size:
            return
        own = 0
        for _ in range(passes):
            if i < 8:
                counts[i] = 0
            cuda.syncthreads()
            cuda.atomic.add(counts, x[cuda.grid(1)], 1)
            cuda.syncthreads()
            own += counts[i % 8]
            cuda.syncthreads()
        if i < 8:
            cuda.atomic.add(totals, i, own)

    totals, x = np.zeros(8, np.int32), np.arange(140) ** 2 % 8
    assert "rounds" not in str(histogram[4, 64].explain(totals, x, 20))
    histogram[4, 64](totals, x, 20)
    np.testing.assert_array_equal(totals, 20 * np.bincount(x, minlength=8))
    x[70] = 8
    with pytest.raises(IndexError, match="index 8 "):
        histogram[4, 64](totals, x, 20)


def test_each_fence_has_its_own_reach(device):
    @cuda.jit
    def kernel(x):
        x[0] = 1
        cuda.threadfence_block()
        x[1] = 2
        cuda.threadfence_system()

    x = np.zeros(2)
    kernel[1, 1](x)
    assert x.tolist() == [1, 2]
    expected = {"cuda": ["_block()", "_system()"], "hip": ['CST, "workgroup")', 'CST, "")']}
    assert all(name in kernel[1, 1].explain(x).assembly for name in expected.get(device.backend, []))


def gather(item, out, x, places):
    i = item.get_id(0)
    a, b, c = places[i, 0], places[i, 1], places[i, 2]
    out[i] = x[int(a)] + x[int(b)] // x[int(c)]


def test_loads_are_not_kept_apart_by_their_checks():
    text = (
        treadle.kernel(gather)
        .explain(treadle.Range(1), np.ones(1), np.ones(9, int), np.ones((1, 3)))
        .assembly
    )
    _, *between, _ = re.split(r"= \(\((?:global )?i64\*\)", text)
    assert len(between) == 2
    assert not any("if (" in part for part in between)


@pytest.mark.parametrize(
    "places",
    [
        (1, 2, 3),
        (-1, -9, -2),
        (9, np.nan, 0),
        (1, np.nan, 9),
        (1, -10, 9),
        (1, 2, 0),
        (1, 2, 2.0**40),
        (1e30, 9, 9),
    ],
    ids=str,
)
def test_checks_that_are_made_together_fail_in_their_order(places):
    def outcome():
        out = np.zeros(1)
        try:
            treadle.call_kernel(
                treadle.kernel(gather), treadle.Range(1), out, np.arange(9), np.array([places], float)
            )
        except (IndexError, ValueError, ArithmeticError) as error:
            return type(error), str(error)
        return out[0]

    found = outcome()
    with treadle.device("cpu"):
        assert found == outcome()


def test_a_launch_like_the_last_but_for_its_alignment_or_its_group():
    @cuda.jit
    def kernel(out):
        out[cuda.grid(1)] = cuda.blockDim.x

    memory = treadle.zeros(40, np.uint8)
    for start, threads in (0, 4), (1, 4), (1, 2), (0, 2):
        out = memory[start : start + 32].view(np.int64)
        kernel[4 // threads, threads](out)
        assert treadle.asnumpy(out).tolist() == [threads] * 4
