"""A `np.random.Generator` as compiled code takes it: a record of addresses."""

import ctypes
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

# NumPy's C functions, less their prefix. The library's `sampling/generators.py` calls them by these names.
_FUNCTIONS = """
beta binomial bounded_uint64 bounded_uint64_fill chisquare f gamma geometric gumbel interval laplace logistic
lognormal logseries negative_binomial noncentral_chisquare noncentral_f pareto poisson power rayleigh
standard_cauchy standard_exponential standard_exponential_f standard_exponential_fill standard_gamma
standard_normal standard_normal_f standard_normal_fill standard_t standard_uniform standard_uniform_f
standard_uniform_fill triangular vonmises wald weibull zipf
"""


class _Memory(bytes):
    """Keeps the generator alive for as long as a record points to it, and is how a result finds it again."""

    _treadle_generator: np.random.Generator


@cache
def _layout() -> tuple[np.dtype[Any], bytes]:
    """The record's type, and all of it but the last field, which is the generator's own."""
    library = ctypes.CDLL(import_module("numpy.random._generator").__file__)
    names = [f"random_{name}" for name in _FUNCTIONS.split()]
    addresses = [ctypes.cast(library[name], ctypes.c_void_p).value for name in names]
    dtype = np.dtype([(name, np.uint64) for name in (*names, "numpy_bit_generator")])
    return dtype, np.array(addresses, np.uint64).tobytes()


def as_record(generator: np.random.Generator) -> Any:
    dtype, functions = _layout()
    memory = _Memory(functions + bytes(generator.bit_generator.ctypes.bit_generator))
    memory._treadle_generator = generator
    return np.ndarray((), dtype, memory)
