"""A `np.random.Generator` as compiled code takes it: a record of addresses."""

import ctypes
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

# NumPy's C functions, less their prefix. The library's `sampling/generators.py` calls them by these names.
_FUNCTIONS = """
beta binomial bounded_uint64_fill chisquare exponential f gamma geometric gumbel interval laplace logistic
lognormal logseries negative_binomial noncentral_chisquare noncentral_f normal pareto poisson power rayleigh
standard_cauchy standard_exponential standard_exponential_f standard_exponential_fill standard_gamma
standard_normal standard_normal_f standard_normal_fill standard_t standard_uniform standard_uniform_f
standard_uniform_fill triangular uniform vonmises wald weibull zipf
"""


class _Memory(bytearray):
    """Keeps the generator alive for as long as a record points to it."""

    generator: np.random.Generator


@cache
def _blank() -> Any:
    library = ctypes.CDLL(import_module("numpy.random._generator").__file__)
    names = [f"random_{name}" for name in _FUNCTIONS.split()]
    addresses = [ctypes.cast(library[name], ctypes.c_void_p).value for name in names]
    return np.array((0, *addresses), [(name, np.uint64) for name in ("numpy_bit_generator", *names)])


def as_record(generator: np.random.Generator) -> Any:
    memory = _Memory(_blank().tobytes())
    memory.generator = generator
    record = np.ndarray((), _blank().dtype, memory)
    record["numpy_bit_generator"] = generator.bit_generator.ctypes.bit_generator.value
    record.flags.writeable = False
    return record
