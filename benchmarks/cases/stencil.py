"""One step of diffusion on a grid whose border is fixed: streaming, behind a guard."""

from typing import Any

import numpy as np

from benchmarks.case import Array, Case, Compiled, Item, Library, Problem, Suite, Tolerance, unwritten

SIDE = 4096
FIFTH = np.float32(0.2)


def problem(random: np.random.Generator) -> Problem:
    grid = random.random((SIDE, SIDE), np.float32)
    return Problem(grid.shape, [unwritten(grid.shape, np.float32), grid], grid.shape)


def reference(_: Array, a: Array) -> Array:
    out = a.copy()
    out[1:-1, 1:-1] += a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:]
    out[1:-1, 1:-1] *= FIFTH
    return out


def kernel(dpex: Library) -> Compiled:
    @dpex.kernel
    def stencil(item: Item, out: Array, a: Array) -> None:
        i = item.get_id(0)
        j = item.get_id(1)
        if 0 < i < a.shape[0] - 1 and 0 < j < a.shape[1] - 1:
            out[i, j] = FIFTH * (a[i, j] + a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1])
        else:
            out[i, j] = a[i, j]

    return stencil


def threads(cuda: Library) -> Compiled:
    @cuda.jit
    def stencil(out: Array, a: Array) -> None:
        j, i = cuda.grid(2)
        if i >= out.shape[0] or j >= out.shape[1]:
            return
        if 0 < i < a.shape[0] - 1 and 0 < j < a.shape[1] - 1:
            out[i, j] = FIFTH * (a[i, j] + a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1])
        else:
            out[i, j] = a[i, j]

    return stencil


def numba(nb: Library) -> Compiled:
    @nb.njit(parallel=True)
    def stencil(out: Array, a: Array) -> None:
        height, width = a.shape
        for j in range(width):
            out[0, j] = a[0, j]
            out[-1, j] = a[-1, j]
        for i in nb.prange(1, height - 1):
            out[i, 0] = a[i, 0]
            for j in range(1, width - 1):
                out[i, j] = FIFTH * (a[i, j] + a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1])
            out[i, -1] = a[i, -1]

    return stencil


def taichi(ti: Library) -> Compiled:
    field: Any = ti.template()

    @ti.kernel
    def stencil(out: field, a: field):  # type: ignore[no-untyped-def]
        for i, j in a:
            if 0 < i < a.shape[0] - 1 and 0 < j < a.shape[1] - 1:
                out[i, j] = 0.2 * (a[i, j] + a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1])
            else:
                out[i, j] = a[i, j]

    return stencil


OPENCL = """
kernel void stencil(global float *restrict out, global const float *restrict a,
                    int height, int width) {
    int i = get_global_id(1), j = get_global_id(0), at = i * width + j;
    float value = a[at];
    if (0 < i && i < height - 1 && 0 < j && j < width - 1)
        value = 0.2f * (value + a[at - width] + a[at + width] + a[at - 1] + a[at + 1]);
    out[at] = value;  // One store for both branches needs no mask.
}
"""

ISPC = """
export void run(uniform int begin, uniform int end, uniform float out[], uniform const float a[],
                uniform int height, uniform int width) {
    for (uniform int i = begin; i < end; i++) {
        uniform int first = i * width;
        uniform int last = first + width - 1;
        if (0 < i && i < height - 1) {
            foreach (at = first + 1 ... last)
                out[at] = 0.2f * (a[at] + a[at - width] + a[at + width] + a[at - 1] + a[at + 1]);
            out[first] = a[first];
            out[last] = a[last];
        } else {
            foreach (at = first ... last + 1)
                out[at] = a[at];
        }
    }
}
"""

# The factor keeps the compiler from calling `memcpy`, which may store in a different way.
MEMORY = """
void run(int begin, int end, float *restrict out, const float *restrict a, int height, int width) {
    for (long at = (long)begin * width; at < (long)end * width; at++)
        out[at] = 0.2f * a[at];
}
"""

CASE = Case(
    "5-point stencil f32, 4096²",
    Suite.CLASSIC,
    problem,
    reference,
    kernel,
    OPENCL,
    numba,
    taichi,
    ISPC,
    memory=MEMORY,
    bytes_moved=8 * SIDE**2,
    tolerance=Tolerance(relative=1e-6),
    cuda=threads,
)
