"""The 0/1 knapsack, in one row that is updated from its end."""

import numpy as np

from benchmarks.programs.decorators import njit


@njit
def best_value(weights, values, capacity):
    best = np.zeros(capacity + 1, dtype=np.int64)
    for i in range(len(weights)):
        for room in range(capacity, weights[i] - 1, -1):
            best[room] = max(best[room], best[room - weights[i]] + values[i])
    return best[capacity]


def problem(random):
    return best_value, random.integers(1, 500, 600), random.integers(1, 1000, 600), 25_000
