"""A lack of memory is a `MemoryError`, after which all works."""

import numpy as np
import pytest

import treadle
from treadle import algorithms, njit

HUGE = 2**45
SQUARE = np.broadcast_to(1.0, (2**22, 2**22))


@pytest.mark.parametrize(
    "call",
    [
        lambda: njit(lambda n: [0] * n)(HUGE),
        lambda: njit(lambda n: [0] * n)(2**62),
        lambda: njit(parallel=True)(lambda n: sum([np.ones(n + i)[i] for i in treadle.prange(9)]))(HUGE),
        lambda: njit(lambda x: np.sort(x))(SQUARE),
        lambda: njit(lambda x: x @ x[0])(np.broadcast_to(1.0, (2, HUGE))),
        lambda: njit(lambda x: np.linalg.det(x))(SQUARE),
        lambda: treadle.vectorize(lambda x: x + 1)(SQUARE),
        lambda: algorithms.sort(algorithms.counting(HUGE)),
        lambda: treadle.empty(HUGE),
    ],
    ids=["list", "overflow", "prange", "sort", "product", "determinant", "ufunc", "algorithm", "array"],
)
def test_an_absurd_size(call):
    with pytest.raises(MemoryError):
        call()


LIMITING = """
        import resource

        REFUSED = 3

        def limited(mebibytes, work):
            with open("/proc/self/statm") as sizes:
                used = int(sizes.read().split()[0]) * resource.getpagesize()
            before = resource.getrlimit(resource.RLIMIT_AS)
            resource.setrlimit(resource.RLIMIT_AS, (used + int(mebibytes * 2**20), before[1]))
            try:
                work()
            except MemoryError:
                resource.setrlimit(resource.RLIMIT_AS, before)
                warm.check()
                return REFUSED

        def outcomes(work, limits):
            return sorted({in_child(limited, limit, work) for limit in limits})

        warm = Workload("prange", 1, 2**16)
        warm.check()
"""


def test_compiling_and_starting_threads_under_a_limit(script):
    text = f"""{LIMITING}
        for name in ("kernel", "prange", "algorithm"):
            Workload(name, 0).check()
            print(*outcomes(Workload(name, 2, 2**16).check, [0, 2, 20, 50, 53, 56, 200]))
    """
    assert script(text) == ["0 3"] * 3


def test_running_under_a_limit(script):
    text = f"""{LIMITING}
        @cuda.jit
        def grid(x):
            cuda.cg.this_grid().sync()
            x[cuda.grid(1)] = 1

        rng = np.random.default_rng(0)
        cases = {{
            "a list in": (njit(lambda items: len(items)), lambda n: [0.5] * n, 2**20),
            "lists in": (njit(lambda items: len(items)), lambda n: [[0.5] for _ in range(n)], 2**14),
            "a list out": (njit(lambda n: [i + 0.5 for i in range(n)]), int, 2**19),
            "small arrays": (njit(lambda n: len([np.ones(i % 9) for i in range(n)])), int, 2**17),
            "sort": (njit(parallel=True)(lambda x: np.argsort(x)), rng.random, 2**19),
            "product": (njit(lambda x: x[::2, ::2] @ x[::2, ::2]), lambda n: np.ones((n, n)), 600),
            "solve": (njit(lambda x: np.linalg.inv(x)), np.eye, 300),
            "threads": (lambda x: grid[x.size, 1](x), np.zeros, 40),
        }}
        for name, (function, make, size) in cases.items():
            function(make(4))
            argument = make(size)
            print(*outcomes(lambda: function(argument) is None, [0, 8, 40, 70, 4000]))
    """
    # Each thread's arena would be a reserve of 64 MiB.
    assert script(text, MALLOC_ARENA_MAX="1") == ["0 3"] * 8
