"""The vectoriser's decisions. Losing one gives the right answer slowly, which no other test would see."""

import math
import platform

import numpy as np
import pytest

import treadle
from treadle import cuda


def findings(report):
    return sorted({remark.text.split(":")[0] for remark in report.remarks})


def floats(*shape):
    return np.zeros(shape, np.float32)


def test_a_stencil_has_no_check_and_no_gather_inside_its_border():
    @treadle.kernel
    def stencil(item, out, a):
        i, j = item.get_id(0), item.get_id(1)
        if 0 < i < a.shape[0] - 1:
            out[i, j] = a[i - 1, j] + a[i + 1, (j + 1) % a.shape[1]] + a[i, max(j - 1, 0)]

    report = stencil.explain(floats(500, 600), floats(500, 600))
    assert report.gang_width > 1
    assert findings(report) == []
    assert "[1:499, 1:599]" in str(report)


@pytest.mark.parametrize(("order", "dimension"), [("C", 1), ("F", 0)])
def test_lanes_follow_the_contiguous_axis(order, dimension):
    @treadle.kernel
    def scale(item, a):
        a[item.get_id(0), item.get_id(1)] *= 2

    report = scale.explain(np.zeros((300, 300), order=order))
    assert f"along dimension {dimension}" in str(report)
    assert findings(report) == []


def test_rows_of_three_are_shuffled_rather_than_gathered():
    @treadle.kernel
    def normalise(item, p):
        i = item.get_id(0)
        length = math.sqrt(p[i, 0] ** 2 + p[i, 1] ** 2 + p[i, 2] ** 2)
        for axis in range(p.shape[1]):
            p[i, axis] /= length

    report = normalise.explain(floats(5000, 3))
    assert report.gang_width > 1
    assert findings(report) == []


def test_a_flat_index_that_is_divided_stays_contiguous():
    @treadle.kernel
    def copy(item, out, a):
        row, column = divmod(item.get_id(0), a.shape[1])
        out[row, column] = a[row, column]

    report = copy.explain(treadle.Range(200 * 300), floats(200, 300), floats(200, 300))
    assert report.gang_width > 1
    assert not {"gather", "scatter"} & set(findings(report))


def test_a_sparse_product_stays_scalar():
    @treadle.kernel
    def product(item, out, starts, columns, values, x):
        row, total = item.get_id(0), 0.0
        for k in range(starts[row], starts[row + 1]):
            total += values[k] * x[columns[k]]
        out[row] = total

    indices, numbers = np.zeros(1001, np.int32), np.zeros(1000)
    assert product.explain(numbers.copy(), indices, indices, numbers, numbers).gang_width == 1


def test_a_bisection_needs_no_check():
    @treadle.kernel
    def bisect(item, out, table, needle):
        low, high = 0, table.size
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if table[middle] < needle * item.get_id(0) else (low, middle)
        out[item.get_id(0)] = low

    assert findings(bisect.explain(np.zeros(1000, np.int32), floats(5000), 0.5)) == ["gather"]


def test_byte_arithmetic_gets_more_lanes_than_arithmetic_on_int64():
    @treadle.kernel
    def blend(item, out, a, b):
        i = item.get_id(0)
        out[i] = (3 * a[i] + b[i] + 2) >> 2

    narrow, wide = (blend.explain(*np.zeros((3, 1000), dtype)).gang_width for dtype in (np.uint8, np.int64))
    assert narrow >= 4 * wide


def test_maths_is_inlined_in_the_registers_of_the_instruction_set(instruction_set):
    @treadle.kernel
    def curve(item, a):
        a[item.get_id(0)] = math.exp(a[item.get_id(0)]) * math.log(a[item.get_id(0)])

    architecture, register = {
        "avx2": ("x86_64", "%ymm"),
        "avx512": ("x86_64", "%zmm"),
        "neon": ("aarch64", ".2d"),
    }[instruction_set]
    report = curve.explain(np.ones(1000))
    assert findings(report) == []
    assert register in report.assembly or platform.machine() != architecture


def test_cuda_idioms_have_no_check_and_no_gather():
    @cuda.jit
    def guarded(a):
        x, y = cuda.grid(2)
        if x < a.shape[0] and y < a.shape[1]:
            a[x, y] += 1

    @cuda.jit
    def striding(a):
        for i in range(cuda.grid(1), a.size, cuda.gridsize(1)):
            a[i] += 1

    for report in (
        guarded[(32, 32), (16, 16)].explain(np.zeros((500, 500))),
        striding[2, 1].explain(np.zeros(9000)),
    ):
        assert report.gang_width > 2
        assert findings(report) == []


def test_a_histogram_is_accumulated_by_each_thread():
    @cuda.jit
    def histogram(counts, values):
        cuda.atomic.add(counts, values[cuda.grid(1)], 1)

    report = histogram[1024, 64].explain(np.zeros(256, np.int32), np.zeros(65536, np.uint8))
    assert "each thread accumulates" in str(report)


def test_a_large_output_that_skips_the_caches_is_complete():
    @treadle.kernel
    def number(item, out):
        i, j = item.get_id(0), item.get_id(1)
        if j > 0:
            out[i, j] = i + j

    out = np.zeros((2001, 3303))
    treadle.call_kernel(number, treadle.Range(*out.shape), out)
    assert (out[:, 1:] == np.add.outer(np.arange(2001), np.arange(1, 3303))).all()
    assert not out[:, 0].any()


def test_a_warp_for_each_row_is_one_gang_with_no_gather():
    @cuda.jit
    def sums(out, table):
        row, total = cuda.grid(1) // 32, np.float32(0)
        for j in range(cuda.laneid, table.shape[1], 32):
            total += table[row, j]
        for offset in 16, 8, 4, 2, 1:
            total += cuda.shfl_down_sync(0xFFFFFFFF, total, offset)
        if cuda.laneid == 0:
            out[row] = total

    report = sums[100, 256].explain(floats(800), floats(800, 300))
    assert report.gang_width == 32
    assert findings(report) == []


def test_a_search_that_divides_has_its_trips_for_lanes():
    @treadle.kernel
    def factor(item, a):
        n, divisor = a[item.get_id(0)], 2
        while divisor * divisor <= n and n % divisor != 0:
            divisor += 1
        a[item.get_id(0)] = divisor

    assert any(it.startswith("widened loop") for it in findings(factor.explain(np.zeros(5000, np.int64))))


def test_neighbours_at_a_computed_place_are_read_together():
    @treadle.kernel
    def interpolate(item, out, table):
        k = int(out[item.get_id(0)])
        out[item.get_id(0)] = table[k + 1] - table[k]

    remarks = interpolate.explain(floats(5000), floats(100)).remarks
    assert any("reads 2 elements" in remark.text for remark in remarks)


def test_the_sine_of_an_argument_is_taken_once():
    @treadle.kernel
    def scale(item, out, angle):
        out[item.get_id(0)] *= math.sin(angle)

    assert findings(scale.explain(floats(5000), 0.5)) == []


def test_a_grid_that_covers_its_loop_runs_one_trip_in_each_thread():
    @cuda.jit
    def append(out, count):
        for i in range(cuda.grid(1), out.size, cuda.gridsize(1)):
            out[cuda.atomic.add(count, 0, 1)] = i

    out, count = floats(500), np.zeros(1, np.int32)
    for blocks in 2, 1:
        count[0] = 0
        append[blocks, 256](out, count)
        np.testing.assert_array_equal(np.sort(out), np.arange(500))
        # With two trips, a thread's second must follow its first.
        assert blocks == 2 or (np.argsort(out)[:244] < np.argsort(out)[256:]).all()
