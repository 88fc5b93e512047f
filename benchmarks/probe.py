"""A fresh process that prints the fields of `latency.Latency` for the tool named on its command line.

It imports next to nothing itself, so that the tool pays for every module it needs.
"""

import importlib
import sys
import time
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

SIZE = 16
MODULES = {"treadle": "treadle", "numba": "numba", "numba-dpex": "numba_dpex"}


def add_kernel(item: Any, out: Any, x: Any, y: Any) -> None:
    i = item.get_id(0)
    out[i] = x[i] + y[i]


def multiply_kernel(item: Any, out: Any, x: Any, y: Any) -> None:
    i = item.get_id(0)
    out[i] = x[i] * y[i]


def add_loop(out: Any, x: Any, y: Any) -> None:
    for i in range(out.size):
        out[i] = x[i] + y[i]


def multiply_loop(out: Any, x: Any, y: Any) -> None:
    for i in range(out.size):
        out[i] = x[i] * y[i]


def main(tool: str) -> None:
    start = time.perf_counter()
    library = importlib.import_module(MODULES[tool])
    imported = time.perf_counter() - start

    arrays = importlib.import_module("dpnp") if tool == "numba-dpex" else np
    to_host = getattr(arrays, "asnumpy", np.asarray)
    values = np.arange(float(SIZE))
    out, x, y = (arrays.array(each) for each in (np.zeros(SIZE), values, values + 3))

    def first_launch(kernel: Any, loop: Any, expected: Any) -> tuple[Callable[[], None], float]:
        start = time.perf_counter()
        if tool == "numba":
            launch = partial(library.njit(loop), out, x, y)
        else:
            space = library.Range(SIZE)
            launch = partial(library.call_kernel, library.kernel(kernel), space, out, x, y)
        launch()
        seconds = time.perf_counter() - start
        if not np.array_equal(to_host(out), expected):
            sys.exit(f"wrong result: {out}, not {expected}")
        return launch, seconds

    launch, first = first_launch(add_kernel, add_loop, values + (values + 3))
    memory = _peak_bytes()
    _, later = first_launch(multiply_kernel, multiply_loop, values * (values + 3))
    call = min(timeit.repeat(launch, number=200, repeat=20)) / 200
    print(imported, first, later, call, memory)


def _peak_bytes() -> int:
    # Not `getrusage`, whose figure starts from the parent's.
    with open("/proc/self/status") as status:
        return next(1024 * int(line.split()[1]) for line in status if line.startswith("VmHWM"))


if __name__ == "__main__":
    main(sys.argv[1])
