"""A generation of Conway's Life on a torus: bytes, with indices that wrap at the edges."""

import numpy as np

from benchmarks.case import Array, Case, Compiled, Item, Library, Problem, Suite, unwritten

SIDE = 2500


def problem(random: np.random.Generator) -> Problem:
    cells = random.integers(0, 2, (SIDE, SIDE), np.uint8)
    return Problem(cells.shape, [unwritten(cells.shape, np.uint8), cells], cells.shape)


def reference(_: Array, cells: Array) -> Array:
    shifts = [(i, j) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j]
    around = sum(np.roll(cells, shift, (0, 1)) for shift in shifts)
    return np.array((around == 3) | (around == 2) & (cells == 1), np.uint8)


def kernel(dpex: Library) -> Compiled:
    @dpex.kernel
    def life(item: Item, out: Array, cells: Array) -> None:
        i = item.get_id(0)
        j = item.get_id(1)
        height, width = cells.shape
        up = i - 1 if i > 0 else height - 1
        down = i + 1 if i < height - 1 else 0
        left = j - 1 if j > 0 else width - 1
        right = j + 1 if j < width - 1 else 0
        around = cells[up, left] + cells[up, j] + cells[up, right]
        around += cells[i, left] + cells[i, right]
        around += cells[down, left] + cells[down, j] + cells[down, right]
        out[i, j] = 1 if around == 3 or (around == 2 and cells[i, j] == 1) else 0

    return life


def threads(cuda: Library) -> Compiled:
    @cuda.jit
    def life(out: Array, cells: Array) -> None:
        j, i = cuda.grid(2)
        if i >= out.shape[0] or j >= out.shape[1]:
            return
        height, width = cells.shape
        up = i - 1 if i > 0 else height - 1
        down = i + 1 if i < height - 1 else 0
        left = j - 1 if j > 0 else width - 1
        right = j + 1 if j < width - 1 else 0
        around = cells[up, left] + cells[up, j] + cells[up, right]
        around += cells[i, left] + cells[i, right]
        around += cells[down, left] + cells[down, j] + cells[down, right]
        out[i, j] = 1 if around == 3 or (around == 2 and cells[i, j] == 1) else 0

    return life


OPENCL = """
kernel void life(global uchar *restrict out, global const uchar *restrict cells,
                 int height, int width) {
    int i = get_global_id(1), j = get_global_id(0);
    global const uchar *up = cells + (i > 0 ? i - 1 : height - 1) * width;
    global const uchar *row = cells + i * width;
    global const uchar *down = cells + (i < height - 1 ? i + 1 : 0) * width;
    int left = j > 0 ? j - 1 : width - 1, right = j < width - 1 ? j + 1 : 0;
    int around = up[left] + up[j] + up[right] + row[left] + row[right]
               + down[left] + down[j] + down[right];
    out[i * width + j] = (around == 3) | ((around == 2) & (row[j] == 1));
}
"""

CASE = Case("Game of Life u8, 2500²", Suite.VARIED, problem, reference, kernel, OPENCL, cuda=threads)
