"""The shortest paths between all pairs of nodes."""

import numpy as np

from benchmarks.programs.decorators import njit


@njit
def shortest_paths(weights):
    distance = weights.copy()
    n = len(distance)
    for k in range(n):
        for i in range(n):
            for j in range(n):
                if distance[i, k] + distance[k, j] < distance[i, j]:
                    distance[i, j] = distance[i, k] + distance[k, j]
    return distance


def problem(random):
    return shortest_paths, random.uniform(1, 100, (250, 250)) * (1 - np.eye(250))
