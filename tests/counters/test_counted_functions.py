"""What the `kernel` counters make of each kind of operation in `njit`. The counts are worked out by hand."""

import cmath
import inspect
import math
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from treadle import cuda, njit, prange, vectorize
from treadle.counters import UnknownEventError, available, measure

WORK = ("kernel:flops", "kernel:bytes_read", "kernel:bytes_written")


def work_of(function, *arguments):
    with measure(*WORK) as m:
        function(*arguments)
    return tuple(m[event] for event in WORK)


def check_comments(function, *arguments):
    """A line that ends with a comment has those flops, bytes read and bytes written. Any other has none."""
    with measure(*WORK) as m:
        function(*arguments)
    found = {}
    for line in m.lines():
        assert (line.kernel, line.file) == (function.__name__, __file__)
        found.setdefault(line.line, [0, 0, 0])[WORK.index(line.event)] = line.value
    lines, first = inspect.getsourcelines(function.py_func)
    comments = {number: text.partition("#")[2] for number, text in enumerate(lines, first)}
    assert found == {number: list(eval(text)) for number, text in comments.items() if text}


@njit
def numbers(x, z, n):
    return (
        x + x - x * x / x,  # 4, 0, 0
        -x + abs(x) + max(x, 1.0) + math.floor(x),  # 3, 0, 0
        math.sqrt(x),  # 1, 0, 0
        math.exp(x) * np.sin(x),  # 3, 0, 0
        math.log(x, x),  # 1, 0, 0
        math.isnan(x),
        x**2,  # 1, 0, 0
        x**x,  # 1, 0, 0
        x % 3.0 + x // 3.0,  # 3, 0, 0
        np.remainder(x, 3.0),  # 1, 0, 0
        cuda.fma(x, x, x),  # 2, 0, 0
        z + z,  # 2, 0, 0
        z * z,  # 6, 0, 0
        z / z,  # 11, 0, 0
        cmath.exp(z),  # 1, 0, 0
        n * n + n // 3,
        n / 3,  # 1, 0, 0
        (1.0, 2.0, 3.0)[n],
        2.0 * 3.0 * x,  # 1, 0, 0
    )


def test_what_each_operation_on_numbers_counts_as():
    check_comments(numbers, 1.5, 1 + 2j, 2)


@njit
def wasteful(out, x, scale):
    for i in range(x.size):
        x[i] * 2.0  # 51, 51 * 8, 0
        out[i] = 0.0  # 0, 0, 51 * 8
        out[i] = x[i] * x[i] + x[0] * (scale * scale)  # 51 * 4, 51 * 24, 51 * 8
        if i % 10:
            continue
        if i == 50:
            break
        out[i] += 1.0  # 5, 5 * 8, 5 * 8


def test_what_the_optimiser_removes_or_hoists_still_counts():
    check_comments(wasteful, np.zeros(100), np.ones(100), 2.0)


@njit
def arrays(x, small, large, flags):
    y = 2.0 * x + np.exp(x)  # 300, 1600, 800
    y[::2] += 1.0  # 50, 400, 400
    total = y.sum()  # 100, 800, 0
    total += np.dot(x, y)  # 201, 1600, 0
    columns = large.sum(axis=0)  # 400, 3200, 160
    first = small @ small  # 2 * 27, 2 * 72, 72
    second = large @ large  # 2 * 8000, 2 * 3200, 3200
    z = np.random.random(10).reshape(x.size // 50, -1)  # 0, 0, 80
    flags[:] = x > 0  # 0, 800, 100
    return total, columns, first, second, z, np.zeros(10)


def test_library_code_counts_on_the_line_that_calls_it():
    check_comments(arrays, np.ones(100), np.ones((3, 3)), np.ones((20, 20)), np.zeros(100, bool))


@njit
def fibonacci(n):
    return 1.0 if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def test_recursion():
    # Each addition joins two of the 89 ones.
    assert work_of(fibonacci, 10) == (88, 0, 0)


@njit(parallel=True)
def histogram(bins, x):
    for i in prange(x.size):
        bins[int(x[i]) % 4] += x[i]


@pytest.mark.parametrize("threads", ["1", "3"])
def test_counts_do_not_depend_on_the_threads(threads, monkeypatch):
    monkeypatch.setenv("TREADLE_NUM_THREADS", threads)
    function, x = njit(parallel=True)(histogram.py_func), np.arange(300_001.0)
    with measure(*WORK) as m, ThreadPoolExecutor(2) as pool:
        results = [np.zeros(4) for _ in range(4)]
        list(pool.map(function, results, [x] * 4))
    assert [m[event] for event in WORK] == [4 * x.size, 4 * x.size * 24, 4 * x.size * 8]
    assert_array_equal(results, [[x[start::4].sum() for start in range(4)]] * 4)


def test_a_ufunc_counts_on_its_own_line():
    @vectorize(["float32(float32, float32)"])
    def norm(x, y):
        return x * x + y * y

    x = np.ones(50, np.float32)
    norm(x, x)
    with measure(*WORK, "kernel:float32_flops") as m:
        norm(x, x)
    assert [m[event] for event in (*WORK, "kernel:float32_flops")] == [150, 400, 200, 150]
    line = inspect.getsourcelines(norm.py_func)[1] + 2
    assert {(it.file, it.line) for it in m.lines()} == {(__file__, line)}


@njit
def grow(items):
    items.append(items[0] * 2.0)
    return 1.0 / items[1]


def test_a_call_that_raises_counts_only_as_a_call():
    items = [1.0, 0.0]
    with measure("kernel:flops", "kernel:calls") as m, pytest.raises(ZeroDivisionError):
        grow(items)
    assert (m["kernel:flops"], m["kernel:calls"], items) == (0, 1, [1.0, 0.0, 2.0])


@njit(fastmath=True)
def noisy_sum(x, alias, seed):
    if seed:
        np.random.seed(seed)
    alias[0] += 1.0
    total = np.random.random()
    for i in range(x.size):
        if x[i] > 0:
            total += x[i]
    print("summed")
    return total


def test_a_sum_that_may_be_reordered_is_replayed_and_so_keeps_its_bits(capsys):
    def run():
        x = np.random.default_rng(0).normal(size=1000)
        # Only a replay in which the two still overlap sees this one become positive.
        x[-1] = -0.5
        return [noisy_sum(x, x[::-1], seed) for seed in (7, 0)], x

    plain, x = run()
    with measure("kernel:flops") as m:
        counted, after = run()
    assert counted == plain
    assert_array_equal(after, x)
    assert m["kernel:flops"] == 2 * (1 + np.count_nonzero(x > 0))
    assert capsys.readouterr().out == "summed\n" * 4


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_the_child_of_a_fork_counts_for_itself():
    with measure("kernel:flops") as m:
        if not (child := os.fork()):
            os._exit(work_of(fibonacci, 5)[0])
        fibonacci(2)
    assert (os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), m["kernel:flops"]) == (7, 1)


def test_every_event_is_available_and_no_other_is_taken():
    assert all(event.is_available for event in available("kernel"))
    with pytest.raises(UnknownEventError, match="kernel:flips"), measure("kernel:flips"):
        pass
