"""What a user waits for before any real work is done, measured in fresh processes."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from benchmarks.environments import UnavailableError, run
from benchmarks.probe import MODULES
from benchmarks.tools import Tool


class Latency(NamedTuple):
    """In seconds and bytes. A compile runs from decoration to the end of the first launch."""

    imported: float
    first_compile: float
    later_compile: float
    launch: float
    memory: float


@dataclass
class Latencies:
    """The least of each figure for each tool."""

    best: dict[Tool, Latency] = field(default_factory=dict)
    skipped: dict[Tool, str] = field(default_factory=dict)


def measure(tools: Sequence[Tool], rounds: int) -> Latencies:
    """Probes the tools in turn, so many times each."""
    print("timing start-up", file=sys.stderr)
    outcome = Latencies()
    for tool in [tool for tool in tools if tool.name in MODULES] * rounds:
        if tool in outcome.skipped:
            continue
        try:
            output = run(*tool.command("probe"), variables=tool.variables())
        except UnavailableError as error:
            outcome.skipped[tool] = str(error)
            outcome.best.pop(tool, None)
            continue
        sample = Latency(*map(float, output.splitlines()[-1].split()))
        outcome.best[tool] = Latency(*map(min, sample, outcome.best.get(tool, sample)))
    return outcome
