"""The brightness of an RGB picture in fixed point: bytes, three to a pixel."""

import numpy as np

from benchmarks.case import Array, Case, Compiled, Item, Library, Problem, Suite, unwritten

HEIGHT, WIDTH = 4000, 6000


def problem(random: np.random.Generator) -> Problem:
    picture = random.integers(0, 256, (HEIGHT, WIDTH, 3), np.uint8)
    out = unwritten((HEIGHT, WIDTH), np.uint8)
    return Problem(out.shape, [out, picture], (WIDTH,))


def reference(_: Array, picture: Array) -> Array:
    return np.array((picture @ np.array([77, 150, 29], np.uint16) + 128) >> 8, np.uint8)


def kernel(dpex: Library) -> Compiled:
    @dpex.kernel
    def grayscale(item: Item, out: Array, picture: Array) -> None:
        i = item.get_id(0)
        j = item.get_id(1)
        red, green, blue = picture[i, j, 0], picture[i, j, 1], picture[i, j, 2]
        out[i, j] = (77 * red + 150 * green + 29 * blue + 128) >> 8

    return grayscale


def threads(cuda: Library) -> Compiled:
    @cuda.jit
    def grayscale(out: Array, picture: Array) -> None:
        j, i = cuda.grid(2)
        if i >= out.shape[0] or j >= out.shape[1]:
            return
        red, green, blue = picture[i, j, 0], picture[i, j, 1], picture[i, j, 2]
        out[i, j] = (77 * red + 150 * green + 29 * blue + 128) >> 8

    return grayscale


OPENCL = """
kernel void grayscale(global uchar *restrict out, global const uchar *restrict picture, int width) {
    size_t at = get_global_id(1) * width + get_global_id(0);
    int red = picture[3 * at], green = picture[3 * at + 1], blue = picture[3 * at + 2];
    out[at] = (77 * red + 150 * green + 29 * blue + 128) >> 8;
}
"""

CASE = Case("RGB to grey u8, 4000 x 6000 x 3", Suite.VARIED, problem, reference, kernel, OPENCL, cuda=threads)
