"""Operators and ufuncs on arrays: NumPy's values, Numba's types, and no temporaries."""

import numpy as np
import pytest

import treadle
from functions.against_numpy import agree, each, fail_alike, layouts, numbers
from treadle.errors import TypingError, UnsupportedError


@pytest.mark.parametrize("parallel", [False, True])
@each(
    lambda a, b: (2 * a - b / 4 + a**2, -a // b, a % b, abs(a) ** 0.5, (a < b) & ~(b == 0) | (a >= 3)),
    lambda a, b: (np.exp(a / 9) * np.cos(b), np.maximum(a, b), np.arctan2(a, b), np.isnan(a / b)),
    lambda a, b: (np.where(a > b, a, 0.5), np.clip(a, -2, b), (a / 7).round(2), (a + b).astype(np.int16)),
    lambda a, b: (np.divmod(a, b), np.modf(a / 4), (a * 1j + b).conj(), (a - b).T, (a + b)[1], (a * b).shape),
)
def test_values(function, parallel):
    a, b = numbers(3, 37), numbers(3, 37, seed=1)
    pairs = [(a, b), (a[:, :1].copy(), b[:1]), (a[:2, :0], b[:1, :0])]
    agree(function, *pairs, *zip(layouts(a)[1:], layouts(b)[1:], strict=True), parallel=parallel)


def test_shapes_that_do_not_fit_raise_before_a_later_index():
    def store(a, b):
        a[9] = a[0] + b

    for function in lambda a, b: (a + b) * b[9], lambda a, b: (a + b) * b[np.arange(9)], store:
        fail_alike(function, ValueError, "could not be broadcast", numbers(2, 3), numbers(2))


def test_ranks_broadcast():
    agree(
        lambda a, b, c: a[:, None] * np.exp(b) + c - [1, 2, 3, 4, 5],
        (numbers(2, 5), numbers(4, 1), np.array(2.0)),
    )
    fail_alike(lambda a, b: a + b, ValueError, r"shapes \(2, 3\) \(2,\)", numbers(2, 3), numbers(2))


def test_integers_divide_as_in_numpy():
    a, b = np.array([-128, 7, -7, 5], np.int8), np.array([-1, 2, 2, 0], np.int8)
    agree(lambda a, b: (np.floor_divide(a, b), a // b, a % b, a << abs(b)), (a, b))
    fail_alike(lambda a, b: a**b, ValueError, "negative", a, b)
    fail_alike(lambda a: a**-1, ValueError, "negative", a)


# The result's type under Numba 0.68, for arrays of each of these.
GIVEN = ["u1", "i4", "u8", "f4", "c8"]
NUMBA_TYPES = [
    (lambda a: a + a, "u1 i4 u8 f4 c8"),
    (lambda a: a + 1, "i8 i8 f8 f4 c8"),
    (lambda a: a * 1.5, "f8 f8 f8 f8 c16"),
    (lambda a: a / a, "f4 f8 f8 f4 c8"),
    (lambda a: a / 2, "f8 f8 f8 f4 c8"),
    (lambda a: a**2, "i8 i8 f8 f4 c8"),
    (lambda a: a + np.float32(1), "f4 f4 f4 f4 c8"),
    (lambda a: np.sqrt(a), "f4 f8 f8 f4 c8"),
    (lambda a: np.where(a != 0, a, 0), "i8 i8 f8 f8 c16"),
    (lambda a: np.clip(a, 0, 1), "u1 i4 u8 f4"),
    (lambda a: a.sum(), "u8 i8 u8 f4 c8"),
    (lambda a: a.cumsum(), "u8 i8 u8 f4 c8"),
    (lambda a: a.mean(), "f8 f8 f8 f4 c8"),
    (lambda a: a.std(), "f8 f8 f8 f8 f8"),
    (lambda a: np.nanmean(a), "f8 f8 f8 f8 c16"),
]


@pytest.mark.parametrize(("function", "expected"), NUMBA_TYPES)
def test_types_are_those_of_numba(function, expected):
    inner = treadle.njit(function)
    result = treadle.njit(lambda a: np.empty(0, inner(a).dtype))
    for given, wanted in zip(GIVEN, expected.split(), strict=False):
        assert result(np.ones(2, given)).dtype == wanted


def test_numpy_promotion_keeps_narrow_types():
    agree(lambda a, b: (a * 0.5, b + 1), (numbers(5, dtype="f4"), numbers(5, dtype="i1")), promotion="numpy")


def test_out_and_operators_in_place():
    def function(a, b, n):
        np.add(a, b, a)
        np.sqrt(abs(b), out=b)[0] = 7
        a *= a - b
        a[1:] /= 2
        n <<= 1
        n[::2] -= n[1::2]
        return np.multiply(2, 3, out=a[0])

    agree(function, *[(a, numbers(6), numbers(6, dtype=np.int32)) for a in layouts(numbers(4, 6))])


def test_floats_are_not_cut_to_integers_in_place():
    def update(a):
        a += 0.5

    for function in (treadle.njit(update), treadle.njit(lambda a: np.sqrt(a, a), promotion="numpy")):
        with pytest.raises(TypingError, match="cannot store the float64 result"):
            function(np.arange(3))


def add_transpose(m):
    m += m.T


def reverse(m):
    m[0][:] = m[0][::-1]


def smooth(m):
    m[1:-1, 1:-1] = m[2:, 1:-1] + m[:-2, 1:-1] + m[1:-1, 2:] + m[1:-1, :-2] - m[1:-1, 1:-1]


def subtract_own_row(m):
    m -= m[0]
    np.negative(m[::-1], m)


@pytest.mark.parametrize("parallel", [False, True])
@each(add_transpose, reverse, smooth, subtract_own_row)
def test_operands_may_overlap_the_target(function, parallel):
    squares = [np.array([[0, 1], [5, 0]]), *layouts(numbers(40, 40, dtype=np.int64))]
    agree(function, *[(m,) for m in squares], parallel=parallel)


def test_arguments_may_overlap():
    @treadle.njit
    def double(out, a):
        out[:] = a * 2

    a = np.arange(50.0)
    double(a[1:], a[:-1])
    assert a[1:].tolist() == list(range(0, 98, 2))


def test_a_later_operand_may_change_an_earlier_one():
    def function(a):
        def bump():
            a[0] += 1
            return 0

        first = a * 2 + bump() + a * 3
        second = np.maximum(a + 1, np.negative(a, a))
        third = (a * 2).sum(axis=bump())
        a[bump() :] = a * 2
        return first, second, third, a * 2 < a * 2 + bump()

    agree(function, (numbers(4),))


def test_a_variable_holds_an_array_and_not_an_expression():
    def function(a):
        doubled = a * 2
        a[0] = doubled[1] = 99
        return doubled

    agree(function, (numbers(4),))


def test_fused_expressions_need_no_heap():
    """A kernel cannot allocate."""

    def update(out, a, b):
        out[:] = np.where(a > b, a - b, np.sqrt(abs(b))) * a.mean()
        out += a[0] * 2
        out[a * b > 3] = np.sum((a - b) ** 2)
        out[0, 1:] = out[0, :-1] + np.argmax(a + b)
        out[1:] = out[:-1] * 2

    compiled = treadle.device_func(update)
    a, b, actual, expected = numbers(3, 4), numbers(3, 4, seed=1), np.zeros((3, 4)), np.zeros((3, 4))
    treadle.call_kernel(treadle.kernel(lambda _, *arrays: compiled(*arrays)), treadle.Range(1), actual, a, b)
    update(expected, a, b)
    np.testing.assert_allclose(actual, expected)

    def keep(_, a):
        doubled = a * 2
        a[0] = doubled[1]

    with pytest.raises(UnsupportedError, match="cannot make a new array"):
        treadle.call_kernel(treadle.kernel(keep), treadle.Range(1), a)


def test_the_truth_of_an_array():
    def function(a):
        return 1 if a > 0 else 2

    agree(function, (np.ones(1),), (np.zeros(1),))
    fail_alike(function, ValueError, "ambiguous", np.ones(2))
