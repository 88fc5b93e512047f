"""Times the algorithms, with the tools taking turns."""

import math
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.algorithms.cases import CASES, DISTRIBUTIONS
from benchmarks.algorithms.runners import MEMORY, TREADLE
from benchmarks.environments import UnavailableError
from benchmarks.tools import Tool
from benchmarks.worker import Worker, started

SMALL, MEDIUM, LARGE = SIZES = (10**2, 10**4, 10**7)
STREAMING = ("sum", "scan_i64", "scan_f64", "copy_if")
# A tool's turns for one problem end early once they have taken this long.
MOST_SECONDS = 0.5


class Problem(NamedTuple):
    name: str
    size: int
    distribution: str


@dataclass
class Row:
    """The outcome of one problem."""

    problem: Problem
    seconds: dict[Tool, float] = field(default_factory=dict)
    faults: dict[Tool, str] = field(default_factory=dict)
    extra_copies: float | None = None
    """Treadle's scratch memory on the CPU."""


@dataclass
class Outcome:
    rows: list[Row] = field(default_factory=list)
    versions: dict[Tool, str] = field(default_factory=dict)
    skipped: dict[Tool, str] = field(default_factory=dict)


def problems(names: Iterable[str], sizes: Sequence[int], distributions: Sequence[str]) -> Iterator[Problem]:
    for name in names:
        for size in sizes:
            for distribution in distributions[: 1 if CASES[name].is_oblivious else None]:
                yield Problem(name, size, distribution)


def measure(chosen: Iterable[Problem], tools: Sequence[Tool], rounds: int) -> Outcome:
    outcome = Outcome()
    with started(tools, outcome.versions, outcome.skipped) as workers:
        for problem in chosen if workers else ():
            row = Row(problem)
            streams = problem.name in STREAMING and problem.size == LARGE
            _time(row, _prepare(row, [one for one in workers if one.tool != MEMORY or streams]), rounds)
            outcome.rows.append(row)
            timed = {tool: f"{seconds:.3g} s" for tool, seconds in row.seconds.items()}
            results = (f"{tool.name} {result}" for tool, result in (timed | row.faults).items())
            print(*problem, end=f": {', '.join(results)}\n", file=sys.stderr)
    return outcome


def _prepare(row: Row, workers: list[Worker]) -> list[Worker]:
    """Those that get the right result."""
    with tempfile.TemporaryDirectory() as folder:
        _save(row.problem, Path(folder))
        for worker in workers:
            try:
                if fault := worker.ask("prepare", row.problem.name, folder):
                    row.faults[worker.tool] = f"is wrong: {fault}"
                elif worker.tool == TREADLE:
                    row.extra_copies = worker.ask("extra_copies")
            except UnavailableError as error:
                row.faults[worker.tool] = f"failed: {error}"
    return [worker for worker in workers if worker.tool not in row.faults]


def _save(problem: Problem, folder: Path) -> None:
    case = CASES[problem.name]
    inputs = case.inputs(partial(DISTRIBUTIONS[problem.distribution], np.random.default_rng(0)), problem.size)
    result = case.numpy(np, *inputs, *[None] * case.has_out)
    for part, arrays in ("inputs", inputs), ("expected", result if isinstance(result, tuple) else [result]):
        (folder / part).mkdir()
        for position, array in enumerate(arrays):
            np.save(folder / part / str(position), np.atleast_1d(array))


def _time(row: Row, workers: list[Worker], rounds: int) -> None:
    turn = 0.04 if row.problem.size >= LARGE else 0.003
    for done in range(rounds):
        for worker in workers:
            best = row.seconds.get(worker.tool, math.inf)
            if worker.tool in row.faults or (done and done * best > MOST_SECONDS):
                continue
            try:
                row.seconds[worker.tool] = min(best, worker.ask("best_time", turn))
            except UnavailableError as error:
                row.faults[worker.tool] = f"failed: {error}"
                row.seconds.pop(worker.tool, None)
