"""A worker process for the corners. Treadle's runs under `treadle run`, which serves the peers' modules."""

import importlib
import timeit
from collections.abc import Callable
from functools import cache, lru_cache, partial
from types import ModuleType
from typing import Any

import numpy as np

from benchmarks.case import Array
from benchmarks.clock import best_time
from benchmarks.corners.catalogue import FAMILIES, FORMS, SIZES
from benchmarks.programs import serve
from benchmarks.replies import answer

# The module that each form is given.
LIBRARIES = {
    "kernel": "numba_dpex",
    "threads": "numba.cuda",
    "loops": "numba",
    "algorithm": "treadle.algorithms",
    "numpy": "numpy",
}
# Brief calls are timed in batches of about this many seconds, which hide the cost of the clocks.
BATCH_SECONDS = 1e-4
WARMING_SECONDS = 1e-3


class Server(serve.Server):
    """The requests that a worker answers."""

    def __init__(self, tool: str) -> None:
        self.tool = tool

    def prepare(self, name: str, size: str, layout: str) -> bool:
        """Makes the first call, if this tool has the program and the layout means something for it."""
        module, form = _module(name), FORMS[FAMILIES[name]][self.tool]
        given = _problem(module, size)
        if not hasattr(module, form) or (layout == "Fortran" and max(map(np.ndim, given)) < 2):
            return False
        if self.tool == "treadle":
            # A program has one layout. A function that had met them all would have only looser code left.
            _function.cache_clear()
            importlib.reload(module)
        place, fetch = self._transfers(form)
        arguments = [_laid_out(x, layout, place) if isinstance(x, np.ndarray) else x for x in given]
        self.once = partial(_function(module, form), *arguments)
        self.tolerance = getattr(module, "TOLERANCE", serve.ROUNDING)
        # Only this call is checked, because later ones may add to its result.
        self.result = self.once()
        if self.result is None:
            outcome = getattr(module, "outcome", None)
            self.result = outcome(*map(fetch, arguments)) if outcome else fetch(arguments[0])
        return True

    def best_times(self, seconds: float) -> tuple[float, float]:
        timer = timeit.Timer(self.once)
        batch = max(1, int(BATCH_SECONDS / best_time(self.once, WARMING_SECONDS)))
        self.call = partial(timer.timeit, batch)
        elapsed, used = super().best_times(seconds)
        return elapsed / batch, used / batch

    def _results(self) -> list[Array]:
        return list(self.result) if isinstance(self.result, tuple) else [self.result]

    def _transfers(self, form: str) -> tuple[Callable[[Array], Any], Callable[[Any], Array]]:
        """To the memory in which the form's users keep their arrays, and back."""
        if form == "threads":
            return importlib.import_module("numba.cuda").to_device, lambda array: array.copy_to_host()
        if self.tool == "numba-dpex":
            dpnp = importlib.import_module("dpnp")
            return partial(dpnp.asarray, order="K"), dpnp.asnumpy
        return np.asarray, np.asarray


def _module(name: str) -> ModuleType:
    return importlib.import_module(f"benchmarks.corners.sources.{FAMILIES[name]}.{name}")


@cache
def _function(module: ModuleType, form: str) -> Any:
    found = getattr(module, form)
    return found(importlib.import_module(LIBRARIES[form])) if form in LIBRARIES else found


@lru_cache(maxsize=1)
def _problem(module: ModuleType, size: str) -> tuple[Any, ...]:
    return tuple(module.problem(np.random.default_rng(0), module.SIZES[SIZES.index(size)]))


def _laid_out(array: Array, layout: str, place: Callable[[Array], Any]) -> Any:
    """A copy. A strided one is every other element along the last axis of a larger array."""
    if layout == "strided":
        return place(array.repeat(2, axis=-1))[..., ::2]
    return place(array.copy("F" if layout == "Fortran" else "C"))


if __name__ == "__main__":
    answer(Server)
