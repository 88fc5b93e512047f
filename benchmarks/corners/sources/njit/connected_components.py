"""Labels the blobs of a picture in two passes, with a union-find forest."""

import numpy as np
from numba import njit

SIZES = 16, 700


@njit
def find(parents, label):
    while parents[label] != label:
        parents[label] = parents[parents[label]]
        label = parents[label]
    return label


@njit
def run(picture):
    rows, columns = picture.shape
    labels = np.zeros((rows, columns), np.int32)
    parents = np.arange(picture.size // 2 + 2)
    count = 0
    for y in range(rows):
        for x in range(columns):
            if not picture[y, x]:
                continue
            above = labels[y - 1, x] if y > 0 else 0
            left = labels[y, x - 1] if x > 0 else 0
            if above and left:
                a, b = find(parents, above), find(parents, left)
                parents[max(a, b)] = min(a, b)
                labels[y, x] = min(a, b)
            elif above or left:
                labels[y, x] = above + left
            else:
                count += 1
                labels[y, x] = count
    for y in range(rows):
        for x in range(columns):
            labels[y, x] = find(parents, labels[y, x])
    return labels


def problem(random, size):
    return (random.random((size, size)) < 0.55,)
