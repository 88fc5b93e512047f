"""Matrix products, as problems. With compiling switched off they are NumPy's."""

from typing import Any

import numpy as np

from benchmarks.case import Array, Tolerance
from benchmarks.programs.decorators import njit

TOLERANCE = Tolerance(relative=1e-4)


def _product(a: Array, b: Array) -> Any:
    return a @ b


_multiply = njit(_product)


def float64_1024(random: np.random.Generator) -> tuple[Any, ...]:
    return _multiply, *random.random((2, 1024, 1024))


def float32_1024(random: np.random.Generator) -> tuple[Any, ...]:
    return _multiply, *random.random((2, 1024, 1024), np.float32)


def float64_200(random: np.random.Generator) -> tuple[Any, ...]:
    return _multiply, *random.random((2, 200, 200))


def tall_transposed(random: np.random.Generator) -> tuple[Any, ...]:
    return _multiply, random.random((20_000, 100)).T, random.random((20_000, 50))


def matrix_vector(random: np.random.Generator) -> tuple[Any, ...]:
    return _multiply, random.random((2000, 2000)), random.random(2000)
