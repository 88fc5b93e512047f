"""Numba's `prange`, with its defaults: no index checks and no fast maths."""

from collections.abc import Callable
from functools import partial

import numba

from benchmarks.backends import Prepared
from benchmarks.case import Compiled, Library, Problem


class Numba:
    """Runs on plain NumPy arrays."""

    version: str = numba.__version__

    def prepare(self, form: Callable[[Library], Compiled], problem: Problem) -> Prepared:
        return Prepared(partial(form(numba), *problem.arguments), lambda: problem.arguments[0])
