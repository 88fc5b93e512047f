"""A worker process for algorithms."""

from pathlib import Path

import numpy as np

from benchmarks.algorithms import backends
from benchmarks.algorithms.cases import CASES
from benchmarks.algorithms.runners import MEMORY, RUNNERS
from benchmarks.case import Array
from benchmarks.clock import best_time
from benchmarks.probe import peak_bytes
from benchmarks.replies import answer


class Server:
    """The requests that a worker answers."""

    def __init__(self, name: str) -> None:
        self.runner = RUNNERS[name]
        self.backend: backends.Backend = getattr(backends, self.runner.backend)()

    def version(self) -> str:
        return self.backend.version

    def prepare(self, name: str, folder: str) -> str:
        """Makes the first call, and says what is wrong with its results, if anything."""
        self.inputs, expected = (_load(Path(folder) / part) for part in ("inputs", "expected"))
        self.call = self.backend.prepare(name, self.inputs, expected)
        Path("/proc/self/clear_refs").write_text("5")  # The peak starts again from the present size.
        before = peak_bytes()
        result = self.call()
        self.growth = peak_bytes() - before - (0 if CASES[name].has_out else _bytes(expected))
        if self.runner == MEMORY:
            return ""
        results = map(self.backend.fetch, result if isinstance(result, tuple) else [result])
        for ours, right in zip(map(np.atleast_1d, results), expected, strict=True):
            if (ours.shape, ours.dtype) != (right.shape, right.dtype):
                return f"{ours.dtype}{list(ours.shape)}, not {right.dtype}{list(right.shape)}"
            if not np.array_equal(ours, right) and (fault := CASES[name].tolerance.fault(ours, right)):
                return fault
        return ""

    def extra_copies(self) -> float:
        """The most memory that the first call took beyond its results, in sizes of its inputs."""
        return max(self.growth, 0) / _bytes(self.inputs)

    def best_time(self, seconds: float) -> float:
        return best_time(self.call, seconds)


def _load(folder: Path) -> list[Array]:
    return [np.load(path) for path in sorted(folder.iterdir())]


def _bytes(arrays: list[Array]) -> int:
    return sum(array.nbytes for array in arrays)


if __name__ == "__main__":
    answer(Server)
