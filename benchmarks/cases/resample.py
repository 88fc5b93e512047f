"""A volume enlarged by trilinear interpolation: a 3-D range, with indices computed from floats."""

import numpy as np

from benchmarks.case import Array, Case, Compiled, Item, Library, Problem, Suite, Tolerance, unwritten

SOURCE = 64
SIDE = 150


def problem(random: np.random.Generator) -> Problem:
    volume = random.random((SOURCE,) * 3, np.float32)
    out = unwritten((SIDE,) * 3, np.float32)
    return Problem(out.shape, [out, volume, np.float32((SOURCE - 1) / SIDE)], (SIDE, SOURCE))


def reference(_: Array, volume: Array, step: float) -> Array:
    places = np.arange(SIDE) * float(step)
    weights = np.maximum(0, 1 - np.abs(places[:, None] - np.arange(SOURCE)))
    for _axis in range(3):
        volume = np.tensordot(volume, weights, (0, 1))
    return volume


def kernel(dpex: Library) -> Compiled:
    @dpex.device_func
    def blend(a: float, b: float, share: float) -> float:
        return a + share * (b - a)

    @dpex.kernel
    def resample(item: Item, out: Array, volume: Array, step: np.float32) -> None:
        i = item.get_id(0)
        j = item.get_id(1)
        k = item.get_id(2)
        x, y, z = step * np.float32(i), step * np.float32(j), step * np.float32(k)
        a, b, c = int(x), int(y), int(z)
        u, v, w = x - np.float32(a), y - np.float32(b), z - np.float32(c)
        near = blend(
            blend(volume[a, b, c], volume[a, b, c + 1], w),
            blend(volume[a, b + 1, c], volume[a, b + 1, c + 1], w),
            v,
        )
        far = blend(
            blend(volume[a + 1, b, c], volume[a + 1, b, c + 1], w),
            blend(volume[a + 1, b + 1, c], volume[a + 1, b + 1, c + 1], w),
            v,
        )
        out[i, j, k] = blend(near, far, u)

    return resample


def threads(cuda: Library) -> Compiled:
    @cuda.jit(device=True)
    def blend(a: float, b: float, share: float) -> float:
        return a + share * (b - a)

    @cuda.jit
    def resample(out: Array, volume: Array, step: np.float32) -> None:
        k, j, i = cuda.grid(3)
        if i >= out.shape[0] or j >= out.shape[1] or k >= out.shape[2]:
            return
        x, y, z = step * np.float32(i), step * np.float32(j), step * np.float32(k)
        a, b, c = int(x), int(y), int(z)
        u, v, w = x - np.float32(a), y - np.float32(b), z - np.float32(c)
        near = blend(
            blend(volume[a, b, c], volume[a, b, c + 1], w),
            blend(volume[a, b + 1, c], volume[a, b + 1, c + 1], w),
            v,
        )
        far = blend(
            blend(volume[a + 1, b, c], volume[a + 1, b, c + 1], w),
            blend(volume[a + 1, b + 1, c], volume[a + 1, b + 1, c + 1], w),
            v,
        )
        out[i, j, k] = blend(near, far, u)

    return resample


OPENCL = """
static float blend(float a, float b, float share) { return a + share * (b - a); }

kernel void resample(global float *restrict out, global const float *restrict volume, float step,
                     int side, int source) {
    int i = get_global_id(2), j = get_global_id(1), k = get_global_id(0);
    float x = step * i, y = step * j, z = step * k;
    int a = x, b = y, c = z;
    float u = x - a, v = y - b, w = z - c;
    global const float *p = volume + (a * source + b) * source, *q = p + source * source;
    float near = blend(blend(p[c], p[c + 1], w), blend(p[source + c], p[source + c + 1], w), v);
    float far = blend(blend(q[c], q[c + 1], w), blend(q[source + c], q[source + c + 1], w), v);
    out[(i * side + j) * side + k] = blend(near, far, u);
}
"""

CASE = Case(
    "trilinear resampling f32, 150³",
    Suite.VARIED,
    problem,
    reference,
    kernel,
    OPENCL,
    tolerance=Tolerance(absolute=1e-5),
    cuda=threads,
)
