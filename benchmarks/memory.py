"""Whether memory stays flat. Run as a module, this prints the growth of its own process."""

import ctypes
import gc
import os
import sys
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import NamedTuple

from benchmarks import markdown
from benchmarks.environments import UnavailableError, run
from benchmarks.verdicts import Section, Verdict, met_or_missed

COUNTS = {"launches": 10**7, "functions": 10**4}
# Bounded caches are filled first: by this share of the count, and by so many lambdas of algorithms.
WARMING, LAMBDAS = 0.1, 2000
BOUND = 2 << 20
# Python's own allocator would hide its objects from `mallinfo`, and threads' free blocks would count.
VARIABLES = {"PYTHONMALLOC": "malloc", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0", "TREADLE_CACHE": "0"}


class Usage(NamedTuple):
    """In bytes."""

    resident: int
    allocated: int
    code: int


def section(_: int) -> Section:
    """The workloads take turns, so each has its share of the count."""
    rows, verdicts = [], []
    for kind, total in COUNTS.items():
        print(f"watching memory over {total:,} {kind}", file=sys.stderr)
        target = f"Memory in use grows by at most {BOUND >> 20} MiB over {total:,} {kind}"
        try:
            output = run(sys.executable, "-m", __name__, kind, str(total), variables=os.environ | VARIABLES)
        except UnavailableError as error:
            return Section(["## Memory", f"It failed: {error}"], [Verdict(target)], True)
        growth = Usage(*map(int, output.split()))
        rows.append([f"{total:,} {kind}", *(f"{size / 1024:,.0f}" for size in growth)])
        # Resident memory also has the holes in `malloc`'s heap.
        most = max(growth.allocated + growth.code, 0)
        verdicts.append(Verdict(target, f"{most / 2**20:.2f} MiB", met_or_missed(most <= BOUND)))
    table = markdown.table(["Growth in KiB", "Resident", "Allocated", "Code pages"], rows)
    return Section(["## Memory", table], verdicts, False)


def growth(step: Callable[[], object], warming: int, steps: int) -> Usage:
    """Over `steps`, which follow the `warming` ones."""
    readings = []
    for length in (warming, steps):
        for _ in range(length):
            step()
        readings.append(_usage())
    return Usage(*(after - before for before, after in zip(*readings, strict=True)))


class _MallocTotals(ctypes.Structure):
    _fields_ = (("fields", ctypes.c_int * 10),)


def _usage() -> Usage:
    sys._clear_type_cache()
    gc.collect()
    mallinfo = ctypes.CDLL(None).mallinfo
    mallinfo.restype = _MallocTotals
    totals = mallinfo().fields
    mapped, in_use = totals[4], totals[7]
    code = 0
    for addresses, permissions, *rest in map(str.split, Path("/proc/self/maps").read_text().splitlines()):
        start, end = (int(address, 16) for address in addresses.split("-"))
        is_anonymous = len(rest) == 3
        code += (end - start) * ("x" in permissions and is_anonymous)
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return Usage(pages * os.sysconf("SC_PAGE_SIZE"), mapped + in_use, code)


def _main(kind: str, total: int) -> None:
    from benchmarks.workloads import TEXTS, Workload

    names, numbers = [*TEXTS], count(10_000)
    kept = [Workload(name, 0).run for name in names if kind == "launches"]

    def step() -> None:
        number = next(numbers)
        if kept:
            kept[number % len(kept)]()
        else:
            Workload(names[number % len(names)], number).check()

    for _ in range(0 if kept else LAMBDAS):
        Workload("algorithm", next(numbers)).check()
    print(*growth(step, int(WARMING * total), total))


if __name__ == "__main__":
    _main(sys.argv[1], int(sys.argv[2]))
