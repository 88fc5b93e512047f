"""The short form of `python -m benchmarks --sections memory`."""

import pytest

MEASURING = """
        from benchmarks.memory import growth

        numbers = itertools.count()
"""


@pytest.fixture
def grown(script):
    """The bytes, allocated and of code, of each growth that the text prints."""

    def grown(text):
        lines = script(MEASURING + text, PYTHONMALLOC="malloc", GLIBC_TUNABLES="glibc.malloc.tcache_count=0")
        return [max(map(int, line.split()[1:])) for line in lines]

    return grown


def test_launches_and_failures_leave_nothing(grown):
    text = """
        @njit
        def fails(n):
            return [np.ones(n)][0][n]

        def step():
            for workload in workloads:
                workload.run()
            try:
                fails(next(numbers) % 500)
            except IndexError:
                pass

        workloads = [Workload(name, 0) for name in NAMES]
        print(*growth(step, 2000, 4000))
    """
    # The least that `malloc` gives is 32 bytes.
    assert grown(text)[0] < 4000 * 8


def test_dropped_functions_leave_nothing(grown):
    text = """
        names = ["kernel", "cuda.jit", "prange", "ufunc"]

        def step():
            number = next(numbers)
            Workload(names[number % 4], 1000 + number).check()

        print(*growth(step, 40, 128))
    """
    # A function's text alone is larger, as is each part of its code.
    assert grown(text)[0] < 128 * 200


def test_the_texts_of_files_that_come_and_go_are_forgotten(grown):
    text = """
        def step():
            number = next(numbers)
            for name in (f"{sys.argv[0]}.{number:04}", f"{sys.argv[0]}.edited"):
                with open(name, "w") as file:
                    file.write(text := f"@njit\\ndef f(): return {number} {'#' * (1000 + number % 2)}")
                exec(compile(text, name, "exec"), {"njit": njit})
            os.remove(f"{sys.argv[0]}.{number:04}")

        print(*growth(step, 300, 300))
    """
    assert grown(text)[0] < 300 * 200
