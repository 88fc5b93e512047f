"""Distances in a graph, a frontier at a time, with lists."""

import numpy as np

from benchmarks.programs.decorators import njit


@njit
def distances(starts, neighbours, source):
    distance = np.full(len(starts) - 1, -1, dtype=np.int32)
    distance[source] = 0
    frontier = [source]
    while len(frontier) > 0:
        following = []
        for node in frontier:
            for other in neighbours[starts[node] : starts[node + 1]]:
                if distance[other] < 0:
                    distance[other] = distance[node] + 1
                    following.append(other)
        frontier = following
    return distance


def problem(random):
    nodes = 200_000
    starts = np.append(0, random.integers(2, 12, nodes).cumsum())
    return distances, starts, random.integers(0, nodes, starts[-1]), 0
