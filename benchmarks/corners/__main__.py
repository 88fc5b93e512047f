"""A quick look at some corners on Treadle, against the peers' times and results from an earlier look."""

import argparse
import json
import sys
from collections.abc import Sequence

from benchmarks.corners import section
from benchmarks.corners.catalogue import FAMILIES, FORMS, RUNNERS, TREADLE
from benchmarks.corners.measure import Row, measure, started
from benchmarks.environments import REPOSITORY
from benchmarks.worker import Worker

SAVED = REPOSITORY / "target/corners"
TURNS = 3


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.corners", description=__doc__)
    known = [*FORMS, *FAMILIES]
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(known)}")
    parser.add_argument("--peers", action="store_true", help="time the peers too, and save their times anew")
    parser.add_argument("--times", action="store_true", help="list each tool's time for each variant")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"no program or family is called {unknown[0]!r}")
    names = [name for name, family in FAMILIES.items() if {name, family} & {*(options.names or known)}]
    with started(RUNNERS) as workers:
        rows = [row for name in names for row in look(name, workers, options.peers)]
    if options.times:
        print(*map(_times, rows), sep="\n", end="\n\n")
    print(*section.tables(rows), sep="\n\n")
    return 1 if section.has_faults(rows) else 0


def look(name: str, workers: Sequence[Worker], with_peers: bool) -> list[Row]:
    """The peers also run if they never have."""
    SAVED.mkdir(parents=True, exist_ok=True)
    saved = SAVED / f"{name}.json"
    if with_peers or not saved.exists():
        for reference in SAVED.glob(f"{name}-*.npz"):
            reference.unlink()
        rows = [*measure(name, workers, SAVED, TURNS)]
        saved.write_text(json.dumps({" ".join(row.variant): row.seconds for row in rows}))
        return rows
    earlier = json.loads(saved.read_text())
    rows = [*measure(name, [worker for worker in workers if worker.tool == TREADLE], SAVED, TURNS)]
    for row in rows:
        row.seconds |= {
            tool: time for tool, time in earlier[" ".join(row.variant)].items() if tool != TREADLE.name
        }
    return rows


def _times(row: Row) -> str:
    times = (
        f"{tool} {time * 1e6:.1f}" + (f" (CPU {row.cpu[tool] * 1e6:.1f})" if tool in row.cpu else "")
        for tool, time in row.seconds.items()
    )
    return f"{' '.join(row.variant):36} µs: {', '.join(times)}"


if __name__ == "__main__":
    sys.exit(main())
