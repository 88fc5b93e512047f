"""The mean prediction of some regression trees, whose leaves are at many depths."""

import numpy as np
from numba import njit, prange

SIZES = 8, 4000
TREES, NODES, FEATURES = 40, 1023, 20


@njit
def descend(sample, features, thresholds, left, right):
    node = 0
    while left[node] != -1:
        node = left[node] if sample[features[node]] <= thresholds[node] else right[node]
    return node


@njit(parallel=True)
def run(samples, features, thresholds, left, right, values):
    predictions = np.zeros(len(samples))
    for i in prange(len(samples)):
        for tree in range(len(values)):
            leaf = descend(samples[i], features[tree], thresholds[tree], left[tree], right[tree])
            predictions[i] += values[tree, leaf]
    return predictions / len(values)


def problem(random, size):
    shape, nodes = (TREES, NODES), np.arange(NODES, dtype=np.int32)
    is_leaf = (nodes >= NODES // 2) | ((nodes > 14) & (random.random(shape) < 0.15))
    left, right = (np.where(is_leaf, np.int32(-1), 2 * nodes + side) for side in (1, 2))
    features = random.integers(FEATURES, size=shape, dtype=np.int32)
    samples = random.standard_normal((size, FEATURES), np.float32)
    return samples, features, random.normal(0, 0.5, shape), left, right, random.random(shape)
