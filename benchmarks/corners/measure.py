"""Times each variant of the programs, with the tools taking turns."""

import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.corners.catalogue import FAMILIES, FORMS, TREADLE, Variant, variants
from benchmarks.environments import UnavailableError
from benchmarks.tools import Tool
from benchmarks.worker import Worker

TURN_SECONDS = {"small": 0.004, "large": 0.02}


@dataclass
class Row:
    """The outcome of one variant, by the tools' names."""

    variant: Variant
    seconds: dict[str, float] = field(default_factory=dict)
    cpu: dict[str, float] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)

    @property
    def rival(self) -> str | None:
        """The fastest peer."""
        return min(self.seconds.keys() - {TREADLE.name}, key=self.seconds.__getitem__, default=None)

    @property
    def gain(self) -> float | None:
        ours = self.seconds.get(TREADLE.name)
        return self.seconds[self.rival] / ours if ours and self.rival else None


@contextmanager
def started(tools: Iterable[Tool]) -> Iterator[list[Worker]]:
    with ExitStack() as stack:
        yield [stack.enter_context(closing(Worker(tool))) for tool in tools]


def measure(name: str, workers: Sequence[Worker], references: Path, rounds: int) -> Iterator[Row]:
    """Results are checked against those in the folder. Where it has none, a peer's are put there."""
    print(f"timing {name}", file=sys.stderr)
    able = [worker for worker in workers if worker.tool.name in FORMS[FAMILIES[name]]]
    for variant in variants(name):
        row = Row(variant)
        reference = references / f"{name}-{variant.size}.npz"
        right = [worker for worker in able if _prepare(row, worker, reference)]
        for worker in right * rounds:
            _take_turn(row, worker)
        if row.seconds or row.faults:
            yield row


def _prepare(row: Row, worker: Worker, reference: Path) -> bool:
    """Whether the tool has the variant, and gets it right."""
    try:
        if not worker.ask("prepare", *row.variant):
            return False
        if reference.exists():
            if fault := worker.ask("fault", str(reference)):
                raise UnavailableError(f"wrong result: {fault}")
        elif worker.tool.name != TREADLE.name:
            worker.ask("save", str(reference))
    except UnavailableError as error:
        row.faults[worker.tool.name] = str(error)
        return False
    return True


def _take_turn(row: Row, worker: Worker) -> None:
    tool = worker.tool.name
    if tool in row.faults:
        return
    try:
        times = worker.ask("best_times", TURN_SECONDS[row.variant.size])
        for best, time in zip((row.seconds, row.cpu), times, strict=True):
            best[tool] = min(time, best.get(tool, math.inf))
    except UnavailableError as error:
        row.faults[tool] = str(error)
        row.seconds.pop(tool, None)
