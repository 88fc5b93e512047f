"""Unit normals of triangles from two of their edges: vectors stored as N x 3."""

import math

import numpy as np

from benchmarks.case import Array, Case, Compiled, Item, Library, Problem, Suite, Tolerance, unwritten

SIZE = 2**22


def problem(random: np.random.Generator) -> Problem:
    # Near two different axes, so that no triangle is too thin for float32.
    a, b = random.random((2, SIZE, 3), np.float32) + 2 * np.eye(2, 3, dtype=np.float32)[:, None]
    return Problem((SIZE,), [unwritten((SIZE, 3), np.float32), a, b])


def reference(_: Array, a: Array, b: Array) -> Array:
    normal = np.cross(a.astype(np.float64), b)
    unit: Array = normal / np.linalg.norm(normal, axis=1, keepdims=True)
    return unit


def kernel(dpex: Library) -> Compiled:
    @dpex.kernel
    def normals(item: Item, out: Array, a: Array, b: Array) -> None:
        i = item.get_id(0)
        x = a[i, 1] * b[i, 2] - a[i, 2] * b[i, 1]
        y = a[i, 2] * b[i, 0] - a[i, 0] * b[i, 2]
        z = a[i, 0] * b[i, 1] - a[i, 1] * b[i, 0]
        length = math.sqrt(x * x + y * y + z * z)
        out[i, 0] = x / length
        out[i, 1] = y / length
        out[i, 2] = z / length

    return normals


def threads(cuda: Library) -> Compiled:
    @cuda.jit
    def normals(out: Array, a: Array, b: Array) -> None:
        i = cuda.grid(1)
        if i >= out.shape[0]:
            return
        x = a[i, 1] * b[i, 2] - a[i, 2] * b[i, 1]
        y = a[i, 2] * b[i, 0] - a[i, 0] * b[i, 2]
        z = a[i, 0] * b[i, 1] - a[i, 1] * b[i, 0]
        length = math.sqrt(x * x + y * y + z * z)
        out[i, 0] = x / length
        out[i, 1] = y / length
        out[i, 2] = z / length

    return normals


OPENCL = """
kernel void normals(global float *restrict out, global const float *restrict a,
                    global const float *restrict b) {
    size_t i = 3 * get_global_id(0);
    float x = a[i + 1] * b[i + 2] - a[i + 2] * b[i + 1];
    float y = a[i + 2] * b[i] - a[i] * b[i + 2];
    float z = a[i] * b[i + 1] - a[i + 1] * b[i];
    float length = sqrt(x * x + y * y + z * z);
    out[i] = x / length;
    out[i + 1] = y / length;
    out[i + 2] = z / length;
}
"""

CASE = Case(
    "triangle normals f32, 2^22 x 3",
    Suite.VARIED,
    problem,
    reference,
    kernel,
    OPENCL,
    tolerance=Tolerance(absolute=1e-6),
    cuda=threads,
)
