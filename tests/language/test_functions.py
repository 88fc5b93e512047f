"""The builtins, `math`, `cmath` and NumPy's scalar functions. Their accuracy is tested in tests/maths."""

import cmath
import math
from fractions import Fraction

import numpy as np
import pytest

from language.harness import agree, combinations, edges, floats, integers, run


def test_min_and_max_keep_the_first_of_equals_and_of_nans():
    values = [0.0, -0.0, 1.0, -2.5, np.inf, np.nan]
    agree(
        lambda x, y: (min(x, y), max(x, y), min((y, x, 0.5)), max((x, 1), (y, 0))[0]),
        *combinations(values[:5], values[:5]),
    )
    agree(lambda x, y: (min(x, y), max(x, y), max(x, y, 0.5), abs(x)), *combinations(values, values))
    agree(
        lambda x, y: (min(x, y), min(y, 3, x), abs(y)), *combinations(edges(np.uint64), edges(np.int32)[:7])
    )


def test_floats_become_integers():
    def function(x):
        return (
            int(x),
            round(x),
            math.floor(x),
            math.ceil(x),
            math.trunc(x),
            x.is_integer(),
            bool(x),
            *math.modf(x),
        )

    agree(function, np.r_[floats(-9, 9), np.arange(-4, 4) + 0.5, -0.0, 3.0, 2.0**62, -(2.0**63)])


@pytest.mark.parametrize(
    ("x", "exception"), [(np.nan, ValueError), (-np.inf, OverflowError), (2.0**63, OverflowError)]
)
def test_a_float_with_no_integer_raises(x, exception):
    with pytest.raises(exception, match="cannot convert float"):
        run(lambda x: math.floor(x), [np.r_[floats(-9, 9), x]], [np.int64])


def test_rounding_to_digits():
    values = np.r_[floats(-500, 500)[:9], 2.675, 0.125, 0.375, 1.005, 250.0, -0.04, 1e300, np.inf, np.nan]
    agree(lambda x, n: round(x, n), *combinations(values, [-400, -2, -1, 0, 1, 2, 7, 20, 400]))
    agree(lambda x, n: round(x, n), *combinations([0, 5, 15, 25, -35, 149, 2**62], [-30, -19, -2, -1, 0, 3]))
    agree(lambda x, n: np.round(x, n), *combinations(values[:15], [-2, 0, 1, 2]), numpy=True)


def test_integer_functions():
    def function(x, y):
        n, k = abs(x), abs(y)
        counts = math.comb(n, k), math.perm(n % 20, k), math.factorial(k % 21), math.prod((x, y, 3), start=2)
        return (
            *counts,
            math.gcd(x, y),
            math.gcd(x, y, 12),
            math.lcm(x, y),
            x.bit_length(),
            x.bit_count(),
            int(x > y),
        )

    agree(function, integers(-66, 66), integers(-33, 33, seed=1))
    agree(
        lambda n: math.isqrt(n),
        np.r_[edges(np.uint64), np.array([(2**32 - 1) ** 2 - 1, 2**62 - 1], np.uint64)],
    )
    with pytest.raises(OverflowError):
        run(lambda n: math.factorial(n), [np.arange(22)], [np.int64])


def test_modular_powers():
    moduli = [1, 101, -101, 2**61 - 1]
    agree(lambda x, n, m: pow(x, n, m), *combinations([2, -3, 2**62 + 7], [0, 1, 77, -1, -5, 2**60], moduli))


def test_math_functions_reach_their_implementations():
    def exponentials(x, n):
        logarithms = math.log(x), math.log(n, x), math.log2(x), math.log10(n), math.log1p(x)
        return (
            *logarithms,
            math.exp(x),
            math.exp2(n),
            math.expm1(x),
            math.sqrt(n),
            math.cbrt(x),
            math.pow(n, x),
        )

    def angles(x, n):
        inverses = (
            math.asin(x),
            math.acos(x),
            math.atan(n),
            math.atan2(x, n),
            math.degrees(x),
            math.radians(n),
        )
        return (
            *inverses,
            math.sin(n),
            math.cos(x),
            math.tan(x),
            math.hypot(x, n),
            math.hypot(x, n, 2),
            math.dist((x, 1), (n, x)),
        )

    def others(x, n):
        hyperbolic = math.sinh(x), math.cosh(x), math.tanh(x), math.asinh(x), math.acosh(n), math.atanh(x)
        return *hyperbolic, math.erf(x), math.erfc(x), math.gamma(x), math.lgamma(n + 2)

    for function in (exponentials, angles, others):
        agree(function, floats(0.1, 0.9), integers(1, 9, np.int32), ulps=8)


def test_exact_math_functions():
    def function(x, y):
        tests = (
            math.isnan(x),
            math.isinf(x),
            math.isfinite(x),
            math.isclose(x, y),
            math.isclose(x, y, abs_tol=2),
        )
        return (
            *tests,
            math.fabs(x),
            math.copysign(y, -1),
            math.nextafter(x, y),
            math.ulp(x),
            *math.frexp(x),
            math.ldexp(x, -3),
        )

    agree(function, *combinations(edges(np.float64), edges(np.float64)))
    agree(
        lambda x, y: (math.fmod(x, y), math.remainder(x, y), float("-inf")),
        floats(-99, 99),
        floats(1, 9, seed=1),
    )


def test_fsum_rounds_once():
    values = [1.0, 2.0**-53, -(2.0**-53), 2.0**-110, 1e100, -1e100, 0.1]
    agree(lambda a, b, c, d: math.fsum((a, b, c, d)), *combinations(values, values, values, values))


@pytest.mark.skipif(not hasattr(math, "fma"), reason="these are new in Python 3.12 and 3.13")
def test_newer_math_functions():
    def function(x, y):
        return math.fma(x, y, -1), math.sumprod((x, 1), (y, -1)), math.nextafter(x, 9, steps=2)

    def reference(x, y):
        exact = float(Fraction(x) * Fraction(y) - 1)
        return exact, exact, math.nextafter(math.nextafter(x, 9), 9)

    agree(function, floats(0.9, 1.1), floats(0.9, 1.1, seed=1), reference=reference)


def test_where_cpython_raises_a_kernel_gives_numpys_value():
    def reference(x):
        return np.sqrt(x), np.log(x), np.arcsin(x), np.exp(-x)

    agree(
        lambda x: (math.sqrt(x), math.log(x), math.asin(x), math.exp(-x)), [-1000.0, 0.0], reference=reference
    )


def test_cmath():
    def roots(z):
        polar = *cmath.polar(z), cmath.phase(z), cmath.rect(z.real, z.imag), complex(z, z), complex(z.real)
        return (
            *polar,
            cmath.sqrt(z),
            cmath.exp(z),
            cmath.log(z, 3),
            cmath.log10(z),
            cmath.isfinite(z),
            cmath.isclose(z, 1),
        )

    def circular(z):
        return cmath.sin(z), cmath.cos(z), cmath.tan(z), cmath.asin(z), cmath.acos(z), cmath.atan(z)

    def hyperbolic(z):
        return cmath.sinh(z), cmath.cosh(z), cmath.tanh(z), cmath.asinh(z), cmath.acosh(z), cmath.atanh(z)

    for function in (roots, circular, hyperbolic):
        agree(function, floats(-2, 2) + 1j * floats(-2, 2, seed=1), ulps=16)


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int64, np.float32])
def test_numpys_arithmetic(dtype):
    def function(x, y):
        sums = (
            np.add(x, y),
            np.subtract(x, y),
            np.multiply(x, y),
            np.negative(x),
            np.square(x),
            np.abs(x),
            np.sign(x),
        )
        quotients = np.divide(x, y), np.floor_divide(x, y), np.mod(x, y), np.fmod(x, y), np.divmod(x, y)[0]
        extremes = np.minimum(x, y), np.maximum(x, y), np.fmin(x, y), np.fmax(x, y), np.clip(x, y, None)
        logic = (
            np.less(x, y),
            np.not_equal(x, y),
            np.logical_and(x, y),
            np.logical_xor(x, y),
            np.logical_not(x),
        )
        return *sums, *quotients, *extremes, *logic, np.isnan(x), np.isfinite(x), np.signbit(x), np.floor(x)

    # A tolerance, since NumPy's own choice between zeros of two signs depends on the machine.
    agree(function, *combinations(edges(dtype), edges(dtype)), numpy=True, ulps=0.1)


@pytest.mark.parametrize("dtype", [np.int8, np.uint32])
def test_numpys_integer_functions(dtype):
    def function(x, y):
        bits = np.bitwise_and(x, y), np.bitwise_or(x, y), np.bitwise_xor(x, y), np.invert(x)
        shifts = np.left_shift(x, y), np.right_shift(x, y)
        return *bits, *shifts, np.gcd(x, y), np.lcm(x, y), np.power(x, np.bitwise_and(y, type(y)(7)))

    agree(function, *combinations(edges(dtype), edges(dtype)), numpy=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_numpys_float_functions(dtype):
    def elementary(x, y):
        powers = np.sqrt(x), np.cbrt(y), np.exp(y), np.exp2(y), np.expm1(y), np.power(x, y), np.reciprocal(y)
        return (
            *powers,
            np.log(x),
            np.log2(x),
            np.log10(x),
            np.log1p(x),
            np.sin(y),
            np.arccos(x),
            np.arcsinh(y),
        )

    def others(x, y):
        sums = (
            np.logaddexp(x, y + 4),
            np.logaddexp2(x, y + 4),
            np.hypot(x, y),
            np.arctan2(x, y),
            np.rad2deg(y),
        )
        steps = np.rint(y), np.ceil(y), np.trunc(y), np.spacing(y), np.nextafter(x, y), np.copysign(x, y)
        return (
            *sums,
            *steps,
            np.heaviside(y, x),
            np.sinc(x / 2),
            np.ldexp(x, 3),
            np.isclose(x, y, atol=1),
            np.where(y > 0, x, y) + 0,
        )

    for function in (elementary, others):
        agree(function, floats(0.1, 0.9, dtype), floats(-3, 3, dtype, seed=1), numpy=True, ulps=6)


def test_numpys_complex_functions():
    def function(z):
        parts = (
            np.real(z),
            np.imag(z),
            np.abs(z),
            np.angle(z),
            np.conj(z),
            np.rint(z),
            np.square(z),
        )
        return *parts, np.sqrt(z), np.exp2(z), np.log2(z), np.expm1(z), np.log1p(z), np.arctan(z)

    values = floats(0.5, 2) + 1j * floats(-2, 2, seed=1)
    agree(function, values, numpy=True, ulps=16)
    agree(lambda z: np.sign(z), values, reference=lambda z: z / abs(z), ulps=16)  # As NumPy 2 defines it.


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_limits_and_constants(dtype):
    def function(x):
        real, whole = np.finfo(x.dtype), np.iinfo(np.int16)
        sizes = real.eps, real.epsneg, real.max, real.min, real.tiny, real.smallest_subnormal, real.resolution
        counts = real.bits, real.nmant, real.nexp, real.maxexp, real.minexp, real.precision
        return *sizes, *counts, whole.min, whole.max, np.iinfo(np.uint64).max, np.pi, math.tau, np.euler_gamma

    agree(function, np.ones(1, dtype), numpy=True)
