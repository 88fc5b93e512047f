"""Remainders, exponents and neighbours are exact."""

import math

import numpy as np
import pytest

import treadle
from maths.harness import Numbers, assert_identical, compiled, each_precision, every_pair


def singles(numbers):
    return numbers.join(numbers.signed(numbers.binades()), numbers.specials())


def pairs(numbers):
    """Specials, any two sizes, quotients next to an integer or a half, and quotients of every size."""
    x = singles(numbers)
    y = numbers.uniform(-9, 9, 4000)
    halves = np.rint(2 ** numbers.uniform(0, numbers.info.nmant + 4, y.size)) / 2
    small = np.arange(-12, 13, dtype=numbers.dtype)
    parts = [
        every_pair(numbers.specials(), numbers.specials()),
        every_pair(small, small),
        every_pair(small * numbers.info.smallest_subnormal, small * numbers.info.smallest_subnormal),
        (x, numbers.join(x)),
        (y * halves, y),
    ]
    return [np.concatenate(column) for column in zip(*parts)]


def python_remainder(x, y):
    return math.nan if math.isinf(x) or y == 0 else math.remainder(x, y)


@each_precision
@pytest.mark.parametrize(
    ("function", "reference"),
    [(np.fmod, np.fmod), (math.remainder, np.vectorize(python_remainder)), (np.nextafter, np.nextafter)],
)
def test_two_floats(function, reference, dtype):
    x, y = pairs(Numbers(dtype))
    with np.errstate(all="ignore"):
        expected = reference(x, y).astype(dtype)
    assert_identical(compiled(function, x, y), expected, x, y)


@each_precision
def test_frexp(dtype):
    @treadle.kernel
    def split(item, fraction, exponent, x):
        i = item.get_id(0)
        fraction[i], exponent[i] = math.frexp(x[i])

    x = singles(Numbers(dtype))
    fraction, exponent = np.empty_like(x), np.empty(x.size, np.int32)
    treadle.call_kernel(split, treadle.Range(x.size), fraction, exponent, x)
    assert_identical(fraction, np.frexp(x)[0], x)
    assert exponent.tolist() == [math.frexp(value)[1] for value in x]


@each_precision
def test_ldexp(dtype):
    numbers = Numbers(dtype)
    span = 2 * numbers.info.maxexp + numbers.info.nmant
    exponents = np.array([*numbers.random.integers(-span, span, 60), 0, 2**32, -(2**32), 2**63 - 1, -(2**63)])
    x, n = every_pair(singles(numbers), exponents)
    with np.errstate(all="ignore"):
        expected = np.ldexp(x, n)
    assert_identical(compiled(math.ldexp, x, n), expected, x, n)


@each_precision
def test_ulp(dtype):
    numbers = Numbers(dtype)
    x = singles(numbers)
    # The largest float has no finite neighbour above it, so its ulp is the gap below.
    gap = np.spacing(np.minimum(abs(x), np.nextafter(numbers.info.max, dtype(0))))
    assert_identical(compiled(math.ulp, x), np.where(np.isinf(x), abs(x), gap), x)
