"""What a running kernel raises and prints."""

import contextlib
import io

import numpy as np
import pytest

import treadle
from treadle import Range, call_kernel


class Rejected(Exception):
    pass


class Particular(Exception):
    def __init__(self, code, reason):
        super().__init__(code, reason)


@treadle.kernel
def greet(item, value):
    print("héllo", value)


def test_an_index_error_names_the_line_the_index_and_the_work_item():
    @treadle.kernel
    def lookup(item, table, keys):
        table[keys[item.get_id(0), item.get_id(1)]] = 1

    keys = np.zeros((4, 50), np.int64)
    keys[3, 41] = 977
    with pytest.raises(IndexError) as caught:
        call_kernel(lookup, Range(4, 50), np.zeros(613), keys)
    line = lookup.py_func.__code__.co_firstlineno + 2
    for part in (
        f"test_faults.py:{line}",
        "table[keys[",
        "977",
        "613",
        "work-item (3, 41) of kernel `lookup`",
    ):
        assert part in str(caught.value)


@pytest.mark.parametrize("exception", [ValueError, Rejected, Particular])
def test_a_raised_exception_keeps_its_class(exception):
    @treadle.kernel
    def kernel(item):
        if item.get_id(0) == 5:
            raise exception("out of paper")

    with pytest.raises(exception, match=r"(?s)^out of paper.*work-item 5 ") as caught:
        call_kernel(kernel, Range(9))
    assert caught.type is exception
    call_kernel(kernel, Range(5))


def test_output_goes_to_the_present_stdout():
    with contextlib.redirect_stdout(io.StringIO()) as output:
        call_kernel(greet, Range(2), 1.5)
    assert output.getvalue() == "héllo 1.5\n" * 2


def test_an_error_in_stdout_is_raised():
    closed = io.StringIO()
    closed.close()
    with contextlib.redirect_stdout(closed), pytest.raises(ValueError, match="closed file"):
        call_kernel(greet, Range(2), 1.5)
