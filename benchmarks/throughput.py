"""Times the cases, with the tools taking turns so that the machine's drift hits all alike."""

import math
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from benchmarks import exchange
from benchmarks.case import Case
from benchmarks.environments import UnavailableError
from benchmarks.tools import Tool
from benchmarks.worker import Worker, started

TURN_SECONDS = 0.08


@dataclass
class Row:
    """The outcome of one case. A tool that has no form of it is in none of the tables."""

    name: str
    case: Case
    seconds: dict[Tool, float] = field(default_factory=dict)
    wrong: dict[Tool, str] = field(default_factory=dict)
    failed: dict[Tool, str] = field(default_factory=dict)


@dataclass
class Throughput:
    """The outcome of all of them."""

    rows: list[Row] = field(default_factory=list)
    versions: dict[Tool, str] = field(default_factory=dict)
    """Of the tools that started."""
    skipped: dict[Tool, str] = field(default_factory=dict)


def measure(cases: dict[str, Case], tools: Sequence[Tool], rounds: int) -> Throughput:
    """Each tool's best time for each case, over so many turns."""
    outcome = Throughput()
    needed = [tool for tool in tools if any(getattr(case, tool.form) for case in cases.values())]
    with started(needed, outcome.versions, outcome.skipped) as workers:
        for name, case in cases.items():
            print(f"timing {name}", file=sys.stderr)
            row = Row(name, case)
            able = [worker for worker in workers if getattr(case, worker.tool.form)]
            if able:
                _time(row, _prepare(row, able), rounds)
            outcome.rows.append(row)
            # A run that is cut short has still said what it found.
            timed = {tool: f"{seconds:.3g} s" for tool, seconds in row.seconds.items()}
            for tool, result in (timed | row.wrong | row.failed).items():
                print(f"  {tool.name}: {result}", file=sys.stderr)
    return outcome


def _prepare(row: Row, workers: list[Worker]) -> list[Worker]:
    """Those that compile the case and get the right result."""
    right = []
    with tempfile.TemporaryDirectory() as folder:
        problem = row.case.problem(np.random.default_rng(0))
        exchange.save(Path(folder), problem, row.case.reference(*problem.arguments))
        for worker in workers:
            try:
                if fault := worker.ask("prepare", row.name, folder):
                    row.wrong[worker.tool] = fault
                else:
                    right.append(worker)
            except UnavailableError as error:
                row.failed[worker.tool] = str(error)
    return right


def _time(row: Row, workers: list[Worker], rounds: int) -> None:
    for worker in workers * rounds:
        tool = worker.tool
        if tool in row.failed:
            continue
        try:
            seconds = worker.ask("best_time", TURN_SECONDS)
            row.seconds[tool] = min(seconds, row.seconds.get(tool, math.inf))
        except UnavailableError as error:
            row.failed[tool] = str(error)
            row.seconds.pop(tool, None)
