"""What a trace adds to the smallest calls. Run as a module, this is the program that is traced."""

import os
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from typing import Any

from benchmarks import markdown
from benchmarks.environments import UnavailableError, run
from benchmarks.markdown import number
from benchmarks.verdicts import Section, Verdict, met_or_missed

CALLS, BATCHES = 5000, 20
BOUND = 1e-6
TARGET = "Tracing adds at most 1 µs to a call"
AT_EXIT = "Writing the file at exit, for each call"


def section(rounds: int) -> Section:
    """The least seconds of each call, in processes that take turns with and without a trace."""
    print("timing the trace", file=sys.stderr)
    best: dict[str, list[float]] = {}
    with tempfile.TemporaryDirectory() as folder:
        commands = [[], ["-m", "treadle", "trace", "-o", f"{folder}/trace.json"]]
        for side, command in list(enumerate(commands)) * rounds:
            try:
                output = run(sys.executable, *command, "-m", __name__)
            except UnavailableError as error:
                return Section(["## Tracing", f"It failed: {error}"], [Verdict(TARGET)], True)
            ended = time.monotonic()
            times = {
                name: float(figure) for name, figure in (line.split("\t") for line in output.splitlines())
            }
            times[AT_EXIT] = (ended - times[AT_EXIT]) / (CALLS * BATCHES * (len(times) - 1))
            for name, seconds in times.items():
                pair = best.setdefault(name, [float("inf")] * 2)
                pair[side] = min(pair[side], seconds)
    rows = [
        [name, *(number(seconds * 1e6) for seconds in (plain, traced, traced - plain))]
        for name, (plain, traced) in best.items()
    ]
    most = max(traced - plain for name, (plain, traced) in best.items() if name != AT_EXIT)
    verdict = Verdict(TARGET, f"{most * 1e6:.2f} µs", met_or_missed(most <= BOUND))
    return Section(["## Tracing", markdown.table(["µs", "Plain", "Traced", "Added"], rows)], [verdict], False)


def _calls() -> dict[str, Callable[[], object]]:
    import numpy as np

    import treadle
    from treadle.arrays import asnumpy, zeros

    @treadle.kernel
    def add(item: Any, out: Any, x: Any, y: Any) -> None:
        i = item.get_id(0)
        out[i] = x[i] + y[i]

    @treadle.njit
    def first(x: Any) -> Any:
        return x[0]

    out, x, space, placed = np.zeros(16), np.ones(16), treadle.Range(16), zeros(16)
    return {
        "A launch": lambda: treadle.call_kernel(add, space, out, x, x),
        "An `njit` call": lambda: first(x),
        "A copy": lambda: asnumpy(placed),
    }


if __name__ == "__main__":
    os.environ["TREADLE_DEVICE"] = "cpu"
    for name, call in _calls().items():
        print(name, min(timeit.repeat(call, number=CALLS, repeat=BATCHES)) / CALLS, sep="\t")
    print(AT_EXIT, time.monotonic(), sep="\t")
