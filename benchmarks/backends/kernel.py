"""Treadle and numba-dpex, which run the same source."""

import importlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.backends import Prepared
from benchmarks.case import Compiled, Library, Problem


class Treadle:
    """Runs on plain NumPy arrays."""

    def __init__(self) -> None:
        self.library = importlib.import_module("treadle")
        self.version: str = self.library.__version__

    def prepare(self, form: Callable[[Library], Compiled], problem: Problem) -> Prepared:
        return Prepared(_launcher(self.library, form, problem), lambda: problem.arguments[0])


class Loops(Treadle):
    """Runs Numba's form."""

    def prepare(self, form: Callable[[Library], Compiled], problem: Problem) -> Prepared:
        return Prepared(partial(form(self.library), *problem.arguments), lambda: problem.arguments[0])


class Resident(Treadle):
    """Runs on arrays of the device that `TREADLE_DEVICE` names."""

    def __init__(self) -> None:
        super().__init__()
        self.version += f" on {self.library.device().name}"

    def prepare(self, form: Callable[[Library], Compiled], problem: Problem) -> Prepared:
        return _prepare_resident(self.library, self.library, form, problem)


class Dpex:
    """Runs on dpnp arrays."""

    def __init__(self) -> None:
        self.library = importlib.import_module("numba_dpex")
        self.dpnp = importlib.import_module("dpnp")
        device = self.dpnp.empty(1).sycl_device
        self.version = f"{self.library.__version__} on Intel's runtime {device.driver_version}"

    def prepare(self, form: Callable[[Library], Compiled], problem: Problem) -> Prepared:
        return _prepare_resident(self.library, self.dpnp, form, problem)


def _prepare_resident(
    dpex: Library, arrays: Library, form: Callable[[Library], Compiled], problem: Problem
) -> Prepared:
    resident = [
        arrays.asarray(argument) if isinstance(argument, np.ndarray) else argument
        for argument in problem.arguments
    ]
    launch = _launcher(dpex, form, replace(problem, arguments=resident))
    return Prepared(launch, partial(arrays.asnumpy, resident[0]))


def _launcher(dpex: Library, form: Callable[[Library], Compiled], problem: Problem) -> Callable[[], object]:
    space = dpex.Range(*problem.space)
    if problem.group:
        space = dpex.NdRange(space, dpex.Range(*problem.group))
    local = (dpex.kernel_api.LocalAccessor(shape, np.dtype(dtype).type) for shape, dtype in problem.local)
    return partial(dpex.call_kernel, form(dpex), space, *problem.arguments, *local)
