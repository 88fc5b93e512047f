"""`explain()` reports by source line, and runs nothing."""

import numpy as np
import pytest

import treadle
from treadle import Range, call_kernel, types
from treadle.errors import TypingError


@treadle.device_func
def look_up(table, key):
    return table[key]


def translate(item, out, table, keys):
    i = item.get_id(0)
    out[i] = look_up(table, keys[i])


def test_a_remark_points_at_its_line_in_a_device_function():
    out = np.zeros(4096)
    report = treadle.kernel(translate).explain(out, np.ones(8), np.zeros(4096, np.int64))
    line = look_up.py_func.__code__.co_firstlineno + 2
    remarks = [remark for remark in report.remarks if remark.line == line]
    assert {remark.file for remark in remarks} == {__file__}
    assert any("check" in remark.text for remark in remarks)
    assert f"{__file__}:{line}: return table[key]\n" in str(report)
    assert str(report) == repr(report)
    assert not out.any()


def test_the_report_has_the_width_and_the_code():
    @treadle.kernel
    def double(item, x):
        x[item.get_id(0)] *= 2

    report = double.explain(Range(4096), np.zeros(4096))
    assert report.gang_width > 1
    assert str(report.gang_width) in " ".join(report.summary)
    assert "ret" in report.assembly
    assert str(report).startswith("double(Item(1), array(float64, 1d, C))\n")


def test_the_rank_is_that_of_the_range_or_the_last_launch_or_the_lowest_that_compiles():
    @treadle.kernel
    def kernel(item, out):
        out[item.get_id(1)] = 1

    kernel.explain(np.zeros(1, np.int8))
    kernel.explain(Range(1, 1, 1), np.zeros(1, np.int16))
    call_kernel(kernel, Range(1, 1, 1), np.zeros(1, np.int32))
    kernel.explain(np.zeros(1, np.int64))
    assert [item for item, _ in kernel.signatures] == [types.ItemType(rank) for rank in (2, 3, 3, 3)]


def test_a_kernel_that_never_compiles_gives_its_real_error():
    @treadle.kernel
    def kernel(item, out):
        out[item.get_id(1)] = undefined  # noqa: F821

    with pytest.raises(TypingError, match="`undefined`"):
        kernel.explain(np.zeros(1))


def test_a_device_function_reports_its_result():
    assert "returns float32" in look_up.explain(np.zeros(1, np.float32), 0).summary
