"""A quick look at some programs on Treadle, against the rival's figures and results from an earlier look."""

import argparse
import json
import sys
from contextlib import closing
from pathlib import Path
from statistics import geometric_mean

from benchmarks.environments import REPOSITORY, UnavailableError
from benchmarks.programs.measure import PRODUCTS, PROFILES, PROGRAMS, Entrant, Figures
from benchmarks.programs.runners import NUMBA, NUMPY, TREADLE, Runner
from benchmarks.worker import Worker

SAVED = REPOSITORY / "target/programs"
EVERYTHING = PROGRAMS | PRODUCTS | PROFILES
TURNS = 5


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.programs", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(EVERYTHING)}")
    parser.add_argument("--fastmath", action="store_true", help="set it on both tools")
    parser.add_argument("--rival", action="store_true", help="time only the rival, and save its figures anew")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in EVERYTHING]:
        parser.error(f"no program is called {unknown[0]!r}")
    SAVED.mkdir(parents=True, exist_ok=True)
    status, gains = 0, []
    for name in options.names or PROGRAMS:
        saved = SAVED / f"{name}{'-fastmath' * options.fastmath}.json"
        try:
            if options.rival or not saved.exists():
                rival = NUMPY if name in PRODUCTS else NUMBA
                saved.write_text(json.dumps(_run(name, rival, options.fastmath, saved.with_suffix(".npz"))))
            theirs = Figures(*json.loads(saved.read_text()))
            if options.rival:
                print(f"{name:20} {_show(theirs)}", flush=True)
                continue
            ours = _run(name, TREADLE, options.fastmath, saved.with_suffix(".npz"))
            gains.append(theirs.warm / ours.warm)
            print(f"{name:20} {gains[-1]:5.2f}x  {_show(ours)}  | rival {_show(theirs)}", flush=True)
        except UnavailableError as error:
            print(f"{name:20} {error}", flush=True)
            status = 1
    if len(gains) > 1:
        print(f"geometric mean of {len(gains)}: {geometric_mean(gains):.2f}x")
    return status


def _run(name: str, runner: Runner, fastmath: bool, reference: Path) -> Figures:
    runner = runner.with_fastmath() if fastmath else runner
    with closing(Worker(runner.with_stumpy() if name in PROFILES else runner)) as worker:
        entrant = Entrant(worker, EVERYTHING[name])
        if runner == TREADLE:
            entrant.check(reference)
        else:
            worker.ask("save", str(reference))
        for _ in range(TURNS):
            entrant.take_turn()
        return entrant.figures


def _show(figures: Figures) -> str:
    return (
        f"{figures.warm * 1e3:6.2f} ms (CPU {figures.cpu * 1e3:6.2f}), "
        f"compile {figures.compiling * 1e3:5.0f} ms, {figures.memory / 2**20:3.0f} MiB"
    )


if __name__ == "__main__":
    sys.exit(main())
