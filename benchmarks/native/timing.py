"""Prints each case's name, its least seconds and the sum of its result's elements, as the other two do."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

import treadle
from benchmarks.native.kernels import SIDE, add, mandelbrot, scramble
from treadle import algorithms, arrays

LARGE, SMALL, SECONDS = 1 << 22, 16, 0.15


def measure(name: str, calls: int, work: Callable[[], object], result: Any) -> None:
    work()
    best, end = float("inf"), time.perf_counter() + SECONDS
    while (start := time.perf_counter()) < end:
        for _ in range(calls):
            work()
        best = min(best, (time.perf_counter() - start) / calls)
    print(name, best, float(np.asarray(result).sum(dtype=np.float64)), sep="\t")


if __name__ == "__main__":
    keys, ordered = (arrays.zeros(LARGE, np.uint32) for _ in range(2))
    x, out, image = arrays.zeros(LARGE), arrays.zeros(LARGE), arrays.zeros(SIDE * SIDE)
    ones, twos = np.ones(SMALL), np.zeros(SMALL)
    large, square, small = treadle.Range(LARGE), treadle.Range(SIDE, SIDE), treadle.Range(SMALL)
    treadle.call_kernel(scramble, large, keys, x)
    measure("mandelbrot", 1, lambda: treadle.call_kernel(mandelbrot, square, image), image)
    measure("add", 1, lambda: treadle.call_kernel(add, large, out, x, x), out)
    measure("inclusive_scan", 1, lambda: algorithms.inclusive_scan(x, out=out), out)
    measure("sort", 1, lambda: algorithms.sort(keys, out=ordered), ordered)
    measure("small launch", 1000, lambda: treadle.call_kernel(add, small, twos, ones, ones), twos)
