"""Random serial loops give CPython's results, and leave what CPython would have written when they raise."""

import os
import random

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import treadle
from simd.loop_writer import PARAMETERS, Writer

PROGRAMS = int(os.environ.get("RANDOM_KERNELS", 24))
ROWS, COLUMNS = 37, 75
ITEMS = 5

IN_PARALLEL = f"""
@jit(parallel=True)
def f_of_each({PARAMETERS}):
    results = np.zeros((len(a), 6))
    for e in prange(len(a)):
        s, m, n, c, last, t = f({", ".join(f"{name}[e]" for name in PARAMETERS.split(", ")[:-2])}, k, size)
        for place, result in enumerate((s, m, float(n), float(c), last, t[7])):
            results[e, place] = result
    return results
"""


class Arguments:
    """Every array is cut from a longer one, so that a stray write is seen."""

    def __init__(self, seed, oddness):
        self.generator, self.random, self.oddness = np.random.default_rng(seed), random.Random(seed), oddness
        self.memory = []
        a, b = self.array((ROWS, COLUMNS)), self.array((ROWS, COLUMNS))
        d = self.array((COLUMNS, self.either(3, 4, 17), self.either(2, 3, 20)))
        x, y, z = (self.array((self.either(COLUMNS, 2 * COLUMNS, 80, 40, 20),)) for _ in range(3))
        h, w = self.array((COLUMNS,), np.float32), self.array((COLUMNS,), np.complex128)
        p, q, r, u, g = (
            self.array((COLUMNS,), dtype) for dtype in (np.int64, np.int64, np.int32, np.uint8, bool)
        )
        floats, integers, shift = self.new(400, np.float64), self.new(200, np.int64), self.random.randrange
        if self.is_odd():
            b, z = self.random.choice([a, a[:, ::-1], a[::-1], b]), self.either(a[shift(ROWS)], a[:, 3], z)
        if self.is_odd():
            x, y, w = floats[shift(3) :], floats[shift(20) :], self.either(w, floats.view(np.complex128))
        if self.is_odd():
            q, r, u = integers, integers.view(np.int32)[shift(9) :], integers.view(np.uint8)[shift(9) :]
        if self.is_odd():
            p[shift(33)] = self.random.choice([1000, -3, 1 << 40])
        self.values = (
            a,
            b,
            d,
            x,
            y,
            z,
            h,
            w,
            p,
            q,
            r,
            u,
            g,
            self.either(1, 0, 2),
            self.either(36, 37, 33, 70, 3, 16, 0),
        )

    def is_odd(self):
        return self.random.random() < self.oddness

    def either(self, usual, *others):
        return self.random.choice(others) if self.is_odd() else usual

    def new(self, size, dtype):
        if np.issubdtype(dtype, np.inexact):
            numbers = self.generator.integers(-400, 400, size) / 8
        else:
            numbers = self.generator.integers(0, 2 if dtype is bool else 36, size)
        self.memory.append(numbers.astype(dtype))
        return self.memory[-1]

    def array(self, shape, dtype=np.float64):
        size = np.prod(shape)
        whole = self.new(2 * size + 128, dtype)[64:-64]
        plain, item = whole[:size].reshape(shape), whole.itemsize
        strided = (whole[::2].reshape(shape), plain[::-1], whole[:size].reshape(shape[::-1]).T)
        overlapping = (as_strided(plain, shape, (stride * item,) * len(shape)) for stride in (0, 1))
        # NumPy gives no meaning to arithmetic in place on slices that overlap themselves.
        return self.either(plain, *strided, *(overlapping if len(shape) < 3 else ()))


def both(text, name):
    plain = {"jit": lambda function=None, **_: function or (lambda function: function), "prange": range}
    exec(text, plain)
    compiled = treadle.from_source("from treadle import njit as jit, prange\n" + text)
    return getattr(compiled, name), plain[name]


def outcome(function, args):
    try:
        with np.errstate(all="ignore"):
            return function(*args)
    except (IndexError, ValueError, ZeroDivisionError) as error:
        return type(error).__name__


@pytest.mark.parametrize("seed", range(PROGRAMS))
def test_a_random_loop_agrees_with_cpython(seed):
    text = Writer(seed).program()
    functions = both(text, "f")
    # After enough different calls, each version must serve several kinds.
    for call, oddness in enumerate([0, 0.2, 0.5, *[0.3] * (12 if seed % 8 == 0 else 0)]):
        given = [Arguments(100 * seed + call, oddness) for _ in functions]
        got, wanted = ((outcome(f, it.values), it.memory) for f, it in zip(functions, given, strict=True))
        np.testing.assert_equal(got, wanted, f"call {call}:\n{text}")


@pytest.mark.parametrize("seed", range(PROGRAMS // 4))
def test_a_random_loop_in_a_parallel_one_agrees_with_cpython(seed):
    text = Writer(-1 - seed).program() + IN_PARALLEL

    def run(function):
        items = [Arguments(100 * seed + item, 0).values for item in range(ITEMS)]
        arrays = [np.stack(column) for column in list(zip(*items, strict=True))[:-2]]
        result = outcome(function, [*arrays, 1, 36])
        # Which failure is reported, and what has been written by then, is unspecified.
        return "failed" if isinstance(result, str) else (result, arrays)

    np.testing.assert_equal(*map(run, both(text, "f_of_each")), text)
