"""Dijkstra's algorithm over a map of costs, with a binary heap in two arrays."""

import numpy as np
from numba import njit

SIZES = 10, 300


@njit
def push(keys, cells, size, key, cell):
    i = size
    while i > 0 and keys[(i - 1) // 2] > key:
        keys[i], cells[i] = keys[(i - 1) // 2], cells[(i - 1) // 2]
        i = (i - 1) // 2
    keys[i], cells[i] = key, cell
    return size + 1


@njit
def pop(keys, cells, size):
    top = keys[0], cells[0]
    size -= 1
    i = 0
    while 2 * i + 1 < size:
        child = 2 * i + 1
        if child + 1 < size and keys[child + 1] < keys[child]:
            child += 1
        if keys[child] >= keys[size]:
            break
        keys[i], cells[i] = keys[child], cells[child]
        i = child
    keys[i], cells[i] = keys[size], cells[size]
    return top


@njit
def run(costs):
    rows, columns = costs.shape
    distances = np.full((rows, columns), np.inf)
    keys, cells = np.empty(4 * costs.size), np.empty(4 * costs.size, np.int64)
    distances[0, 0] = 0.0
    size = push(keys, cells, 0, 0.0, 0)
    while size:
        distance, cell = pop(keys, cells, size)
        size -= 1
        y, x = divmod(cell, columns)
        if distance > distances[y, x]:
            continue
        for dy, dx in ((-1, 0), (1, 0), (0, -1), (0, 1)):
            v, u = y + dy, x + dx
            if 0 <= v < rows and 0 <= u < columns and distance + costs[v, u] < distances[v, u]:
                distances[v, u] = distance + costs[v, u]
                size = push(keys, cells, size, distances[v, u], v * columns + u)
    return distances


def problem(random, size):
    return (random.uniform(1, 10, (size, size)),)
