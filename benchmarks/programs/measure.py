"""Times programs on Treadle and a rival, which take turns. The rival's results are the reference."""

import pkgutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from benchmarks import tools
from benchmarks.environments import UnavailableError, run
from benchmarks.programs import sources
from benchmarks.programs.runners import NUMBA, NUMPY, STUMPY, TREADLE, Runner
from benchmarks.worker import Worker

TURN_SECONDS = 0.04


class Program(NamedTuple):
    """A function of a module of this package that gives a problem."""

    module: str
    function: str


PROGRAMS = {
    module.name: Program(f"sources.{module.name}", "problem")
    for module in pkgutil.iter_modules(sources.__path__)
}
PRODUCTS = {
    name: Program("products", name)
    for name in ("float64_1024", "float32_1024", "float64_200", "tall_transposed", "matrix_vector")
}
PROFILES = {name: Program("matrix_profiles", name) for name in ("stump", "mstump", "mass")}


class Figures(NamedTuple):
    """One tool on one program, in seconds and bytes."""

    first: float
    memory: float
    warm: float
    cpu: float

    @property
    def compiling(self) -> float:
        return self.first - self.warm


@dataclass
class Pair:
    """The outcome of one program. Where a tool has no figures, `fault` says why."""

    theirs: Figures | None = None
    ours: Figures | None = None
    fault: str = ""

    @property
    def is_our_fault(self) -> bool:
        return self.theirs is not None and self.ours is None

    def gain(self, figure: str) -> float | None:
        """The rival's figure over Treadle's."""
        if self.ours and self.theirs:
            return float(getattr(self.theirs, figure) / getattr(self.ours, figure))
        return None


class Calls(NamedTuple):
    """In seconds."""

    first_parallel_result: float
    serial: float
    parallel: float


@dataclass
class Outcome:
    """Everything that the section measures."""

    strict: dict[str, Pair] = field(default_factory=dict)
    fastmath: dict[str, Pair] = field(default_factory=dict)
    products: dict[str, Pair] = field(default_factory=dict)
    profiles: dict[str, Pair] = field(default_factory=dict)
    calls: dict[tools.Tool, Calls] = field(default_factory=dict)
    skipped: dict[tools.Tool, str] = field(default_factory=dict)
    """Why a tool has no `calls`."""

    @property
    def is_faulty(self) -> bool:
        """Whether Treadle failed, or was wrong, where its rival was not."""
        groups = self.strict, self.fastmath, self.products, self.profiles
        return tools.TREADLE in self.skipped or any(
            p.is_our_fault for group in groups for p in group.values()
        )


def measure(rounds: int) -> Outcome:
    """Only the strict runs have a process each, as their compile times and memory are reported."""
    outcome = Outcome()
    for name, program in PROGRAMS.items():
        outcome.strict |= _compare({name: program}, NUMBA, TREADLE, rounds)
    outcome.fastmath = _compare(PROGRAMS, NUMBA.with_fastmath(), TREADLE.with_fastmath(), rounds)
    outcome.products = _compare(PRODUCTS, NUMPY, TREADLE, rounds)
    if reason := STUMPY.why_missing():
        outcome.profiles = {name: Pair(fault=f"stumpy is {reason}") for name in PROFILES}
    else:
        outcome.profiles = _compare(PROFILES, NUMBA.with_stumpy(), TREADLE.with_stumpy(), rounds)
    for tool in (tools.TREADLE, tools.NUMBA):
        try:
            outcome.calls[tool] = Calls(*map(min, zip(*(_probe(tool) for _ in range(rounds)), strict=True)))
        except UnavailableError as error:
            outcome.skipped[tool] = str(error)
    return outcome


class Entrant:
    """A worker that has made the first call of a program, and its best figures so far."""

    def __init__(self, worker: Worker, program: Program) -> None:
        self.worker = worker
        first, memory = worker.ask("first_call", *program)
        self.figures = Figures(first, memory, float("inf"), float("inf"))

    def check(self, reference: Path) -> None:
        if fault := self.worker.ask("fault", str(reference)):
            raise UnavailableError(f"wrong result: {fault}")

    def take_turn(self) -> None:
        warm, cpu = self.worker.ask("best_times", TURN_SECONDS)
        self.figures = self.figures._replace(
            warm=min(warm, self.figures.warm), cpu=min(cpu, self.figures.cpu)
        )


def _compare(programs: dict[str, Program], rival: Runner, treadle: Runner, rounds: int) -> dict[str, Pair]:
    with closing(Worker(rival)) as theirs, closing(Worker(treadle)) as ours:
        return {name: _pair(name, program, (theirs, ours), rounds) for name, program in programs.items()}


def _pair(name: str, program: Program, workers: Sequence[Worker], rounds: int) -> Pair:
    print(f"timing {name}", file=sys.stderr)
    pair = Pair()

    @contextmanager
    def noting_fault(worker: Worker) -> Iterator[None]:
        """A tool that fails leaves the turns, and takes Treadle with it if it is the reference."""
        try:
            yield
        except UnavailableError as error:
            pair.fault = f"{worker.tool.label}: {error}"
            del entrants[workers.index(worker) :]

    entrants: list[Entrant] = []
    theirs, ours = workers
    with tempfile.NamedTemporaryFile(suffix=".npz") as reference:
        with noting_fault(theirs):
            entrants.append(Entrant(theirs, program))
            theirs.ask("save", reference.name)
        if entrants:
            with noting_fault(ours):
                entrants.append(Entrant(ours, program))
                entrants[-1].check(Path(reference.name))
    for _ in range(rounds):
        for entrant in entrants:
            with noting_fault(entrant.worker):
                entrant.take_turn()
    pair.theirs, pair.ours, *_ = *(entrant.figures for entrant in entrants), None, None
    return pair


def _probe(tool: tools.Tool) -> Calls:
    """Not under `treadle run`, so that the import is timed from nothing."""
    output = run(*tool.command("programs.probe"), variables=tool.variables())
    return Calls(*map(float, output.splitlines()[-1].split()))
