"""BLAS's `y += a * x`: nothing but memory traffic."""

from typing import Any

import numpy as np

from benchmarks.case import Array, Case, Compiled, Item, Library, Problem, Suite, Tolerance

SIZE = 2**25


def problem(random: np.random.Generator) -> Problem:
    y, x = random.random((2, SIZE), np.float32)
    return Problem((SIZE,), [y, x, np.float32(2.5)])


def reference(y: Array, x: Array, a: float) -> Array:
    return a * x + y


def kernel(dpex: Library) -> Compiled:
    @dpex.kernel
    def saxpy(item: Item, y: Array, x: Array, a: float) -> None:
        i = item.get_id(0)
        y[i] = a * x[i] + y[i]

    return saxpy


def threads(cuda: Library) -> Compiled:
    @cuda.jit
    def saxpy(y: Array, x: Array, a: float) -> None:
        i = cuda.grid(1)
        if i >= y.shape[0]:
            return
        y[i] = a * x[i] + y[i]

    return saxpy


def numba(nb: Library) -> Compiled:
    @nb.njit(parallel=True)
    def saxpy(y: Array, x: Array, a: float) -> None:
        for i in nb.prange(y.size):
            y[i] = a * x[i] + y[i]

    return saxpy


def taichi(ti: Library) -> Compiled:
    field: Any = ti.template()

    @ti.kernel
    def saxpy(y: field, x: field, a: float):  # type: ignore[no-untyped-def]
        for i in y:
            y[i] = a * x[i] + y[i]

    return saxpy


OPENCL = """
kernel void saxpy(global float *restrict y, global const float *restrict x, float a) {
    size_t i = get_global_id(0);
    y[i] = a * x[i] + y[i];
}
"""

ISPC = """
export void run(uniform int begin, uniform int end,
                uniform float y[], uniform const float x[], uniform float a) {
    foreach (i = begin ... end)
        y[i] = a * x[i] + y[i];
}
"""

MEMORY = """
void run(int begin, int end, float *restrict y, const float *restrict x, float a) {
    for (long i = begin; i < end; i++)
        y[i] += x[i];
}
"""

CASE = Case(
    "saxpy f32, 2^25",
    Suite.CLASSIC,
    problem,
    reference,
    kernel,
    OPENCL,
    numba,
    taichi,
    ISPC,
    memory=MEMORY,
    bytes_moved=12 * SIZE,
    tolerance=Tolerance(relative=1e-6),
    cuda=threads,
)
