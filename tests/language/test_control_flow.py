"""Branches, loops and calls, with work-items that take different paths."""

import numpy as np
import pytest

import treadle
from language.harness import ITEMS, agree, combinations, floats, integers, launch, run


def test_branches_and_early_returns():
    def function(x, y):
        if x < 0:
            if y < 0:
                return 1
            z = 2.5
        elif x == 0:
            return y
        elif (half := x // 2) > y:
            z = half
        else:
            z = -y
        return z + x

    agree(function, integers(-3, 9), integers(-3, 3, seed=1))


def test_while_with_break_continue_and_else():
    def function(n, limit):
        steps = odd = 0
        while n != 1:
            steps += 1
            if steps > limit:
                break
            if n % 2 == 0:
                n //= 2
                continue
            odd += 1
            n = 3 * n + 1
        else:
            steps = -steps
        return steps, odd, n

    agree(function, integers(1, 60), integers(0, 30, seed=1))


def test_jumps_in_nested_loops():
    def function(n, m):
        total = 0
        for i in range(n):
            for j in range(i, m):
                if i * j == 12:
                    return total, i
                if (i + j) % 5 == 4:
                    break
                total += j
            else:
                if i > 6:
                    break
                continue
            while True:
                total += 100
                if total % 3:
                    break
        else:
            total = -total
        return total, -1

    agree(function, integers(0, 10), integers(0, 10, seed=1))


def test_ranges():
    def function(start, stop, step):
        digest, k = 0, 99
        steps = range(start, stop, step)
        for k in steps:
            digest = digest * 3 + k
            k += 1
        for position, value in enumerate(reversed(steps), start=2):
            digest += position * value
        return digest, k, len(steps), bool(steps), steps[-1] if steps else 0, sum(steps)

    agree(function, *combinations([-5, 0, 1, 7], [-6, 0, 1, 8], [-3, -1, 1, 2, 20]))


def test_a_range_near_the_end_of_int64_does_not_wrap():
    def function(start, step):
        count = 0
        for _ in range(start, 2**63 - 1, step):
            count += 1
        return count, len(range(start, 2**63 - 1, step))

    agree(function, *combinations([-(2**63), 0, 2**63 - 2], [2**61 + 1, 2**63 - 1]))


def test_loops_over_arrays():
    def function(grid, weights):
        total = 0
        for r, row in enumerate(grid):
            for value, weight, k in zip(row, reversed(weights), range(1, 9)):
                if value > 7:
                    break
                total += r + value * weight * k
        a, b, c = weights
        return total, a - b * c, max(weights), sum(weights), 4 in weights, any(grid[0]), all(grid[1])

    random = np.random.default_rng(0)
    agree(function, random.integers(0, 10, (ITEMS, 2, 4)), random.integers(0, 6, (ITEMS, 3)))


def test_loops_over_tuples():
    table = tuple(range(0, 300, 3))

    def function(x):
        total = 0
        for item in (x, 2.5, (x, 1), True, None):
            if item is None:
                continue
            total += item[0] if isinstance(item, tuple | range) else item
            if total > 9:
                break
        for dy, dx in [(0, 1), (x, -1)]:
            total += dy * dx
        for entry in table:
            if entry > 20 * x:
                break
        return total, entry

    agree(function, integers(-3, 20))


def test_carried_variables_swap_and_widen():
    def function(n):
        a, b, mean = 0, 1, 0
        for k in range(n):
            if k:
                mean = (mean + previous) / 2  # noqa: F821
            a, b = b, a + b
            previous = a
        return a, mean

    agree(function, integers(0, 20))


def branch_binds(n):
    if n:
        y = 7
    return y


def loop_binds(n):
    for k in range(n):
        pass
    return k


def deletion_unbinds(n):
    y = n
    if not n:
        del y
    return y


@pytest.mark.parametrize("function", [branch_binds, loop_binds, deletion_unbinds])
def test_an_unbound_variable_raises(function):
    agree(function, integers(1, 5))
    with pytest.raises(UnboundLocalError, match=r"local variable '[yk]'"):
        run(function, [np.abs(np.arange(70) - 41)], [np.int64])


def test_calls_bind_as_in_python():
    @treadle.device_func
    def combine(a, /, b=2, *rest, scale=1.5, mode="add"):
        if mode == "add":
            return (a + b + sum(rest)) * scale
        return a * b * len(rest)

    @treadle.device_func
    def twice(function, *args):
        return function(function(*args))

    def function(x, y):
        pair = x, y
        return (
            combine(x),
            combine(x, b=y),
            combine(*pair, 3, *pair, scale=y),
            combine(x, y, 0, mode="mul"),
            twice(combine, x, y),
        )

    agree(function, integers(-9, 9), integers(-9, 9, seed=1))


def test_operands_are_evaluated_once_and_in_order():
    @treadle.device_func
    def note(log, value):
        log[0] = log[0] * 10 + value
        return value

    def steps(log):
        log[note(log, 1)] += note(log, 2)
        log[note(log, 2)] = note(log, 3)
        if note(log, 1) < note(log, log[3]) < note(log, 5) or note(log, 6):
            log[3] = note(log, 7) if log[3] > 4 else note(log, 8)

    compiled = treadle.device_func(steps)
    logs = np.zeros((ITEMS, 4), np.int64)
    logs[:, 3] = integers(0, 9)
    expected = logs.copy()
    for log in expected:
        steps(log)
    launch(lambda item, logs: compiled(logs[item.get_id(0)]), logs)
    np.testing.assert_array_equal(logs, expected)


def test_a_function_that_always_raises_needs_no_result():
    @treadle.device_func
    def fail(x):
        raise ValueError(f"{x} is negative, in {(x, 'a')}")

    def function(x):
        return x if x >= 0 else fail(x)

    agree(function, floats(0, 1))
    with pytest.raises(ValueError, match=r"-0.5 is negative, in \(-0.5, 'a'\)"):
        run(function, [np.r_[floats(0, 1), -0.5]], [np.float64])


def test_assert():
    # In text, since pytest would rewrite the statement.
    check = treadle.from_source(
        "import treadle\n@treadle.device_func\ndef f(n):\n assert n < 80, f'{n=}'\n assert n != 3"
    ).f
    launch(lambda item: check(item.get_id(0) + 4), items=76)
    with pytest.raises(AssertionError, match="n=80"):
        launch(lambda item: check(item.get_id(0) + 4))
    with pytest.raises(AssertionError):
        launch(lambda item: check(item.get_id(0)))


def test_print(capsys):
    def show(i, x):
        if i == 41:
            print("é", i, x, i > 3, np.float32(0.1), complex(x, -1), None, (i,), (x, "it's"), ())
            print(i, f"{x}!", sep=", ", end="|")
            print()

    show(41, 2.5)
    expected = capsys.readouterr().out
    compiled = treadle.device_func(show)
    launch(lambda item, x: compiled(item.get_id(0), x), 2.5)
    assert capsys.readouterr().out == expected


def test_an_items_methods():
    @treadle.kernel
    def kernel(item, out):
        row = out[item.get_id(0), item.get_id(1), item.get_id(2)]
        axis = item.get_linear_id() % item.dimensions
        row[:] = item.get_linear_id(), item.get_linear_range(), item.get_id(axis), item.get_range(axis)

    shape = 3, 5, 7
    out = np.zeros((*shape, 4), np.int64)
    treadle.call_kernel(kernel, treadle.Range(*shape), out)
    expected = [[n, 105, index[n % 3], shape[n % 3]] for n, index in enumerate(np.ndindex(shape))]
    assert out.reshape(-1, 4).tolist() == expected
