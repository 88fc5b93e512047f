"""Treadle and numba-cuda on a GPU, with the same source and each one's defaults."""

import importlib
import math
from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.backends import Prepared
from benchmarks.case import Array, Compiled, Library, Problem

# For a case with no groups of its own, by the number of dimensions.
BLOCKS = {1: (256,), 2: (32, 8), 3: (32, 4, 2)}
BATCH = 20
# Trips of the kernel that keeps the GPU busy: from about a millisecond to a tenth of a second.
DELAYS = [2**17 * 4**step for step in range(4)]


def _delay(state: Array, trips: int) -> None:
    x = state[0]
    for _ in range(trips):
        x = x * x - 1.5
    state[0] = x


class _Cuda:
    def __init__(self, package: str, distribution: str) -> None:
        self.cuda = importlib.import_module(f"{package}.cuda")
        name = self.cuda.get_current_device().name
        release = importlib.import_module(distribution).__version__
        self.version = f"{release} on {name.decode() if isinstance(name, bytes) else name}"
        self.delay = partial(self.cuda.jit(_delay)[1, 1], self.cuda.to_device(np.zeros(1)))

    def prepare(self, form: Callable[[Library], Compiled], problem: Problem) -> Prepared:
        resident = [
            self.cuda.to_device(argument) if isinstance(argument, np.ndarray) else argument
            for argument in problem.arguments
        ]
        block = problem.group[::-1] or BLOCKS[len(problem.space)]
        grid = tuple(math.ceil(size / side) for size, side in zip(problem.space[::-1], block, strict=True))
        launch = partial(form(self.cuda)[grid, block], *resident)
        return Prepared(launch, resident[0].copy_to_host, partial(self._device_seconds, launch))

    def _device_seconds(self, launch: Callable[[], object]) -> float:
        """The GPU's time for one launch of a batch.

        Many kernels are quicker than the host can launch them, so the batch waits behind a delay until all
        of it is queued. Otherwise the cost of a launch would be counted as the kernel's.
        """
        for trips in DELAYS:
            start, end = self.cuda.event(), self.cuda.event()
            self.delay(trips)
            start.record()
            for _ in range(BATCH):
                launch()
            end.record()
            was_held_back = not start.query()
            end.synchronize()
            if was_held_back:
                return float(start.elapsed_time(end)) / 1e3 / BATCH
        raise RuntimeError("the device does not queue its launches, so its own time cannot be measured")


class Treadle(_Cuda):
    """Checks every index."""

    def __init__(self) -> None:
        super().__init__("treadle", "treadle")


class Numba(_Cuda):
    """Checks none."""

    def __init__(self) -> None:
        super().__init__("numba", "numba_cuda")
