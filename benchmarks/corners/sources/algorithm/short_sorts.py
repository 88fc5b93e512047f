"""Sorts each run of 24 numbers."""

import numpy as np

SIZES = 10, 100_000
LENGTH = 24


def algorithm(algorithms):
    return algorithms.segmented_sort


def numpy(np):
    return lambda x, offsets: np.sort(x.reshape(-1, LENGTH)).ravel()


def problem(random, size):
    return random.random(size * LENGTH, np.float32), np.arange(size + 1) * LENGTH
