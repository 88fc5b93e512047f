"""The greatest byte under a round mask, which is cut off at the image's edges."""

import numpy as np

SIZES = 12, 450


def greatest(y, x, image, mask):
    radius = mask.shape[0] // 2
    best = 0
    for dy in range(-radius, radius + 1):
        for dx in range(-radius, radius + 1):
            row, column = y + dy, x + dx
            if 0 <= row < image.shape[0] and 0 <= column < image.shape[1] and mask[dy + radius, dx + radius]:
                best = max(best, image[row, column])
    return best


def kernel(dpex):
    pixel = dpex.device_func(greatest)

    @dpex.kernel
    def dilate(item, out, image, mask):
        y, x = item.get_id(0), item.get_id(1)
        out[y, x] = pixel(y, x, image, mask)

    return lambda out, image, mask: dpex.call_kernel(dilate, dpex.Range(*out.shape), out, image, mask)


def loops(numba):
    pixel = numba.njit(inline="always")(greatest)

    @numba.njit(parallel=True)
    def dilate(out, image, mask):
        for y in numba.prange(out.shape[0]):
            for x in range(out.shape[1]):
                out[y, x] = pixel(y, x, image, mask)

    return dilate


def problem(random, size):
    image = random.integers(256, size=(size, size * 4 // 3), dtype=np.uint8)
    y, x = np.mgrid[-3:4, -3:4]
    return np.zeros_like(image), image, x * x + y * y <= 9
