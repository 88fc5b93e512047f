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
MODULES = {
    "treadle": "treadle",
    "numba": "numba",
    "numba-dpex": "numba_dpex",
    "treadle-cuda": "treadle.cuda",
    "numba-cuda": "numba.cuda",
}
LAUNCHES = 200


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


def cuda_kernels(cuda: Any) -> list[Callable[..., None]]:
    def add(out: Any, x: Any, y: Any) -> None:
        i = cuda.grid(1)
        if i < out.size:
            out[i] = x[i] + y[i]

    def multiply(out: Any, x: Any, y: Any) -> None:
        i = cuda.grid(1)
        if i < out.size:
            out[i] = x[i] * y[i]

    return [add, multiply]


def main(tool: str) -> None:
    start = time.perf_counter()
    library = importlib.import_module(MODULES[tool])
    imported = time.perf_counter() - start

    upload: Callable[[Any], Any] = np.array
    download: Callable[[Any], Any] = np.asarray
    functions: list[Callable[..., None]] = (
        [add_loop, multiply_loop] if tool == "numba" else [add_kernel, multiply_kernel]
    )
    is_cuda = tool.endswith("-cuda")
    wait = library.synchronize if is_cuda else lambda: None
    if is_cuda:
        upload, download = library.to_device, lambda array: array.copy_to_host()
        functions = cuda_kernels(library)
    elif tool == "numba-dpex":
        dpnp = importlib.import_module("dpnp")
        upload, download = dpnp.array, dpnp.asnumpy
    values = np.arange(float(SIZE))
    out, x, y = map(upload, (np.zeros(SIZE), values, values + 3))

    def first_launch(function: Any, expected: Any) -> tuple[Callable[[], None], float]:
        start = time.perf_counter()
        if is_cuda:
            launch = partial(library.jit(function)[1, SIZE], out, x, y)
        elif tool == "numba":
            launch = partial(library.njit(function), out, x, y)
        else:
            space = library.Range(SIZE)
            launch = partial(library.call_kernel, library.kernel(function), space, out, x, y)
        launch()
        wait()
        seconds = time.perf_counter() - start
        if not np.array_equal(download(out), expected):
            sys.exit(f"wrong result: {out}, not {expected}")
        return launch, seconds

    launch, first = first_launch(functions[0], values + (values + 3))
    memory = peak_bytes()
    _, later = first_launch(functions[1], values * (values + 3))
    call = min(timeit.repeat(launch, setup=wait, number=LAUNCHES, repeat=20)) / LAUNCHES
    print(imported, first, later, call, memory)


def peak_bytes() -> int:
    # Not `getrusage`, whose figure starts from the parent's.
    with open("/proc/self/status") as status:
        return next(1024 * int(line.split()[1]) for line in status if line.startswith("VmHWM"))


if __name__ == "__main__":
    main(sys.argv[1])
