"""Levenshtein's distance between two strands of DNA."""

import numpy as np

from benchmarks.programs.decorators import njit


@njit
def levenshtein(a, b):
    table = np.zeros((len(a) + 1, len(b) + 1), dtype=np.int32)
    table[:, 0] = np.arange(len(a) + 1)
    table[0, :] = np.arange(len(b) + 1)
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            cost = 0 if a[i - 1] == b[j - 1] else 1
            table[i, j] = min(table[i - 1, j] + 1, table[i, j - 1] + 1, table[i - 1, j - 1] + cost)
    return table[-1, -1]


def problem(random):
    return levenshtein, random.integers(0, 4, 2000, np.uint8), random.integers(0, 4, 2000, np.uint8)
