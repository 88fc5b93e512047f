"""What programs written for Numba do, against the same source in CPython."""

import numpy as np
import pytest
from numpy.polynomial import polynomial

from functions.against_numpy import agree, each, layouts, numbers
from treadle import njit, prange, vectorize
from treadle.errors import UnsupportedError
from treadle.typed import List


@njit
def square(x):
    return x * x


@njit
def halve(x):
    return x / 2


@njit
def negate(x):
    return -x


def test_a_function_can_be_chosen_at_run_time():
    def apply(x, k):
        first = square if k else halve
        for _ in range(k):
            first = negate if first is square else first
        steps = [halve, first]
        steps.append(square)
        return first(x), (square, halve, negate)[k](x), steps[k](x), first is halve

    agree(apply, (3, 0), (3, 1), (3.0, 2))


def test_an_inner_function_assigns_nonlocal_variables():
    def walk(x):
        count, best = 0, 0

        def visit(value):
            nonlocal count, best
            count += 1
            if value <= best:
                return False
            best = value
            return True

        records = [visit(value) for value in x]
        for i in prange(len(x)):
            visit(2 * x[i])
        return count, best, sum(records)

    agree(walk, (numbers(40),), (numbers(0),))
    agree(walk, (numbers(4000),), parallel=True)


def test_a_nonlocal_variable_that_would_go_stale_is_refused():
    @njit
    def call(function):
        function()

    def passed():
        count = 0

        def step():
            nonlocal count
            count += 1

        call(step)

    def also_read():
        count = 0

        def read():
            return count

        def step():
            nonlocal count
            count += 1
            return read()

        return step()

    for function in passed, also_read:
        with pytest.raises(UnsupportedError, match="`nonlocal` variable `count` through another"):
            njit(function)()


def test_an_expression_in_a_list_does_not_see_later_writes():
    def differences(a):
        found = list(map(np.diff, [a, a[::-1]]))
        a[:] = 0
        return found[0], found[1]

    agree(differences, (numbers(5),))


def test_a_range_cuts_floats():
    assert njit(lambda n: list(range(-n / 2, n / 2, np.ceil(1.5))))(7) == [-3, -1, 1]


def test_a_ufunc_casts_to_its_output():
    assert njit(lambda a, out: np.round(a, 0, out))(np.array([1.4, -2.6]), np.zeros(2, int)).tolist() == [
        1,
        -3,
    ]


def test_a_ufunc_of_a_float_and_an_integer_has_the_floats_type():
    both = njit(lambda x: np.array([np.maximum(x[0], 0), np.power(x[0], 2), np.add(1, x[0])]))
    np.testing.assert_array_equal(both(np.float32([-3])), np.float32([0, 9, -2]), strict=True)


def test_constant_strings_are_worked_out():
    def kind(name):
        return (
            name.lower() in {"a", "lin"},
            name.strip().upper() == "LIN",
            name.startswith("L"),
            name[-1] == "n",
        )

    agree(kind, ("Lin",), (" lin ",))


def test_a_message_can_be_joined_from_numbers():
    @njit
    def fail(n):
        raise ValueError("bad " + str(n) + "!")

    with pytest.raises(ValueError, match="bad 3!"):
        fail(3)


@each(
    lambda m: (3 in m, 99 in m, m is m, m is m[1:]),
    lambda m: (
        polynomial.polyadd(m[0], (1, 2)),
        polynomial.polysub(m[0], m[0]),
        polynomial.polymul(m[1], m[2]),
    ),
    lambda m: (np.abs([1, -2]), np.maximum(list(m[0]), 0), np.sqrt([x * x for x in m[1]])),
    lambda m: (np.zeros(2, "f4"), np.ones(1, "u2"), np.eye(3, k=-(2**63))),
    lambda m: (slice(1, None, -1).indices(len(m)), slice(-99, 99, 2).indices(len(m))),
    lambda m: np.array([x.item() * y.item() for x, y in np.nditer((m.copy(), np.arange(4)))]),
    lambda m: [(i, j, x) for (i, j), x in np.ndenumerate(m[:, ::-1])],
    lambda m: [n * i + x for n, ((i, _), x) in enumerate(np.ndenumerate(m))],
    lambda m: [x for x in m[:, 1:].flat if x > 1],
    lambda m: (np.frombuffer(m.copy(), np.int16, 3, 6), np.frombuffer(m.copy())),
)
def test_small_functions_agree(function):
    agree(function, *[(array,) for array in layouts(numbers(3, 4))])


def test_nditer_writes_in_memory_order():
    @njit
    def number(m):
        for position, element in enumerate(np.nditer(m)):
            element[()] = position
        return m

    assert number(np.zeros((2, 2), order="F")).tolist() == [[0, 2], [1, 3]]


def test_a_view_whose_size_would_wrap_is_refused():
    with pytest.raises(ValueError, match="too large"):
        njit(lambda a, n: np.broadcast_to(a, (n, n)).size)(np.ones(1), 2**32)


@pytest.mark.parametrize(
    "value",
    [
        [(1, [2.5]), (2, [0.5, 1.0])],
        {3},
        (np.arange(3)[:1].tolist(),),
        np.arange(8).reshape(2, 2, 2),
        np.arange(1400).reshape(7, 200) % 10,
        np.array(2.5),
        np.zeros(0),
    ],
)
def test_lists_and_arrays_print(value, capsys):
    def show(x):
        print("it is", x, 1)

    show(value)
    expected = capsys.readouterr().out
    njit(show)(value)
    assert capsys.readouterr().out == expected


def test_a_typed_list_has_the_type_of_its_first_item():
    last = njit(lambda items: items[-1])
    assert repr(last(List([1.5, 2]))) == "2.0"
    assert repr(last(List([(1.5, 1), (2, np.int8(3))]))) == "(2.0, 3)"


def test_a_ufunc_reduces_in_compiled_code():
    minus, m = vectorize(["f8(f8, f8)"])(lambda x, y: x - y), numbers(3, 4)
    actual = njit(lambda m: (minus.reduce(m), minus.reduce(m, 1, initial=2), minus.reduce(m[0])))(m)
    reduce = np.subtract.reduce
    np.testing.assert_equal(actual, (reduce(m), reduce(m, 1, initial=2), reduce(m[0])))
