"""Lloyd's algorithm for k-means."""

import numpy as np

from benchmarks.programs.decorators import njit


@njit
def cluster(points, k, iterations):
    n, dimensions = points.shape
    centres = points[:k].copy()
    labels = np.zeros(n, dtype=np.int64)
    for _ in range(iterations):
        for i in range(n):
            best = np.inf
            for c in range(k):
                distance = 0.0
                for d in range(dimensions):
                    distance += (points[i, d] - centres[c, d]) ** 2
                if distance < best:
                    best = distance
                    labels[i] = c
        for c in range(k):
            members = points[labels == c]
            if len(members) > 0:
                centres[c] = members.sum(axis=0) / len(members)
    return centres, labels


def problem(random):
    return cluster, random.standard_normal((10_000, 8)), 12, 10
