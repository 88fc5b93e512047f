"""Operators give CPython's values in Numba's types."""

import operator

import numpy as np
import pytest

from language.harness import agree, combinations, edges, floats, integers, run, wrapped

PAIRS = [
    (np.int8, np.uint8),
    (np.int32, np.int32),
    (np.uint16, np.uint32),
    (np.int64, np.int64),
    (np.uint64, np.uint64),
    (np.uint64, np.int64),
    (np.int16, np.uint64),
]


@pytest.mark.parametrize(("left", "right"), PAIRS)
def test_integer_arithmetic_widens_to_64_bits_and_wraps_there(left, right):
    def function(x, y):
        return x + y, x - y, x * y, x & y, x | y, x ^ y, x // y, x % y, divmod(x, y)[1]

    def reference(x, y):
        return tuple(wrapped(value, dtype) for value in function(x, y))

    dtype = np.uint64 if np.iinfo(left).min == np.iinfo(right).min == 0 else np.int64
    agree(function, *combinations(edges(left), edges(right)[edges(right) != 0]), reference=reference)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        *PAIRS[::3],
        (np.int64, np.uint64),
        (np.int64, np.float64),
        (np.float32, np.uint64),
        (np.int32, np.float32),
    ],
)
def test_mixed_comparisons_are_exact(left, right):
    agree(
        lambda x, y: (x == y, x != y, x < y, x <= y, x > y, x >= y), *combinations(edges(left), edges(right))
    )


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int64, np.uint64, np.float32, np.float64])
def test_comparisons_with_constants_are_exact(dtype):
    def function(x):
        bits = 0
        for c in (3, 0, -2, 0.1, -2.5, 300, 2**24 + 1, 2**53 + 1, 2.0**63, 2**64 - 1, -1e300, np.inf, np.nan):
            bits = bits * 8 + (x == c) + 2 * (x < c) + 4 * (c < x)
        return bits, x != 0.1, x <= 0.1, x >= 2**53 + 1, x < 2**64, x != np.nan

    agree(function, edges(dtype))


def test_reported_comparisons():
    p, q = np.array([2**60 + 1], np.uint64), np.array([2**60], np.uint64)
    agree(lambda p, q: (p >= q + 3, 2**53 + 1 == float(2**53)), p, q)
    agree(lambda u, s: (u > 3, s > 0, int(s < u)), np.array([50000], np.uint16), np.array([-2], np.int8))


@pytest.mark.parametrize("dtype", [np.int8, np.int64, np.uint64])
def test_shifts_lose_the_bits_that_fall_off(dtype):
    def function(x, n):
        return x << n, x >> n, x << (n & 63), x >> 65, x << 3

    def reference(x, n):
        return tuple(
            wrapped(value, np.uint64 if dtype is np.uint64 else np.int64) for value in function(x, n)
        )

    agree(function, *combinations(edges(dtype), [0, 1, 8, 63, 64, 65, 256]), reference=reference)


def test_literal_integers_are_exact():
    agree(lambda x: (1 << 64, -8 >> 65), [0], reference=lambda x: (0, -1))
    agree(
        lambda x: (x & (2**64 - 1), x / 2**64, x / (1 << 70), x / (1 << 200), -9223372036854775808),
        edges(np.uint64),
    )


def test_unary_operators():
    agree(
        lambda x, y: (-x, +x, ~x, not x, -y, not y, -(x > 0)),
        *combinations(edges(np.int8), edges(np.float32)),
    )


def test_float_division_has_pythons_signs():
    values = [0.0, -0.0, 0.1, 1.0, -2.5, 3.0, -7.0, 1e18, -1e-18, 0.3]
    agree(lambda x, y: (x / y, x // y, x % y), *combinations(values, [*values[2:], np.inf, -np.inf]))


def test_float_division_by_zero_gives_numpys_values():
    agree(
        lambda x, y: (x / y, x // y, x % y, 3.0 / y),
        *combinations(edges(np.float64), [0.0, -0.0]),
        numpy=True,
    )


@pytest.mark.parametrize(
    ("function", "exception"),
    [
        (lambda n: 6 // n, ZeroDivisionError),
        (lambda n: 6 % n, ZeroDivisionError),
        (lambda n: 6 / n, ZeroDivisionError),
        (lambda n: n**-1, ZeroDivisionError),
        (lambda n: 2 ** (n - 1), ValueError),
        (lambda n: 1 << (n - 1), ValueError),
    ],
)
def test_one_bad_operand_fails_the_launch(function, exception):
    with pytest.raises(exception):
        run(function, [np.abs(np.arange(70) - 41)], [np.float64])


def test_integer_powers():
    agree(lambda x, n: (x**n, x**0, x**2, x**7, 2**n, pow(x, 3)), integers(-9, 9), integers(0, 15, seed=1))
    agree(lambda n: n**-2, [4, -2, 1, 8])


def test_float_powers():
    def function(x, y, n):
        return x**y, (-x) ** n, x**2, x**3.0, x**-2, x**0.5, 2.0**y, x**40, 10.0**-5, n**2.0

    agree(function, floats(0.1, 9), floats(-5, 5, seed=1), integers(-9, 9), ulps=3)
    agree(
        lambda x: (x**0.5, x**0, x**1, x**-1),
        edges(np.float64),
        reference=lambda x: tuple(np.float_power(x, [0.5, 0, 1, -1])) if x else (0.0, 1.0, x, 1 / x),
        numpy=True,
        ulps=1,
    )


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_complex_arithmetic(dtype):
    def function(z, w, x):
        return (
            z + w,
            z - x,
            z * w,
            z / w,
            x / z,
            -z,
            z**2,
            z**-3,
            z**w,
            z ** int(x),
            abs(z),
            z.conjugate(),
            z == w,
        )

    z, w = (floats(-2, 2, seed=n) + 1j * floats(-2, 2, seed=n + 1) for n in (0, 2))
    w[::5] = z[::5]
    agree(
        function,
        z.astype(dtype),
        w.astype(dtype),
        floats(1, 4, z.astype(dtype).real.dtype),
        numpy=True,
        ulps=16,
    )


def test_boolean_operators_give_an_operand_and_skip_the_rest():
    def function(x, y):
        return (
            x and y,
            x or y,
            (x and 12 // x) or -1,
            y != 0 and x % y == 0,
            0 < x <= y < 12 // x,
            x if y else -x,
        )

    agree(function, integers(-2, 3), integers(-2, 3, seed=1))


def test_tuples():
    def function(x, y):
        t = (x, y) + (3,) * 2
        first, *middle, last = t
        orders = (x, y) < (y, x), (x, y) >= (x, 0), (x,) < (x, y), t == (x, x, 3, 3), t != t[:3]
        return *orders, t[x], t[::-1][1], len(middle), first + last, y in t[2:], x not in [0, 1], t.count(3)

    agree(function, integers(-4, 3), integers(-1, 3, seed=1))


def test_a_table_of_constants_takes_a_run_time_index():
    squares, flags = tuple(n * n / 4 for n in range(40)), tuple(n % 3 == 0 for n in range(40))
    agree(lambda n: (squares[n], flags[n], n in range(30, -30, -7)), integers(-40, 39))
    with pytest.raises(IndexError):
        run(lambda n: squares[n], [np.arange(41)], [np.float64])


def test_the_operator_module():
    def function(x, y):
        arithmetic = operator.add(x, y), operator.floordiv(x, y), operator.ipow(x, 2), operator.ior(x, y)
        others = operator.neg(x), operator.abs(x), operator.inv(x), operator.truth(x), operator.index(x)
        return *arithmetic, *others, operator.le(x, y), operator.getitem((x, y), 1), operator.is_not(x, None)

    agree(function, integers(-9, 9), integers(1, 9, seed=1))


def test_casts():
    def function(byte, large, x):
        return (
            np.float64(byte),
            np.uint32(large),
            np.int8(byte),
            np.int16(x),
            np.bool_(x),
            np.float32(x),
            x.dtype.type(byte),
        )

    agree(function, integers(200, 255, np.uint8), np.full(77, 4e9), floats(-300, 300), numpy=True)


def test_numpy_promotion_keeps_narrow_types():
    def function(x, n):
        total = 0.0
        for k in range(3):
            total += x / (k + 0.1)
        return total, n + 100, n * n, x > 0.1, n << 7

    agree(function, floats(0, 1, np.float32), integers(-128, 127, np.int8), numpy=True, promotion="numpy")
    with pytest.raises(OverflowError, match="300 is out of bounds for int8"):
        run(lambda n: n + 300, [np.zeros(1, np.int8)], [np.int8], promotion="numpy")
