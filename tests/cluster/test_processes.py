"""`multiprocessing`, joblib, and each process's share of the machine."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import treadle

POOLS = """
    import multiprocessing, pickle
    from collections import namedtuple
    import numpy as np
    from numba import cuda, njit, prange, vectorize

    SCALE = 1
    Pair = namedtuple("Pair", "n total")

    class Refused(Exception):
        pass

    @njit(parallel=True)
    def work(n):
        if n < 0:
            raise Refused("negative")
        total = 0
        for i in prange(n):
            total += SCALE * i
        return Pair(n, total)

    if __name__ == "__main__":
        assert work(10**6).total == 499999500000 and pickle.loads(pickle.dumps(work)) is work
        shift = 5
        shifted = vectorize(lambda x: x + shift)
        for method in ("fork", "spawn"):
            with multiprocessing.get_context(method).Pool(1) as pool:
                for SCALE in (1, 2):
                    results = pool.map(work, [3, 10**6])
                    assert results == [(3, 3 * SCALE), (10**6, 499999500000 * SCALE)]
                    assert type(results[0]) is Pair
                try:
                    pool.apply(work, [-1])
                except Refused:
                    print(method, *pool.map(shifted, np.eye(2, dtype=int)))
"""


def test_pools_under_treadle_run(script):
    assert script(POOLS, "-m", "treadle", "run") == ["fork [6 5] [5 6]", "spawn [6 5] [5 6]"]


def test_each_child_of_a_fork_draws_its_own_numbers(script):
    text = """
        import os, random, numpy as np, treadle
        draw = treadle.njit(lambda: (np.random.random(), random.random()))
        draw()
        for _ in range(2):
            if os.fork() == 0:
                print(*draw(), sep="\\n", flush=True)
                os._exit(0)
            os.wait()
        print(*draw(), sep="\\n")
    """
    assert len(set(script(text))) == 6


def test_joblib(script):
    pytest.importorskip("joblib")
    text = """
        import joblib, numpy as np, treadle
        SCALE = 2
        work = treadle.njit(lambda x, i: (SCALE * x[i], treadle.get_num_threads()))
        # So large an array comes as a read-only map of a file.
        x = np.arange(300_000)
        with joblib.parallel_config("loky", inner_max_num_threads=1):
            print(*joblib.Parallel(2)(joblib.delayed(work)(x, i) for i in range(3)))
    """
    assert script(text) == ["(0, 1) (2, 1) (4, 1)"]


def usual_threads():
    """Asked on a new thread, since an earlier test may have set this one's number."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(treadle.get_num_threads).result()


@pytest.fixture
def cores(monkeypatch):
    for name in ("TREADLE_NUM_THREADS", "OMP_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    return usual_threads()


@pytest.mark.parametrize("value, most", [("1", 1), (" 1, 8", 1), ("9999", None), ("0", None), ("many", None)])
def test_omp_num_threads_is_a_limit(cores, monkeypatch, value, most):
    monkeypatch.setenv("OMP_NUM_THREADS", value)
    assert usual_threads() == (most or cores)
    monkeypatch.setenv("TREADLE_NUM_THREADS", "3")
    assert usual_threads() == 3


def test_a_program_can_ask_for_more_than_omp_num_threads(cores, script, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    text = """
        import os, numba

        @numba.njit(parallel=True)
        def work(n):
            total = 0.0
            for i in numba.prange(n):
                total += i**0.5
            return numba.get_num_threads() + int(total < 0)

        before = len(os.listdir("/proc/self/task"))
        for _ in range(2):
            print(work(10**7), len(os.listdir("/proc/self/task")) - before)
            numba.set_num_threads(numba.config.NUMBA_NUM_THREADS)
    """
    assert script(text, "-m", "treadle", "run") == ["1 0", f"{cores} {cores - 1}"]


def test_affinity_is_followed_by_code_that_is_compiled_already(cores, script):
    text = """
        import os, numpy as np, treadle

        @treadle.njit(parallel=True)
        def threads():
            seen = np.zeros(10**6, np.int64)
            for i in treadle.prange(len(seen)):
                seen[i] = treadle.get_thread_id()
            return treadle.get_num_threads(), seen.max()

        print(threads()[0], flush=True)
        if (child := os.fork()) != 0:
            os.waitpid(child, 0)
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        if child:
            print(treadle.get_num_threads())
        print(*threads(), len(os.listdir("/proc/self/task")) if child == 0 else "parent")
    """
    assert script(text) == [str(cores), "1 0 1", "1", "1 0 parent"]


def test_the_count_is_within_the_cgroup_s_quota(cores):
    limit = Path("/sys/fs/cgroup/cpu.max")
    quota, period = limit.read_text().split() if limit.exists() else ("max", "")
    paid_for = cores if quota == "max" else max(1, int(quota) // int(period))
    assert 1 <= cores <= min(paid_for, len(os.sched_getaffinity(0)))
