"""A 5x5 filter on a tile with a halo, which the group loads together, repeating the image's edges."""

import numpy as np

from benchmarks.case import Array, Case, Compiled, Item, Library, Local, Problem, Suite, Tolerance, unwritten

HEIGHT, WIDTH = 1200, 1600
TILE = 16
RADIUS = 2
TAPS = 2 * RADIUS + 1
SPAN = TILE + 2 * RADIUS


def problem(random: np.random.Generator) -> Problem:
    image = random.random((HEIGHT, WIDTH), np.float32)
    arguments = [unwritten(image.shape, np.float32), image, random.random((TAPS, TAPS), np.float32)]
    return Problem(image.shape, arguments, group=(TILE, TILE), local=(Local((SPAN, SPAN), "float32"),))


def reference(_: Array, image: Array, weights: Array) -> Array:
    padded = np.pad(image.astype(np.float64), RADIUS, mode="edge")
    total = np.zeros(image.shape)
    for (dy, dx), weight in np.ndenumerate(weights):
        total += weight * padded[dy : dy + HEIGHT, dx : dx + WIDTH]
    return total


def kernel(dpex: Library) -> Compiled:
    kapi = dpex.kernel_api

    @dpex.kernel
    def convolution(item: Item, out: Array, image: Array, weights: Array, tile: Array) -> None:
        group = item.get_group()
        top, left = group.get_group_id(0) * TILE, group.get_group_id(1) * TILE
        y, x = item.get_local_id(0), item.get_local_id(1)
        for i in range(y, SPAN, TILE):
            row = min(max(top + i - RADIUS, 0), image.shape[0] - 1)
            for j in range(x, SPAN, TILE):
                column = min(max(left + j - RADIUS, 0), image.shape[1] - 1)
                tile[i, j] = image[row, column]
        kapi.group_barrier(group)
        total = np.float32(0)
        for dy in range(TAPS):
            for dx in range(TAPS):
                total += weights[dy, dx] * tile[y + dy, x + dx]
        out[top + y, left + x] = total

    return convolution


def threads(cuda: Library) -> Compiled:
    @cuda.jit
    def convolution(out: Array, image: Array, weights: Array) -> None:
        tile = cuda.shared.array((SPAN, SPAN), np.float32)
        top, left = cuda.blockIdx.y * TILE, cuda.blockIdx.x * TILE
        y, x = cuda.threadIdx.y, cuda.threadIdx.x
        for i in range(y, SPAN, TILE):
            row = min(max(top + i - RADIUS, 0), image.shape[0] - 1)
            for j in range(x, SPAN, TILE):
                column = min(max(left + j - RADIUS, 0), image.shape[1] - 1)
                tile[i, j] = image[row, column]
        cuda.syncthreads()
        total = np.float32(0)
        for dy in range(TAPS):
            for dx in range(TAPS):
                total += weights[dy, dx] * tile[y + dy, x + dx]
        out[top + y, left + x] = total

    return convolution


DEFINES = f"#define TILE {TILE}\n#define RADIUS {RADIUS}\n#define TAPS {TAPS}\n#define SPAN {SPAN}"

OPENCL = """
kernel void convolution(global float *restrict out, global const float *restrict image,
                        global const float *restrict weights, local float *restrict tile) {
    int height = get_global_size(1), width = get_global_size(0);
    int top = get_group_id(1) * TILE, left = get_group_id(0) * TILE;
    int y = get_local_id(1), x = get_local_id(0);
    for (int i = y; i < SPAN; i += TILE) {
        int row = clamp(top + i - RADIUS, 0, height - 1);
        for (int j = x; j < SPAN; j += TILE)
            tile[i * SPAN + j] = image[row * width + clamp(left + j - RADIUS, 0, width - 1)];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    float total = 0.0f;
    for (int dy = 0; dy < TAPS; dy++)
        for (int dx = 0; dx < TAPS; dx++)
            total += weights[dy * TAPS + dx] * tile[(y + dy) * SPAN + x + dx];
    out[(top + y) * width + left + x] = total;
}
"""

CASE = Case(
    "5x5 convolution f32, 1200 x 1600",
    Suite.VARIED_GROUPS,
    problem,
    reference,
    kernel,
    DEFINES + OPENCL,
    tolerance=Tolerance(relative=1e-5),
    cuda=threads,
)
