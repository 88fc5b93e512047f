"""PageRank over a list of edges."""

import numpy as np

from benchmarks.programs.decorators import njit


@njit
def rank(sources, targets, n, damping, iterations):
    degree = np.zeros(n)
    for source in sources:
        degree[source] += 1
    ranks = np.full(n, 1.0 / n)
    for _ in range(iterations):
        new = np.zeros(n)
        for source, target in zip(sources, targets):
            new[target] += ranks[source] / degree[source]
        new = damping * (new + ranks[degree == 0].sum() / n) + (1 - damping) / n
        change = np.abs(new - ranks).sum()
        ranks = new
        if change < 1e-12:
            break
    return ranks


def problem(random):
    return rank, random.integers(0, 50_000, 300_000), random.integers(0, 50_000, 300_000), 50_000, 0.85, 15
