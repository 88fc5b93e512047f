"""Complex functions are within a few ulp of mpmath in norm, with NumPy's special values."""

import math

import numpy as np
import pytest
from mpmath import mp

from maths.harness import (
    Numbers,
    assert_accurate,
    assert_identical,
    compiled,
    each_precision,
    every_pair,
    is_special,
    ulp,
)

GROWING = ["exp", "sin", "cos", "tan", "sinh", "cosh", "tanh"]
NAMES = [*GROWING, "sqrt", "log", "arcsin", "arccos", "arctan", "arcsinh", "arccosh", "arctanh"]
LIMIT = 8


def points(real, imaginary):
    """Arithmetic would spoil signed zeros and infinities."""
    return np.stack([real, imaginary], axis=1).view(np.result_type(real, np.complex64)).ravel()


def normwise_error(got, exact, dtype):
    if abs(exact) > float(np.finfo(dtype).max):
        return 0
    return float(abs(got - exact) / ulp(abs(exact), dtype)) if np.isfinite(got) else math.inf


def arguments(name, numbers):
    def some(x):
        return numbers.signed(numbers.random.choice(x, 100))

    wide, plain, one = numbers.binades(), numbers.uniform(0, 3), numbers.approaching([1])
    small = wide[wide < 1]
    if name in GROWING:
        edge = math.log(numbers.info.max)
        wide = numbers.join(numbers.uniform(0, edge), numbers.uniform(edge - 1, edge + 1))
    kinds = [(plain, plain), (wide, wide), (wide, plain), (one, small), (small, small)]
    return np.concatenate([points(some(x), some(y)) for kind in kinds for x, y in (kind, kind[::-1])])


@each_precision
@pytest.mark.parametrize("name", NAMES)
def test_accuracy(name, dtype):
    def reference(z):
        # mpmath's formulas cancel for very large and very small arguments.
        with mp.extraprec(2 * abs(mp.mag(z))):
            return getattr(mp, name.replace("arc", "a"))(z)

    z = arguments(name, Numbers(dtype))
    assert_accurate(getattr(np, name), reference, z, limit=LIMIT, error=normwise_error)


@each_precision
@pytest.mark.parametrize("name", NAMES)
def test_special_values_and_branch_cuts(name, dtype):
    parts = np.array([0, -0.0, 0.5, -0.5, 1, -1, 2, -2, np.inf, -np.inf, np.nan], dtype)
    function, z = getattr(np, name), points(*every_pair(parts, parts))
    got = compiled(function, z)
    with np.errstate(all="ignore"):
        expected = function(z)
    if name == "arccosh":  # As in C17 and glibc. Some builds of NumPy give C99's NaN.
        expected.imag[(z.real == 0) & np.isnan(z.imag)] = np.pi / 2
    # C99 leaves signs open where the argument holds a NaN, or an infinite angle.
    angle = z.real if name in ("sin", "cos", "tan") else z.imag
    open_sign = np.isnan(z) | (np.isinf(angle) & (name in GROWING))
    for both in (got.real, expected.real), (got.imag, expected.imag):
        ours, theirs = (np.where(open_sign, abs(part), part) for part in both)
        special = is_special(ours) | is_special(theirs)
        assert_identical(ours[special], theirs[special], z[special])
        np.testing.assert_array_max_ulp(ours[~special], theirs[~special], LIMIT)


@each_precision
def test_power(dtype):
    numbers = Numbers(dtype)
    z, w = (points(numbers.uniform(-2, 2), numbers.uniform(-2, 2)) for _ in range(2))
    # In complex128 the error grows with the exponent, as NumPy's does.
    chosen = (abs(w * np.log(z)) < 2) | (dtype == np.float32)
    assert_accurate(np.power, mp.power, z[chosen], w[chosen], limit=LIMIT, error=normwise_error)


@each_precision
def test_whole_powers_and_zero(dtype):
    parts = np.array([0, 1, -1, 2], dtype)
    exponents = np.array([0, 1, 2, 3, 4, 7, -1, -2], dtype)
    z, w = every_pair(points(*every_pair(parts, parts)), points(exponents, np.zeros_like(exponents)))
    with np.errstate(all="ignore"):
        expected = np.power(z, w)
    got = compiled(np.power, z, w)
    np.testing.assert_array_equal(got[w.real >= 0], expected[w.real >= 0])
    np.testing.assert_allclose(got, expected, rtol=4 * np.finfo(dtype).eps)
