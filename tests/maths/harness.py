"""Runs a maths function in a compiled kernel, makes arguments for it, and measures its error."""

import functools
import math

import numpy as np
import pytest
from mpmath import mp

import treadle

each_precision = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def library_function(name):
    """NumPy's function of this name, or else that of `math`."""
    return getattr(np, name, None) or getattr(math, name)


@functools.cache
def _kernel(function, arity):
    def unary(item, out, x):
        i = item.get_id(0)
        out[i] = function(x[i])

    def binary(item, out, x, y):
        i = item.get_id(0)
        out[i] = function(x[i], y[i])

    return treadle.kernel(unary if arity == 1 else binary)


def compiled(function, *arguments):
    out = np.empty_like(arguments[0])
    treadle.call_kernel(_kernel(function, len(arguments)), treadle.Range(out.size), out, *arguments)
    return out


class Numbers:
    """Seeded arguments of one float type."""

    def __init__(self, dtype):
        self.dtype = dtype
        self.info = np.finfo(dtype)
        self.random = np.random.default_rng(754)

    def join(self, *parts):
        """One shuffled array, so that usual and unusual numbers share a register."""
        with np.errstate(over="ignore"):
            return self.random.permutation(np.concatenate([np.ravel(x).astype(self.dtype) for x in parts]))

    def uniform(self, start, stop, count=400):
        return self.random.uniform(start, stop, count).astype(self.dtype)

    def binades(self):
        """A positive number from every binade, subnormal ones included."""
        exponents = np.arange(self.info.minexp - self.info.nmant, self.info.maxexp)
        return np.ldexp(self.uniform(1, 1.999, exponents.size), exponents)

    def signed(self, x):
        return x * self.random.choice([-1, 1], x.shape).astype(self.dtype)

    def neighbours(self, centres, reach=2):
        """The floats within `reach` steps of each centre."""
        centres = np.array(centres, self.dtype, ndmin=1)[:, None]
        return (centres + np.spacing(centres) * np.arange(-reach, reach + 1)).astype(self.dtype).ravel()

    def approaching(self, centres):
        """Numbers at every scale of distance from each centre."""
        distances = np.ldexp(self.uniform(1, 2, self.info.nmant), -np.arange(2, self.info.nmant + 2))
        offsets = 1 + np.concatenate([distances, -distances]).astype(np.float64)
        return self.join(np.outer(centres, offsets), self.neighbours(centres))

    def specials(self):
        info = self.info
        sizes = [0, info.smallest_subnormal, info.tiny, 0.5, 1, 2, 2.5, 3, 1e30, info.max, np.inf]
        return np.array([*sizes, *np.negative(sizes), np.nan], self.dtype)


def every_pair(x, y):
    return [grid.ravel() for grid in np.meshgrid(x, y)]


def ulp(size, dtype):
    info = np.finfo(dtype)
    exponent = max(mp.frexp(size)[1] - 1, info.minexp) if size else info.minexp
    return mp.ldexp(1, exponent - info.nmant)


def error_in_ulps(got, exact, dtype):
    """Infinity counts as the power of two after the largest float."""
    beyond = mp.ldexp(1, np.finfo(dtype).maxexp)
    if math.isnan(got):
        return math.inf
    got, exact = (max(-beyond, min(beyond, mp.mpf(x))) for x in (got, exact))
    return float(abs(got - exact) / ulp(min(abs(exact), beyond * 0.75), dtype))


def assert_accurate(function, reference, *arguments, limit=2.0, error=error_in_ulps):
    results = compiled(function, *arguments)
    cases = list(zip(results.tolist(), *(x.tolist() for x in arguments)))
    with mp.workprec(120):
        errors = [error(got, reference(*map(mp.mpmathify, x)), results.dtype) for got, *x in cases]
    worst = int(np.argmax(errors))
    assert errors[worst] <= limit, f"{errors[worst]:.3f} ulp: {cases[worst][1:]} gave {cases[worst][0]!r}"


def is_special(x):
    return (x == 0) | ~np.isfinite(x)


def assert_identical(got, expected, *arguments):
    """Equal, with the same signs of zero. Any NaN matches any other."""
    same = ((got == expected) & (np.signbit(got) == np.signbit(expected))) | np.isnan(got) & np.isnan(
        expected
    )
    wrong = list(zip(*(x[~same].tolist() for x in (*arguments, got, expected))))
    assert not wrong, f"(arguments..., got, expected): {wrong[:8]}"
