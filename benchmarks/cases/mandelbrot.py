"""Escape times: a chain of dependent arithmetic, in a loop that neighbours leave at different times."""

from typing import Any

import numpy as np

from benchmarks.case import Array, Case, Compiled, Item, Library, Problem, Suite, Tolerance, unwritten

SIDE = 1024


def problem(_: np.random.Generator) -> Problem:
    view = [np.float64(-2.0), np.float64(-1.5), np.float64(3.0 / SIDE)]
    out = unwritten((SIDE, SIDE), np.int32)
    return Problem(out.shape, [out, *view, np.int32(256)], (SIDE,))


def reference(out: Array, left: float, top: float, step: float, limit: int) -> Array:
    counts = np.full_like(out, limit)
    # A band at a time stays in the cache.
    for rows in np.split(np.arange(SIDE), 32):
        c = (left + step * np.arange(SIDE) + 1j * (top + step * rows[:, None])).ravel()
        z = np.zeros_like(c)
        live = rows[0] * SIDE + np.arange(c.size)
        for count in range(limit):
            inside = z.real**2 + z.imag**2 <= 4.0
            counts.flat[live[~inside]] = count
            live, c, z = live[inside], c[inside], (z * z + c)[inside]
    return counts


def kernel(dpex: Library) -> Compiled:
    @dpex.kernel
    def mandelbrot(item: Item, out: Array, left: float, top: float, step: float, limit: int) -> None:
        i = item.get_id(0)
        j = item.get_id(1)
        cx = left + step * j
        cy = top + step * i
        x = 0.0
        y = 0.0
        count = 0
        while count < limit and x * x + y * y <= 4.0:
            x, y = x * x - y * y + cx, 2.0 * x * y + cy
            count += 1
        out[i, j] = count

    return mandelbrot


def threads(cuda: Library) -> Compiled:
    @cuda.jit
    def mandelbrot(out: Array, left: float, top: float, step: float, limit: int) -> None:
        j, i = cuda.grid(2)
        if i >= out.shape[0] or j >= out.shape[1]:
            return
        cx = left + step * j
        cy = top + step * i
        x = 0.0
        y = 0.0
        count = 0
        while count < limit and x * x + y * y <= 4.0:
            x, y = x * x - y * y + cx, 2.0 * x * y + cy
            count += 1
        out[i, j] = count

    return mandelbrot


def numba(nb: Library) -> Compiled:
    @nb.njit(parallel=True)
    def mandelbrot(out: Array, left: float, top: float, step: float, limit: int) -> None:
        for i in nb.prange(out.shape[0]):
            for j in range(out.shape[1]):
                cx = left + step * j
                cy = top + step * i
                x = 0.0
                y = 0.0
                count = 0
                while count < limit and x * x + y * y <= 4.0:
                    x, y = x * x - y * y + cx, 2.0 * x * y + cy
                    count += 1
                out[i, j] = count

    return mandelbrot


def taichi(ti: Library) -> Compiled:
    field: Any = ti.template()

    @ti.kernel
    def mandelbrot(out: field, left: float, top: float, step: float, limit: int):  # type: ignore[no-untyped-def]
        for i, j in out:
            cx = left + step * j
            cy = top + step * i
            x = 0.0
            y = 0.0
            count = 0
            while count < limit and x * x + y * y <= 4.0:
                x, y = x * x - y * y + cx, 2.0 * x * y + cy
                count += 1
            out[i, j] = count

    return mandelbrot


OPENCL = """
kernel void mandelbrot(global int *restrict out, double left, double top, double step,
                       int limit, int width) {
    int i = get_global_id(1), j = get_global_id(0);
    double cx = left + step * j, cy = top + step * i, x = 0.0, y = 0.0;
    int count = 0;
    while (count < limit && x * x + y * y <= 4.0) {
        double next = x * x - y * y + cx;
        y = 2.0 * x * y + cy;
        x = next;
        count++;
    }
    out[i * width + j] = count;
}
"""

ISPC = """
export void run(uniform int begin, uniform int end, uniform int out[], uniform double left,
                uniform double top, uniform double step, uniform int limit, uniform int width) {
    for (uniform int i = begin; i < end; i++)
        foreach (j = 0 ... width) {
            double cx = left + step * j, cy = top + step * i, x = 0, y = 0;
            int count = 0;
            for (; count < limit; count++) {
                if (x * x + y * y > 4.0d)
                    break;
                // Lanes that have left need not keep their point.
                unmasked {
                    double next = x * x - y * y + cx;
                    y = 2.0d * x * y + cy;
                    x = next;
                }
            }
            out[i * width + j] = count;
        }
}
"""

CASE = Case(
    "Mandelbrot f64, 1024², 256 steps",
    Suite.CLASSIC,
    problem,
    reference,
    kernel,
    OPENCL,
    numba,
    taichi,
    ISPC,
    # A fused multiply-add may move a point on the set's edge.
    tolerance=Tolerance(outliers=1e-4),
    cuda=threads,
)
