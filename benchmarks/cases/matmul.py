"""A matrix product through square tiles in local memory: two barriers in a loop that carries a sum."""

import numpy as np

from benchmarks.case import Array, Case, Compiled, Item, Library, Local, Problem, Suite, Tolerance, unwritten

SIZE = 512
TILE = 16


def problem(random: np.random.Generator) -> Problem:
    a, b = random.random((2, SIZE, SIZE), np.float32)
    tile = Local((TILE, TILE), "float32")
    return Problem(a.shape, [unwritten(a.shape, np.float32), a, b], (SIZE,), (TILE, TILE), (tile, tile))


def reference(_: Array, a: Array, b: Array) -> Array:
    product: Array = a.astype(np.float64) @ b
    return product


def kernel(dpex: Library) -> Compiled:
    kapi = dpex.kernel_api

    @dpex.kernel
    def matmul(item: Item, out: Array, a: Array, b: Array, a_tile: Array, b_tile: Array) -> None:
        row, column = item.get_global_id(0), item.get_global_id(1)
        y, x = item.get_local_id(0), item.get_local_id(1)
        total = np.float32(0)
        for step in range(a.shape[1] // TILE):
            a_tile[y, x] = a[row, step * TILE + x]
            b_tile[y, x] = b[step * TILE + y, column]
            kapi.group_barrier(item.get_group())
            for k in range(TILE):
                total += a_tile[y, k] * b_tile[k, x]
            kapi.group_barrier(item.get_group())
        out[row, column] = total

    return matmul


def threads(cuda: Library) -> Compiled:
    @cuda.jit
    def matmul(out: Array, a: Array, b: Array) -> None:
        a_tile = cuda.shared.array((TILE, TILE), np.float32)
        b_tile = cuda.shared.array((TILE, TILE), np.float32)
        column, row = cuda.grid(2)
        y, x = cuda.threadIdx.y, cuda.threadIdx.x
        total = np.float32(0)
        for step in range(a.shape[1] // TILE):
            a_tile[y, x] = a[row, step * TILE + x]
            b_tile[y, x] = b[step * TILE + y, column]
            cuda.syncthreads()
            for k in range(TILE):
                total += a_tile[y, k] * b_tile[k, x]
            cuda.syncthreads()
        out[row, column] = total

    return matmul


DEFINES = f"#define TILE {TILE}"

OPENCL = """
kernel void matmul(global float *restrict out, global const float *restrict a,
                   global const float *restrict b, local float *restrict a_tile,
                   local float *restrict b_tile, int n) {
    size_t row = get_global_id(1), column = get_global_id(0);
    size_t y = get_local_id(1), x = get_local_id(0);
    float total = 0.0f;
    for (int start = 0; start < n; start += TILE) {
        a_tile[y * TILE + x] = a[row * n + start + x];
        b_tile[y * TILE + x] = b[(start + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; k++)
            total += a_tile[y * TILE + k] * b_tile[k * TILE + x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[row * n + column] = total;
}
"""

ISPC = """
// Rows that advance together: eight registers of sums hide the latency of a multiply-add.
#ifdef ISPC_TARGET_AVX2
#define ROWS 4
#else
#define ROWS 8
#endif
#define EACH_X for (uniform int base = 0; base < TILE; base += programCount)
#define X (base + programIndex)

export void run(uniform int begin, uniform int end, uniform float out[],
                uniform const float a[], uniform const float b[], uniform int n) {
    uniform float a_tile[TILE][TILE], b_tile[TILE][TILE], total[TILE][TILE];
    for (uniform int top = begin * TILE; top < end * TILE; top += TILE)
        for (uniform int left = 0; left < n; left += TILE) {
            for (uniform int y = 0; y < TILE; y++)
                EACH_X total[y][X] = 0;
            for (uniform int start = 0; start < n; start += TILE) {
                for (uniform int y = 0; y < TILE; y++)
                    EACH_X {
                        a_tile[y][X] = a[(top + y) * n + start + X];
                        b_tile[y][X] = b[(start + y) * n + left + X];
                    }
                for (uniform int y = 0; y < TILE; y += ROWS)
                    EACH_X {
                        float sums[ROWS];
                        for (uniform int r = 0; r < ROWS; r++)
                            sums[r] = total[y + r][X];
                        #pragma unroll
                        for (uniform int k = 0; k < TILE; k++)
                            for (uniform int r = 0; r < ROWS; r++)
                                sums[r] += a_tile[y + r][k] * b_tile[k][X];
                        for (uniform int r = 0; r < ROWS; r++)
                            total[y + r][X] = sums[r];
                    }
            }
            for (uniform int y = 0; y < TILE; y++)
                EACH_X out[(top + y) * n + left + X] = total[y][X];
        }
}
"""

CASE = Case(
    "tiled matmul f32, 512³",
    Suite.CLASSIC_GROUPS,
    problem,
    reference,
    kernel,
    DEFINES + OPENCL,
    ispc=DEFINES + ISPC,
    tolerance=Tolerance(relative=1e-5),
    cuda=threads,
)
