"""Classifies points by a vote among their nearest neighbours."""

import numpy as np
from numba import prange

from benchmarks.programs.decorators import njit


@njit(parallel=True)
def classify(train, labels, queries, k):
    out = np.empty(len(queries), dtype=np.int64)
    for i in prange(len(queries)):
        distances = np.sqrt(((train - queries[i]) ** 2).sum(axis=1))
        nearest = np.argsort(distances)[:k]
        out[i] = np.bincount(labels[nearest]).argmax()
    return out


def problem(random):
    return classify, random.random((2000, 10)), random.integers(0, 5, 2000), random.random((200, 10)), 7
