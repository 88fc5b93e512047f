"""How a compute-bound job scales from one Dask worker to two."""

import pickle
import sys
import time
import timeit
from contextlib import ExitStack
from typing import Any

import numpy as np

from benchmarks import markdown
from benchmarks.markdown import number
from benchmarks.verdicts import Section, Verdict, met_or_missed

SIDE, BLOCKS, STEPS = 2048, 32, 4000
BOUND = 1.7
TARGET = "Two one-thread Dask workers reach 1.7x of one"


def section(rounds: int) -> Section:
    import dask.array
    import distributed

    print("timing Dask", file=sys.stderr)
    # Dask annotates only some of its functions.
    da: Any = dask.array
    cluster: Any = distributed
    escape = _escape()
    # Each block takes rows from all over the picture, so that the blocks are equal work.
    rows = np.linspace(-1.2, 1.2, SIDE).reshape(-1, BLOCKS).T.ravel()
    expected, best, is_right = escape(rows).sum(), [float("inf")] * 2, True
    with ExitStack() as stack:
        options: dict[str, object] = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
        clusters = [stack.enter_context(cluster.LocalCluster(n_workers=n, **options)) for n in (1, 2)]
        clients = [stack.enter_context(cluster.Client(it, set_as_default=False)) for it in clusters]
        for client in clients:
            client.run(escape, rows[:1])
        for _ in range(rounds):
            for side, client in enumerate(clients):
                start = time.perf_counter()
                # A new name each time, so that no result is remembered.
                blocks = da.from_array(rows, SIDE // BLOCKS, name=False)
                total = client.compute(blocks.map_blocks(escape, meta=np.empty(0, int)).sum()).result()
                best[side] = min(best[side], time.perf_counter() - start)
                is_right &= total == expected
    if not is_right:
        return Section(["## Dask", "The result was wrong."], [Verdict(TARGET)], True)
    data = pickle.dumps(escape)
    times = {
        "One worker": best[0],
        "Two workers": best[1],
        "Pickling the function": min(timeit.repeat(lambda: pickle.dumps(escape), number=1, repeat=200)),
        "Loading it again": min(timeit.repeat(lambda: pickle.loads(data), number=1, repeat=200)),
    }
    table = markdown.table(["", "ms"], [[name, number(seconds * 1e3)] for name, seconds in times.items()])
    gain = best[0] / best[1]
    return Section(["## Dask", table], [Verdict(TARGET, f"{gain:.2f}x", met_or_missed(gain >= BOUND))], False)


def _escape() -> Any:
    import treadle

    @treadle.njit(nogil=True)
    def escape(rows: Any) -> Any:
        """The steps taken in each row."""
        totals = np.zeros(len(rows), np.int64)
        for i, y in enumerate(rows):
            for j in range(SIDE):
                c, z, steps = complex(3 * j / SIDE - 2, y), 0j, 0
                while steps < STEPS and z.real * z.real + z.imag * z.imag <= 4:
                    z, steps = z * z + c, steps + 1
                totals[i] += steps
        return totals

    return escape
