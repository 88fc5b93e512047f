"""A histogram with one global atomic for each value, so that every core wants the same cache lines."""

import numpy as np

from benchmarks.case import Array, Case, Compiled, Item, Library, Problem, Suite

SIZE = 2**22
BINS = 256
GROUP = 256


def problem(random: np.random.Generator) -> Problem:
    # Not zeros, so that a form which overwrites the counts shows as wrong.
    counts = np.arange(BINS, dtype=np.int32)
    return Problem((SIZE,), [counts, random.integers(0, BINS, SIZE, np.int32)], group=(GROUP,))


def reference(counts: Array, values: Array) -> Array:
    return counts + np.bincount(values, minlength=BINS)


def kernel(dpex: Library) -> Compiled:
    kapi = dpex.kernel_api

    @dpex.kernel
    def histogram(item: Item, counts: Array, values: Array) -> None:
        kapi.AtomicRef(counts, values[item.get_global_id(0)]).fetch_add(np.int32(1))

    return histogram


def threads(cuda: Library) -> Compiled:
    @cuda.jit
    def histogram(counts: Array, values: Array) -> None:
        cuda.atomic.add(counts, values[cuda.grid(1)], 1)

    return histogram


OPENCL = """
kernel void histogram(global int *restrict counts, global const int *restrict values) {
    atomic_inc(&counts[values[get_global_id(0)]]);
}
"""

DEFINES = f"#define BINS {BINS}\n#define GROUP {GROUP}"

ISPC = """
export void run(uniform int begin, uniform int end, uniform int counts[], uniform const int values[]) {
    uniform int bins[BINS];
    foreach (bin = 0 ... BINS)
        bins[bin] = 0;
    for (uniform const int *uniform next = values + begin * GROUP; next < values + end * GROUP; next += 16)
        for (uniform int i = 0; i < 16; i++)
            bins[next[i]]++;
    for (uniform int bin = 0; bin < BINS; bin++)
        atomic_add_global(&counts[bin], bins[bin]);
}
"""

CASE = Case(
    "histogram i32, 2^22",
    Suite.CONTENDED,
    problem,
    reference,
    kernel,
    OPENCL,
    ispc=DEFINES + ISPC,
    cuda=threads,
)
