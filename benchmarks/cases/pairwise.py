"""Euclidean distances between two sets of points: a short inner loop along rows."""

import math
from typing import Any

import numpy as np

from benchmarks.case import Array, Case, Compiled, Item, Library, Problem, Suite, Tolerance, unwritten

POINTS = 2048
FEATURES = 16


def problem(random: np.random.Generator) -> Problem:
    a, b = random.random((2, POINTS, FEATURES))
    out = unwritten((POINTS, POINTS), np.float64)
    return Problem(out.shape, [out, a, b], (POINTS, FEATURES))


def reference(_: Array, a: Array, b: Array) -> Array:
    return np.array([np.linalg.norm(point - b, axis=1) for point in a])


def kernel(dpex: Library) -> Compiled:
    @dpex.kernel
    def pairwise(item: Item, out: Array, a: Array, b: Array) -> None:
        i = item.get_id(0)
        j = item.get_id(1)
        total = 0.0
        for k in range(a.shape[1]):
            difference = a[i, k] - b[j, k]
            total += difference * difference
        out[i, j] = math.sqrt(total)

    return pairwise


def threads(cuda: Library) -> Compiled:
    @cuda.jit
    def pairwise(out: Array, a: Array, b: Array) -> None:
        j, i = cuda.grid(2)
        if i >= out.shape[0] or j >= out.shape[1]:
            return
        total = 0.0
        for k in range(a.shape[1]):
            difference = a[i, k] - b[j, k]
            total += difference * difference
        out[i, j] = math.sqrt(total)

    return pairwise


def numba(nb: Library) -> Compiled:
    @nb.njit(parallel=True)
    def pairwise(out: Array, a: Array, b: Array) -> None:
        for i in nb.prange(a.shape[0]):
            for j in range(b.shape[0]):
                total = 0.0
                for k in range(a.shape[1]):
                    difference = a[i, k] - b[j, k]
                    total += difference * difference
                out[i, j] = math.sqrt(total)

    return pairwise


def taichi(ti: Library) -> Compiled:
    field: Any = ti.template()

    @ti.kernel
    def pairwise(out: field, a: field, b: field):  # type: ignore[no-untyped-def]
        for i, j in out:
            total = 0.0
            for k in range(a.shape[1]):
                difference = a[i, k] - b[j, k]
                total += difference * difference
            out[i, j] = ti.sqrt(total)

    return pairwise


OPENCL = """
kernel void pairwise(global double *restrict out, global const double *restrict a,
                     global const double *restrict b, int points, int features) {
    int i = get_global_id(1), j = get_global_id(0);
    double total = 0.0;
    for (int k = 0; k < features; k++) {
        double difference = a[i * features + k] - b[j * features + k];
        total += difference * difference;
    }
    out[i * points + j] = sqrt(total);
}
"""

ISPC = """
export void run(uniform int begin, uniform int end, uniform double out[], uniform const double a[],
                uniform const double b[], uniform int points, uniform int features) {
    for (uniform int i = begin; i < end; i++)
        foreach (j = 0 ... points) {
            double total = 0;
            for (uniform int k = 0; k < features; k++) {
                double difference = a[i * features + k] - b[j * features + k];
                total += difference * difference;
            }
            out[i * points + j] = sqrt(total);
        }
}
"""

CASE = Case(
    "pairwise distance f64, 2048² x 16",
    Suite.CLASSIC,
    problem,
    reference,
    kernel,
    OPENCL,
    numba,
    taichi,
    ISPC,
    tolerance=Tolerance(relative=1e-13),
    cuda=threads,
)
