"""The programs, the ways in which each is run, and the tools that run it."""

import pkgutil
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

from benchmarks import tools
from benchmarks.programs.runners import Runner

SIZES = ("small", "large")
LAYOUTS = ("C", "Fortran", "strided")

TREADLE, NUMBA, DPEX = (
    Runner(**vars(tool), package="corners") for tool in (tools.TREADLE, tools.NUMBA, tools.DPEX)
)
NUMPY = replace(NUMBA, name="numpy", label="NumPy")
RUNNERS = (NUMPY, NUMBA, DPEX, TREADLE)
"""In the order in which they run. The first that has a program gives the reference for it."""

HELD_TO_AVX2 = (
    NUMPY.with_settings(NPY_DISABLE_CPU_FEATURES="X86_V4 AVX512_ICL AVX512_SPR"),
    NUMBA.with_settings(NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES=""),
    DPEX.with_settings(CL_CONFIG_CPU_TARGET_ARCH="core-avx2"),
    TREADLE.with_settings(TREADLE_ISA="avx2"),
)

FORMS = {
    "kernel": {"treadle": "kernel", "numba-dpex": "kernel", "numba": "loops"},
    "cuda": {"treadle": "threads", "numba-dpex": "kernel", "numba": "loops"},
    "njit": {"treadle": "run", "numba": "run"},
    "ufunc": {"treadle": "run", "numba": "run"},
    "algorithm": {"treadle": "algorithm", "numpy": "numpy", "numba": "loops"},
}
"""What each tool looks for in a module of each family."""

FAMILIES = {
    module.name: family
    for family in FORMS
    for module in pkgutil.iter_modules([str(Path(__file__).parent / "sources" / family)])
}
"""By the program's name."""


class Variant(NamedTuple):
    """A program at one size, with all its arrays in one layout."""

    name: str
    size: str
    layout: str


def variants(name: str) -> Iterator[Variant]:
    return (Variant(name, *way) for way in product(SIZES, LAYOUTS))
