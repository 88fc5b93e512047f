"""Tomography: each pixel sums its place on the detector over all angles. x is the first index."""

import numpy as np

from benchmarks.case import Tolerance

SIZES = (10, 12), (250, 120)
TOLERANCE = Tolerance(1e-4, 1e-4, outliers=1e-4)


def project(i, j, image, sinogram, cosines, sines):
    x, y = i - image.shape[0] / 2, j - image.shape[1] / 2
    bins = sinogram.shape[1]
    total = 0.0
    for angle in range(sinogram.shape[0]):
        place = x * cosines[angle] + y * sines[angle] + bins / 2
        if 0 <= place < bins - 1:
            k = int(place)
            share = place - k
            total += (1 - share) * sinogram[angle, k] + share * sinogram[angle, k + 1]
    image[i, j] = total / sinogram.shape[0]


def threads(cuda):
    pixel = cuda.jit(device=True)(project)

    @cuda.jit
    def reconstruct(image, sinogram, cosines, sines):
        i, j = cuda.grid(2)
        if i < image.shape[0] and j < image.shape[1]:
            pixel(i, j, image, sinogram, cosines, sines)

    def run(image, *rest):
        blocks = (image.shape[0] + 15) // 16, (image.shape[1] + 15) // 16
        reconstruct[blocks, (16, 16)](image, *rest)

    return run


def kernel(dpex):
    pixel = dpex.device_func(project)

    @dpex.kernel
    def reconstruct(item, image, sinogram, cosines, sines):
        pixel(item.get_id(0), item.get_id(1), image, sinogram, cosines, sines)

    return lambda image, *rest: dpex.call_kernel(reconstruct, dpex.Range(*image.shape), image, *rest)


def loops(numba):
    pixel = numba.njit(inline="always")(project)

    @numba.njit(parallel=True)
    def reconstruct(image, sinogram, cosines, sines):
        for i in numba.prange(image.shape[0]):
            for j in range(image.shape[1]):
                pixel(i, j, image, sinogram, cosines, sines)

    return reconstruct


def problem(random, size):
    side, count = size
    angles = (np.arange(count, dtype=np.float32) + 0.3) * np.float32(np.pi / count)
    sinogram = random.random((count, side), np.float32)
    return np.zeros((side, side), np.float32), sinogram, np.cos(angles), np.sin(angles)
