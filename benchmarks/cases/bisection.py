"""Binary search of a sorted table: each load's address depends on the load before."""

import numpy as np

from benchmarks.case import Array, Case, Compiled, Item, Library, Problem, Suite, unwritten

NEEDLES = 2**19
ENTRIES = 50_000


def problem(random: np.random.Generator) -> Problem:
    table = np.sort(random.random(ENTRIES, np.float32))
    needles = random.random(NEEDLES, np.float32)
    return Problem((NEEDLES,), [unwritten(NEEDLES, np.int32), table, needles], (ENTRIES,))


def reference(_: Array, table: Array, needles: Array) -> Array:
    return np.searchsorted(table, needles)


def kernel(dpex: Library) -> Compiled:
    @dpex.kernel
    def bisection(item: Item, out: Array, table: Array, needles: Array) -> None:
        i = item.get_id(0)
        needle = needles[i]
        low = 0
        high = table.shape[0]
        while low < high:
            middle = (low + high) // 2
            if table[middle] < needle:
                low = middle + 1
            else:
                high = middle
        out[i] = low

    return bisection


def threads(cuda: Library) -> Compiled:
    @cuda.jit
    def bisection(out: Array, table: Array, needles: Array) -> None:
        i = cuda.grid(1)
        if i >= out.shape[0]:
            return
        needle = needles[i]
        low = 0
        high = table.shape[0]
        while low < high:
            middle = (low + high) // 2
            if table[middle] < needle:
                low = middle + 1
            else:
                high = middle
        out[i] = low

    return bisection


OPENCL = """
kernel void bisection(global int *restrict out, global const float *restrict table,
                      global const float *restrict needles, int entries) {
    size_t i = get_global_id(0);
    float needle = needles[i];
    int low = 0, high = entries;
    while (low < high) {
        int middle = (low + high) >> 1;
        if (table[middle] < needle)
            low = middle + 1;
        else
            high = middle;
    }
    out[i] = low;
}
"""

CASE = Case(
    "binary search f32, 2^19 in 50000", Suite.VARIED, problem, reference, kernel, OPENCL, cuda=threads
)
