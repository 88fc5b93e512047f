"""Every real function is within 2 ulp of mpmath, in every binade and at its hard points."""

import math

import numpy as np
import pytest
from mpmath import mp

import treadle
from maths.harness import (
    Numbers,
    assert_accurate,
    assert_identical,
    compiled,
    each_precision,
    is_special,
    library_function,
)

# The floats that come closest to a multiple of pi / 2.
CLOSEST_TO_QUARTER_TURN = {np.float32: 16367173 * 2.0**72, np.float64: 6381956970095103 * 2.0**797}
# Where gamma and lgamma overflow.
GAMMA_OVERFLOWS = {
    np.float32: [35.040096, 4.085003e36],
    np.float64: [171.6243769563027, 2.5599833278516383e305],
}


def bounded(function, limit):
    """Spares mpmath the arguments at which the result has long since settled."""
    return lambda x: function(max(-limit, min(limit, x)))


def everywhere(numbers):
    return numbers.join(numbers.signed(numbers.binades()), numbers.uniform(-1, 1), numbers.uniform(-8, 8))


def exponents(numbers):
    info = numbers.info
    edges = np.array([info.maxexp, info.maxexp + 1, info.minexp, info.minexp - info.nmant - 1])
    halves = np.arange(-3.5, 4)
    thresholds = [numbers.neighbours(x * unit) for x in (edges, halves) for unit in (1, math.log(2))]
    wide = numbers.uniform(-1.1 * info.maxexp, 1.1 * info.maxexp)
    return numbers.join(everywhere(numbers), wide, numbers.uniform(-40, 40), *thresholds)


def positive(numbers):
    powers = numbers.neighbours(np.sqrt([0.5, 2, 8]))
    return numbers.join(numbers.binades(), numbers.uniform(0.3, 3), numbers.approaching([1]), powers)


def above_minus_one(numbers):
    x = numbers.join(everywhere(numbers), numbers.binades(), numbers.approaching([-1]))
    return x[x > -1]


def above_one(numbers):
    x = positive(numbers)
    return x[x >= 1]


def inside_one(numbers):
    x = numbers.join(everywhere(numbers), numbers.uniform(-1, 1), numbers.approaching([-1, -0.5, 0.5, 1]))
    return x[abs(x) < 1]


def angles(numbers):
    multiples = np.concatenate([np.arange(1, 40), np.rint(2 ** numbers.uniform(5, 45, 100).astype(float))])
    hard = numbers.signed(numbers.neighbours(multiples * (np.pi / 2), 1))
    closest = CLOSEST_TO_QUARTER_TURN[numbers.dtype] * np.array([1, 2])
    return numbers.join(everywhere(numbers), numbers.uniform(-1e5, 1e5), hard, closest, [numbers.info.max])


def deviations(numbers):
    return numbers.join(everywhere(numbers), numbers.uniform(1, 2), numbers.uniform(0, 28))


def gamma_arguments(numbers):
    poles = numbers.neighbours(-np.arange(1, 25), 1)
    x = numbers.join(
        everywhere(numbers),
        numbers.uniform(-25, 25),
        numbers.uniform(-190, 175),
        numbers.approaching([1, 2]),
        numbers.neighbours(GAMMA_OVERFLOWS[numbers.dtype]),
        poles,
    )
    return x[(x > 0) | (x != np.rint(x))]


def log_gamma(x):
    return mp.loggamma(x).real


CASES = {
    "exp": (bounded(mp.exp, 2000), exponents),
    "exp2": (bounded(lambda x: 2**x, 2000), exponents),
    "expm1": (bounded(mp.expm1, 2000), exponents),
    "log": (mp.log, positive),
    "log2": (lambda x: mp.log(x, 2), positive),
    "log10": (mp.log10, positive),
    "log1p": (mp.log1p, above_minus_one),
    "cbrt": (lambda x: mp.sign(x) * mp.cbrt(abs(x)), everywhere),
    "sin": (mp.sin, angles),
    "cos": (mp.cos, angles),
    "tan": (mp.tan, angles),
    "arcsin": (mp.asin, inside_one),
    "arccos": (mp.acos, inside_one),
    "arctan": (mp.atan, everywhere),
    "sinh": (bounded(mp.sinh, 2000), exponents),
    "cosh": (bounded(mp.cosh, 2000), exponents),
    "tanh": (bounded(mp.tanh, 2000), exponents),
    "arcsinh": (mp.asinh, everywhere),
    "arccosh": (mp.acosh, above_one),
    "arctanh": (mp.atanh, inside_one),
    "erf": (bounded(mp.erf, 30), deviations),
    "erfc": (bounded(mp.erfc, 30), deviations),
    "gamma": (lambda x: mp.gamma(min(x, 200)), gamma_arguments),
    "lgamma": (log_gamma, gamma_arguments),
}


@each_precision
@pytest.mark.parametrize("name", CASES)
def test_one_argument(name, dtype):
    reference, arguments = CASES[name]
    assert_accurate(library_function(name), reference, arguments(Numbers(dtype)))


@each_precision
def test_lgamma_near_its_negative_zeros(dtype):
    numbers = Numbers(dtype)
    brackets = [(-pole + side * 1e-9, -pole + side * 0.5) for pole in range(3, 11) for side in (-1, 1)]
    zeros = [float(mp.findroot(log_gamma, ends, solver="bisect", verify=False)) for ends in brackets]
    x = numbers.join(numbers.approaching([*zeros, float(mp.findroot(log_gamma, -2.45))]))
    assert_accurate(math.lgamma, log_gamma, x[x != np.rint(x)])


@each_precision
def test_power_reaches_every_size_of_result(dtype):
    numbers = Numbers(dtype)
    x = numbers.join(positive(numbers), numbers.uniform(0.69, 0.73), numbers.uniform(1.38, 1.45))
    x = x[x != 1]
    y = numbers.uniform(-1.2, 1.05, x.size) * numbers.info.maxexp / np.log2(x)
    assert_accurate(np.power, mp.power, x, y)


@each_precision
@pytest.mark.parametrize("exponent", [-1.5, -0.5, 1.5, 2.5])
def test_constant_powers_that_take_a_root(dtype, exponent):
    numbers, y = Numbers(dtype), dtype(exponent)
    power = treadle.device_func(lambda x: x**y)
    assert_accurate(power, lambda x: mp.power(x, exponent), positive(numbers))
    x = numbers.specials()
    with np.errstate(all="ignore"):
        expected = np.power(x, np.full_like(x, y))
    chosen = is_special(expected)
    assert_identical(compiled(power, x)[chosen], expected[chosen], x[chosen])


@each_precision
def test_whole_powers_of_negative_numbers(dtype):
    numbers = Numbers(dtype)
    assert_accurate(np.power, mp.power, numbers.uniform(-9, 9), np.rint(numbers.uniform(-60, 60)))


@each_precision
@pytest.mark.parametrize(("function", "reference"), [(np.arctan2, mp.atan2), (np.hypot, mp.hypot)])
def test_points_of_the_plane(function, reference, dtype):
    numbers = Numbers(dtype)
    x = numbers.join(everywhere(numbers), np.full(50, numbers.info.max))
    assert_accurate(function, reference, x, numbers.join(x))
    assert_accurate(
        function, reference, x, x * numbers.uniform(-1, 1, x.size) + numbers.info.smallest_subnormal
    )


@each_precision
@pytest.mark.parametrize(("function", "base"), [(np.logaddexp, mp.e), (np.logaddexp2, 2)])
def test_sums_of_exponentials(function, base, dtype):
    numbers = Numbers(dtype)
    x = numbers.join(numbers.uniform(-2, 2), numbers.uniform(-60, 60), 2 ** numbers.uniform(-60, 0))
    y = numbers.join(x)
    x, y = x[np.maximum(x, y) > 0], y[np.maximum(x, y) > 0]

    def reference(x, y):
        return max(x, y) + mp.log1p(mp.power(base, -abs(x - y))) / mp.log(base)

    assert_accurate(function, reference, x, y)
    assert_accurate(function, reference, -abs(x) - 2, -abs(y) - 2)


@each_precision
@pytest.mark.parametrize(("function", "centre"), [(np.sin, np.pi / 2), (np.cos, 0), (np.cos, np.pi)])
def test_sine_and_cosine_never_pass_one(function, centre, dtype):
    numbers = Numbers(dtype)
    x = centre + numbers.uniform(-1, 1, 100_000) * np.sqrt(numbers.info.eps)
    assert abs(compiled(function, x)).max() == 1
