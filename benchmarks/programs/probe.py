"""A fresh process that prints the fields of `measure.Calls` for the tool named on its command line."""

import importlib
import sys
import time
import timeit
from functools import partial
from typing import Any

import numpy as np

from benchmarks.probe import SIZE, add_loop


def main(tool: str) -> None:
    x = np.arange(float(SIZE))
    y, out = x + 3, np.zeros(SIZE)
    start = time.perf_counter()
    library = importlib.import_module(tool)
    prange = library.prange

    def add_in_parallel(out: Any, x: Any, y: Any) -> None:
        for i in prange(out.size):
            out[i] = x[i] + y[i]

    parallel = partial(library.njit(parallel=True)(add_in_parallel), out, x, y)
    parallel()
    first_result = time.perf_counter() - start
    if not np.array_equal(out, x + y):
        sys.exit(f"wrong result: {out}, not {x + y}")
    serial = partial(library.njit(add_loop), out, x, y)
    print(
        first_result, *(min(timeit.repeat(call, number=200, repeat=20)) / 200 for call in (serial, parallel))
    )


if __name__ == "__main__":
    main(sys.argv[1])
