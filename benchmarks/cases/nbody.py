"""Gravity between all pairs: a square root and a division in a long inner loop."""

import math
from typing import Any

import numpy as np

from benchmarks.case import Array, Case, Compiled, Item, Library, Problem, Suite, Tolerance, unwritten

SIZE = 8192


def problem(random: np.random.Generator) -> Problem:
    position = random.random((SIZE, 3), np.float32)
    mass = random.random(SIZE, np.float32) / np.float32(SIZE)
    out = unwritten((SIZE, 3), np.float32)
    return Problem((SIZE,), [out, position, mass, np.float32(0.01)], (SIZE,))


def reference(_: Array, position: Array, mass: Array, softening: float) -> Array:
    everyone = position.astype(np.float64)
    norms = (everyone**2).sum(axis=1)
    parts = []
    for some in np.split(everyone, 256):
        squared = (some**2).sum(axis=1)[:, None] + norms - 2 * some @ everyone.T + softening
        pull = mass / (squared * np.sqrt(squared))
        parts.append(pull @ everyone - pull.sum(axis=1)[:, None] * some)
    return np.concatenate(parts)


def kernel(dpex: Library) -> Compiled:
    @dpex.kernel
    def nbody(item: Item, out: Array, position: Array, mass: Array, softening: float) -> None:
        i = item.get_id(0)
        x, y, z = position[i, 0], position[i, 1], position[i, 2]
        ax = ay = az = np.float32(0)
        for j in range(mass.shape[0]):
            dx, dy, dz = position[j, 0] - x, position[j, 1] - y, position[j, 2] - z
            squared = dx * dx + dy * dy + dz * dz + softening
            pull = mass[j] / (squared * math.sqrt(squared))
            ax += pull * dx
            ay += pull * dy
            az += pull * dz
        out[i, 0] = ax
        out[i, 1] = ay
        out[i, 2] = az

    return nbody


def threads(cuda: Library) -> Compiled:
    @cuda.jit
    def nbody(out: Array, position: Array, mass: Array, softening: float) -> None:
        i = cuda.grid(1)
        if i >= out.shape[0]:
            return
        x, y, z = position[i, 0], position[i, 1], position[i, 2]
        ax = ay = az = np.float32(0)
        for j in range(mass.shape[0]):
            dx, dy, dz = position[j, 0] - x, position[j, 1] - y, position[j, 2] - z
            squared = dx * dx + dy * dy + dz * dz + softening
            pull = mass[j] / (squared * math.sqrt(squared))
            ax += pull * dx
            ay += pull * dy
            az += pull * dz
        out[i, 0] = ax
        out[i, 1] = ay
        out[i, 2] = az

    return nbody


def numba(nb: Library) -> Compiled:
    @nb.njit(parallel=True)
    def nbody(out: Array, position: Array, mass: Array, softening: float) -> None:
        for i in nb.prange(mass.size):
            x, y, z = position[i, 0], position[i, 1], position[i, 2]
            ax = ay = az = np.float32(0)
            for j in range(mass.size):
                dx, dy, dz = position[j, 0] - x, position[j, 1] - y, position[j, 2] - z
                squared = dx * dx + dy * dy + dz * dz + softening
                pull = mass[j] / (squared * math.sqrt(squared))
                ax += pull * dx
                ay += pull * dy
                az += pull * dz
            out[i, 0] = ax
            out[i, 1] = ay
            out[i, 2] = az

    return nbody


def taichi(ti: Library) -> Compiled:
    field: Any = ti.template()

    @ti.kernel
    def nbody(out: field, position: field, mass: field, softening: float):  # type: ignore[no-untyped-def]
        for i in mass:
            x, y, z = position[i, 0], position[i, 1], position[i, 2]
            ax, ay, az = 0.0, 0.0, 0.0
            for j in range(mass.shape[0]):
                dx, dy, dz = position[j, 0] - x, position[j, 1] - y, position[j, 2] - z
                squared = dx * dx + dy * dy + dz * dz + softening
                pull = mass[j] / (squared * ti.sqrt(squared))
                ax += pull * dx
                ay += pull * dy
                az += pull * dz
            out[i, 0] = ax
            out[i, 1] = ay
            out[i, 2] = az

    return nbody


OPENCL = """
kernel void nbody(global float *restrict out, global const float *restrict position,
                  global const float *restrict mass, float softening, int count) {
    int i = get_global_id(0);
    float x = position[3 * i], y = position[3 * i + 1], z = position[3 * i + 2];
    float ax = 0.0f, ay = 0.0f, az = 0.0f;
    for (int j = 0; j < count; j++) {
        float dx = position[3 * j] - x, dy = position[3 * j + 1] - y, dz = position[3 * j + 2] - z;
        float squared = dx * dx + dy * dy + dz * dz + softening;
        float pull = mass[j] / (squared * sqrt(squared));
        ax += pull * dx;
        ay += pull * dy;
        az += pull * dz;
    }
    out[3 * i] = ax;
    out[3 * i + 1] = ay;
    out[3 * i + 2] = az;
}
"""

ISPC = """
export void run(uniform int begin, uniform int end, uniform float out[],
                uniform const float position[], uniform const float mass[],
                uniform float softening, uniform int count) {
    foreach (i = begin ... end) {
        float x = position[3 * i], y = position[3 * i + 1], z = position[3 * i + 2];
        float ax = 0, ay = 0, az = 0;
        for (uniform int j = 0; j < count; j++) {
            float dx = position[3 * j] - x, dy = position[3 * j + 1] - y,
                  dz = position[3 * j + 2] - z;
            float squared = dx * dx + dy * dy + dz * dz + softening;
            float pull = mass[j] / (squared * sqrt(squared));
            ax += pull * dx;
            ay += pull * dy;
            az += pull * dz;
        }
        out[3 * i] = ax;
        out[3 * i + 1] = ay;
        out[3 * i + 2] = az;
    }
}
"""

CASE = Case(
    "n-body f32, 8192",
    Suite.CLASSIC,
    problem,
    reference,
    kernel,
    OPENCL,
    numba,
    taichi,
    ISPC,
    tolerance=Tolerance(absolute=2e-5),
    cuda=threads,
)
