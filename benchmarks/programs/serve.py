"""A worker process for programs. It imports little, since its peak memory is measured."""

import importlib
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.case import Tolerance
from benchmarks.probe import peak_bytes
from benchmarks.replies import answer

ROUNDING = Tolerance(relative=1e-7, absolute=1e-9)


class Server:
    """The requests that a worker answers."""

    call: Callable[[], Any]
    tolerance: Tolerance

    def first_call(self, module_name: str, function_name: str) -> tuple[float, int]:
        """The seconds for decorating and the first call, and the peak memory of the process so far."""
        importlib.import_module("numba")
        start = time.perf_counter()
        module = importlib.import_module(f"benchmarks.programs.{module_name}")
        decorating = time.perf_counter() - start
        self.call = partial(*getattr(module, function_name)(np.random.default_rng(0)))
        self.tolerance = getattr(module, "TOLERANCE", ROUNDING)
        start = time.perf_counter()
        self.call()
        return decorating + time.perf_counter() - start, peak_bytes()

    def save(self, path: str) -> None:
        np.savez(path, *self._results())

    def fault(self, path: str) -> str:
        """How the results differ from those that another worker saved, if they do."""
        with np.load(path) as saved:
            for result, expected in zip(self._results(), saved.values(), strict=True):
                if (result.shape, result.dtype) != (expected.shape, expected.dtype):
                    return f"{result.dtype}{list(result.shape)}, not {expected.dtype}{list(expected.shape)}"
                if fault := self.tolerance.fault(result, expected):
                    return fault
        return ""

    def best_times(self, seconds: float) -> tuple[float, float]:
        """The least elapsed time and the least CPU time of the calls that start within so many seconds."""
        elapsed: list[float] = []
        used, deadline = [], time.perf_counter() + seconds
        while not elapsed or time.perf_counter() < deadline:
            start, start_used = time.perf_counter(), time.process_time()
            self.call()
            elapsed.append(time.perf_counter() - start)
            used.append(time.process_time() - start_used)
        return min(elapsed), min(used)

    def _results(self) -> list[np.ndarray]:
        result = self.call()
        return [np.atleast_1d(part) for part in (result if isinstance(result, tuple) else [result])]


if __name__ == "__main__":
    answer(lambda _: Server())
