"""A transpose through a padded tile: rows in global memory, and columns only in local memory."""

import numpy as np

from benchmarks.case import Array, Case, Compiled, Item, Library, Local, Problem, Suite, unwritten

HEIGHT, WIDTH = 2400, 3200
TILE = 32
PADDED = TILE + 1


def problem(random: np.random.Generator) -> Problem:
    arguments = [unwritten((WIDTH, HEIGHT), np.float32), random.random((HEIGHT, WIDTH), np.float32)]
    return Problem((HEIGHT, WIDTH), arguments, group=(TILE, TILE), local=(Local((TILE, PADDED), "float32"),))


def reference(_: Array, matrix: Array) -> Array:
    return matrix.T


def kernel(dpex: Library) -> Compiled:
    kapi = dpex.kernel_api

    @dpex.kernel
    def transpose(item: Item, out: Array, matrix: Array, tile: Array) -> None:
        group = item.get_group()
        top, left = group.get_group_id(0) * TILE, group.get_group_id(1) * TILE
        y, x = item.get_local_id(0), item.get_local_id(1)
        tile[y, x] = matrix[top + y, left + x]
        kapi.group_barrier(group)
        out[left + y, top + x] = tile[x, y]

    return transpose


def threads(cuda: Library) -> Compiled:
    @cuda.jit
    def transpose(out: Array, matrix: Array) -> None:
        tile = cuda.shared.array((TILE, PADDED), np.float32)
        top, left = cuda.blockIdx.y * TILE, cuda.blockIdx.x * TILE
        y, x = cuda.threadIdx.y, cuda.threadIdx.x
        tile[y, x] = matrix[top + y, left + x]
        cuda.syncthreads()
        out[left + y, top + x] = tile[x, y]

    return transpose


DEFINES = f"#define TILE {TILE}"

OPENCL = """
kernel void transpose(global float *restrict out, global const float *restrict matrix,
                      local float *restrict tile) {
    size_t height = get_global_size(1), width = get_global_size(0);
    size_t top = get_group_id(1) * TILE, left = get_group_id(0) * TILE;
    size_t y = get_local_id(1), x = get_local_id(0);
    tile[y * (TILE + 1) + x] = matrix[(top + y) * width + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[(left + y) * height + top + x] = tile[x * (TILE + 1) + y];
}
"""

CASE = Case(
    "tiled transpose f32, 2400 x 3200",
    Suite.VARIED_GROUPS,
    problem,
    reference,
    kernel,
    DEFINES + OPENCL,
    cuda=threads,
)
