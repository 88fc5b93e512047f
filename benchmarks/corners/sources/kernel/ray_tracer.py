"""Spheres with shadows: a search for the nearest hit, and a second loop that ends at the first."""

import math

import numpy as np

from benchmarks.case import Tolerance

SIZES = 12, 500
TOLERANCE = Tolerance(1e-4, 1e-5, outliers=1e-3)


def shade(y, x, image, spheres):
    dx = (x + 0.5) / image.shape[1] - 0.5
    dy = (y + 0.5) / image.shape[0] - 0.5
    dz = 1.0 / math.sqrt(dx * dx + dy * dy + 1.0)
    dx *= dz
    dy *= dz
    nearest, hit = 1e30, -1
    for s in range(spheres.shape[0]):
        along = spheres[s, 0] * dx + spheres[s, 1] * dy + spheres[s, 2] * dz
        centre = spheres[s, 0] ** 2 + spheres[s, 1] ** 2 + spheres[s, 2] ** 2
        gap = along * along - centre + spheres[s, 3] ** 2
        if gap > 0:
            t = along - math.sqrt(gap)
            if 0 < t < nearest:
                nearest, hit = t, s
    if hit < 0:
        for c in range(3):
            image[y, x, c] = 0.1
    else:
        px, py, pz = nearest * dx, nearest * dy, nearest * dz
        light = max(0.0, (0.6 * (py - spheres[hit, 1]) - 0.8 * (pz - spheres[hit, 2])) / spheres[hit, 3])
        for s in range(spheres.shape[0]):
            ox, oy, oz = spheres[s, 0] - px, spheres[s, 1] - py, spheres[s, 2] - pz
            along = 0.6 * oy - 0.8 * oz
            if s != hit and along > 0 and ox * ox + oy * oy + oz * oz - along * along < spheres[s, 3] ** 2:
                light = 0.0
                break
        for c in range(3):
            image[y, x, c] = spheres[hit, 4 + c] * (0.2 + 0.8 * light)


def kernel(dpex):
    pixel = dpex.device_func(shade)

    @dpex.kernel
    def render(item, image, spheres):
        pixel(item.get_id(0), item.get_id(1), image, spheres)

    return lambda image, spheres: dpex.call_kernel(render, dpex.Range(*image.shape[:2]), image, spheres)


def loops(numba):
    pixel = numba.njit(inline="always")(shade)

    @numba.njit(parallel=True)
    def render(image, spheres):
        for y in numba.prange(image.shape[0]):
            for x in range(image.shape[1]):
                pixel(y, x, image, spheres)

    return render


def problem(random, size):
    spheres = random.uniform([-4, -4, 7, 0.4, 0, 0, 0], [4, 4, 12, 1.1, 1, 1, 1], (30, 7))
    return np.zeros((size, size * 4 // 3, 3), np.float32), spheres
