"""Records and named tuples, against the same code on NumPy's and Python's own."""

from collections import namedtuple
from typing import NamedTuple

import numpy as np
import pytest

import treadle
from language.harness import ITEMS, agree, integers, launch
from treadle import cuda
from treadle.errors import TypingError

POINT = np.dtype([("x", np.float32), ("y", np.float32)])
FIELDS = [("flag", bool), ("size", np.int64), ("at", POINT), ("grid", np.int16, (2, 3)), ("z", np.complex64)]


def bodies(dtype):
    records = np.zeros(ITEMS, dtype).view(np.recarray)
    records["size"], records.at.x, records.z = integers(-9, 9), integers(-9, 9, seed=1), integers(0, 9) * 1j
    records.grid = np.arange(6 * ITEMS).reshape(ITEMS, 2, 3)
    return records


def change(i, out, records, one):
    record = records[i]
    record.flag = record["size"] > one["size"]
    record["size"] += 2
    record.at.y = record.at.x * one.at["x"]
    record.at.x -= records.grid[i, 1, i % 3]
    record.grid[0] = record["grid"][1]
    records["z"][i] *= record[1]
    out[i, 0] = record
    out[i, 1].at = (i, 0.5)
    out[i, 1]["grid"] = 7
    out[i, 2:] = one


@pytest.mark.parametrize("align", [False, True])
def test_fields_and_whole_records_are_read_and_written(align):
    compiled = treadle.device_func(change)

    def kernel(item, out, records, one):
        compiled(item.get_id(0), out, records, one)

    dtype = np.dtype(FIELDS, align=align)
    got, expected = [(np.zeros((ITEMS, 4), dtype).view(np.recarray), bodies(dtype)) for _ in range(2)]
    one = bodies(dtype)[5]
    launch(kernel, *got, one)
    for i in range(ITEMS):
        change(i, *expected, one)
    assert all((mine == theirs).all() for mine, theirs in zip(got, expected, strict=True))


def test_shared_and_local_arrays_hold_records():
    dtype = np.dtype(FIELDS)

    @cuda.jit
    def kernel(records):
        tile, own, i = cuda.shared.array(ITEMS, dtype), cuda.local.array(2, records.dtype), cuda.threadIdx.x
        own[i % 2] = records[i]
        own[i % 2].size += i
        tile[i] = own[i % 2]
        cuda.syncthreads()
        records[i] = tile[-1 - i]

    records, expected = bodies(dtype), bodies(dtype)
    expected["size"] += np.arange(ITEMS)
    kernel[1, ITEMS](records)
    assert (records == expected[::-1]).all()


def test_misused_records_are_refused():
    def misspelt(item, points):
        points[0].w = 1

    def mixed(item, points, others):
        points[0] = others[0]

    def written(item, points):
        points[0].x = 1

    points = np.zeros(1, POINT)
    with pytest.raises(TypingError, match="no field `w`"):
        launch(misspelt, points)
    with pytest.raises(TypingError, match="cannot convert Record"):
        launch(mixed, points, np.zeros(1, FIELDS))
    points.flags.writeable = False
    with pytest.raises(TypingError, match="read-only"):
        launch(written, points)


Span = namedtuple("Span", "start stop step", defaults=[1])
LIMITS = Span(-3, 4.5)


class Problem(NamedTuple):
    out: np.ndarray
    span: Span


def test_named_tuples_are_made_joined_and_taken_apart():
    def function(x, y):
        span = Span(x, stop=y) if x < y else Span(y, x, -1)
        start, *rest = span
        is_span = isinstance(span, Span) and isinstance(span, tuple) and not isinstance((x, y), Span)
        return span.stop - start, span[-1], len(span), sum(rest), span == (x, y, 1), LIMITS.stop, is_span

    agree(function, integers(-9, 9), integers(-9, 9, seed=1))


def test_named_tuples_are_arguments(capfd):
    def kernel(item, problem):
        problem.out[item.get_id(0)] = problem.span.start + problem.span.step * item.get_id(0)
        if item.get_id(0) == 0:
            print(problem.span)

    problem = Problem(np.zeros(ITEMS), Span(2, None, 0.5))
    launch(kernel, problem)
    np.testing.assert_array_equal(problem.out, 2 + 0.5 * np.arange(ITEMS))
    assert capfd.readouterr().out == f"{problem.span}\n"
