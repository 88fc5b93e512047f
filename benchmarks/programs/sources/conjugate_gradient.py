"""Conjugate gradients on a sparse matrix in compressed rows."""

import numpy as np

from benchmarks.programs.decorators import njit


@njit
def apply(data, indices, starts, x):
    y = np.zeros(len(starts) - 1)
    for row in range(len(y)):
        for k in range(starts[row], starts[row + 1]):
            y[row] += data[k] * x[indices[k]]
    return y


@njit
def solve(data, indices, starts, b, iterations):
    x = np.zeros_like(b)
    r = b.copy()
    p = r.copy()
    old = np.dot(r, r)
    for _ in range(iterations):
        q = apply(data, indices, starts, p)
        alpha = old / np.dot(p, q)
        x += alpha * p
        r -= alpha * q
        new = np.dot(r, r)
        if np.sqrt(new) < 1e-10:
            break
        p = r + (new / old) * p
        old = new
    return x


def problem(random):
    side = 150
    n = side * side
    columns = np.arange(n)[:, None] + [-side, -1, 0, 1, side]
    inside = (columns >= 0) & (columns < n)
    data = np.broadcast_to([-1.0, -1.0, 4.01, -1.0, -1.0], columns.shape)[inside]
    starts = np.append(0, inside.sum(axis=1).cumsum()).astype(np.int32)
    return solve, data, columns[inside].astype(np.int32), starts, random.random(n), 60
