"""Zeros, infinities and NaNs follow C99, and results that a float can hold are exact."""

import math

import numpy as np
import pytest

from maths.harness import (
    Numbers,
    assert_identical,
    compiled,
    each_precision,
    every_pair,
    is_special,
    library_function,
)

UNARY = "exp exp2 expm1 log log2 log10 log1p cbrt sin cos tan arcsin arccos arctan sinh cosh tanh"
UNARY += " arcsinh arccosh arctanh"
BINARY = "power hypot arctan2 logaddexp logaddexp2"
inf, nan = math.inf, math.nan
# From Annex F of C99, for the functions that NumPy lacks.
ANNEX_F = {
    "erf": [(0.0, 0.0), (-0.0, -0.0), (inf, 1), (-inf, -1), (nan, nan)],
    "erfc": [(0.0, 1), (inf, 0.0), (-inf, 2), (nan, nan)],
    "gamma": [
        (0.0, inf),
        (-0.0, -inf),
        (-1, nan),
        (-40, nan),
        (-1e30, nan),
        (-inf, nan),
        (inf, inf),
        (nan, nan),
    ],
    "lgamma": [
        (1, 0.0),
        (2, 0.0),
        (0.0, inf),
        (-0.0, inf),
        (-3, inf),
        (-40, inf),
        (-inf, inf),
        (inf, inf),
        (nan, nan),
    ],
}


def assert_like_numpy(function, *arguments):
    got = compiled(function, *arguments)
    with np.errstate(all="ignore"):
        expected = function(*(x.astype(np.longdouble) for x in arguments)).astype(got.dtype)
    special = is_special(expected) | is_special(got)
    assert_identical(got[special], expected[special], *(x[special] for x in arguments))
    np.testing.assert_array_max_ulp(got[~special], expected[~special], 2)


@each_precision
@pytest.mark.parametrize("name", UNARY.split())
def test_one_argument(name, dtype):
    assert_like_numpy(library_function(name), Numbers(dtype).specials())


@each_precision
@pytest.mark.parametrize("name", BINARY.split())
def test_two_arguments(name, dtype):
    specials = Numbers(dtype).specials()
    assert_like_numpy(library_function(name), *every_pair(specials, specials))


@each_precision
@pytest.mark.parametrize("name", ANNEX_F)
def test_functions_that_numpy_lacks(name, dtype):
    x, expected = np.array(ANNEX_F[name], dtype).T.copy()
    assert_identical(compiled(library_function(name), x), expected, x)


def exact_cases(dtype):
    info = np.finfo(dtype)
    twos = range(info.minexp - info.nmant, info.maxexp)
    yield np.exp2, [(n, 2.0**n) for n in twos]
    yield np.log2, [(2.0**n, n) for n in twos]
    yield np.log10, [(10**n, n) for n in range(info.precision + 4)]
    yield np.cbrt, [(n**3, n) for n in range(-255, 256)]
    yield np.hypot, [(m * m - n * n, 2 * m * n, m * m + n * n) for m in range(40) for n in range(m)]
    yield np.power, [(x, n, x**n) for x in range(-99, 100) for n in range(53) if abs(x**n) < 2 << info.nmant]
    yield np.power, [(n * n, 0.5, n) for n in range(4000)]
    yield np.power, [(x, 1, x) for x in Numbers(dtype).binades()]
    yield math.gamma, [(n + 1, math.factorial(n)) for n in range(23 if dtype == np.float64 else 14)]
    for function in np.exp, np.cos, np.cosh:
        yield function, [(0, 1)]


@each_precision
def test_exact_results(dtype):
    for function, cases in exact_cases(dtype):
        *arguments, expected = np.array(cases, dtype).T.copy()
        assert_identical(compiled(function, *arguments), expected, *arguments)
