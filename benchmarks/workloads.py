"""A small program for each interface, which the `memory` section and `tests/load` run over and over."""

from collections.abc import Callable
from textwrap import dedent

import numpy as np

import treadle
from treadle import algorithms, cuda

# Each sets `result()` to give `x + NUMBER`.
TEXTS = {
    "kernel": """
        @treadle.kernel
        def add(item, out, x):
            out[item.get_id(0)] = x[item.get_id(0)] + NUMBER

        def result():
            treadle.call_kernel(add, treadle.Range(x.size), out, x)
            return out
    """,
    "cuda.jit": """
        @cuda.jit
        def add(out, x):
            tile, i = cuda.shared.array(16, np.float64), cuda.threadIdx.x
            tile[15 - i] = x[cuda.grid(1)] + NUMBER
            cuda.syncthreads()
            out[cuda.grid(1)] = tile[15 - i]

        def result():
            add[x.size // 16, 16](out, x)
            return out
    """,
    "prange": """
        @treadle.njit(parallel=True, nogil=True)
        def add(x):
            out = np.empty_like(x)
            for i in treadle.prange(x.size):
                out[i] = x[i] + NUMBER
            return out

        def result():
            return add(x)
    """,
    "lists": """
        @treadle.njit(nogil=True)
        def add(x, numbers):
            sums = []
            for value in x:
                sums.append(value + numbers[0] + NUMBER)
            return sums

        def result():
            return add(x, [0])
    """,
    "ufunc": """
        @treadle.vectorize
        def add(value):
            return value + NUMBER

        def result():
            return add(x)
    """,
    "algorithm": """
        def result(zero=0.0):
            return algorithms.transform(x, lambda value: value + zero + NUMBER)
    """,
    "sort and product": """
        @treadle.njit(nogil=True)
        def add(x, identity):
            return (np.sort(x[::-1]).reshape(-1, 16) @ identity).ravel() + NUMBER

        def result(identity=np.eye(16)):
            return add(x, identity)
    """,
    "arrays": """
        def result():
            placed = treadle.empty(x.size)
            placed[::-1] = (x + NUMBER)[::-1]
            return treadle.asnumpy(placed)
    """,
}
# These follow `TREADLE_DEVICE`.
ON_DEVICES = ("kernel", "cuda.jit", "algorithm", "arrays")


class Workload:
    """New functions, whose code differs with `number`. `size` is a multiple of 16."""

    def __init__(self, name: str, number: int, size: int = 16) -> None:
        x, text = np.arange(float(size)), dedent(TEXTS[name]).replace("NUMBER", str(number))
        module = treadle.from_source(text, np=np, cuda=cuda, algorithms=algorithms, x=x, out=np.zeros(size))
        self.run: Callable[[], object] = module.result
        self._expected = x + number

    def check(self) -> None:
        if not np.array_equal(np.asarray(self.run()), self._expected):
            raise AssertionError(f"wrong result: {self.run()}")
