"""Steps of the Collatz sequence: 64-bit integers, in a loop whose length no neighbour shares."""

import numpy as np

from benchmarks.case import Array, Case, Compiled, Item, Library, Problem, Suite, unwritten

SIZE = 2**17


def problem(random: np.random.Generator) -> Problem:
    return Problem((SIZE,), [unwritten(SIZE, np.int32), random.integers(1, 10**6, SIZE)])


def reference(out: Array, starts: Array) -> Array:
    steps = np.zeros_like(out)
    live, n = np.arange(SIZE), starts
    while live.size:
        live, n = live[n != 1], n[n != 1]
        n = np.where(n & 1, 3 * n + 1, n >> 1)
        steps[live] += 1
    return steps


def kernel(dpex: Library) -> Compiled:
    @dpex.kernel
    def collatz(item: Item, out: Array, starts: Array) -> None:
        i = item.get_id(0)
        n = starts[i]
        steps = 0
        while n != 1:
            if n % 2 == 0:
                n //= 2
            else:
                n = 3 * n + 1
            steps += 1
        out[i] = steps

    return collatz


def threads(cuda: Library) -> Compiled:
    @cuda.jit
    def collatz(out: Array, starts: Array) -> None:
        i = cuda.grid(1)
        if i >= out.shape[0]:
            return
        n = starts[i]
        steps = 0
        while n != 1:
            if n % 2 == 0:
                n //= 2
            else:
                n = 3 * n + 1
            steps += 1
        out[i] = steps

    return collatz


OPENCL = """
kernel void collatz(global int *restrict out, global const long *restrict starts) {
    size_t i = get_global_id(0);
    int steps = 0;
    for (long n = starts[i]; n != 1; steps++)
        n = n & 1 ? 3 * n + 1 : n >> 1;
    out[i] = steps;
}
"""

CASE = Case("Collatz steps i64, 2^17", Suite.VARIED, problem, reference, kernel, OPENCL, cuda=threads)
