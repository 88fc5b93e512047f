"""The CPU's form of the set operations: one walk for each piece, and no piece divides equal elements."""

from typing import Any

import numpy as np

from treadle import prange

from ..intrinsics import independent, int64, unchecked
from .cpu import BLOCK, parts, work_alone
from .searches import lower_bound
from .terms import at, blank, holds, new_columns, put

MOST_PIECES = 256


@unchecked
def combine(a: Any, n: int, b: Any, m: int, less: Any, keeps: Any, sink: Any) -> int:
    count = min(max(parts(n + m, BLOCK), 1), MOST_PIECES)
    # Where each piece starts in `a`, in `b` and in the result.
    starts = np.zeros((count + 1, 3), np.int64)
    for index in range(1, count):
        pivot = at(a, n // count * index) if n >= m else at(b, m // count * index)
        starts[index, 0] = max(lower_bound(a, n, less, pivot), starts[index - 1, 0])
        starts[index, 1] = max(lower_bound(b, m, less, pivot), starts[index - 1, 1])
    starts[count, 0], starts[count, 1] = n, m
    kept = new_columns(blank(a), n + m)
    for piece in prange(count):
        work_alone()
        i, j, ends = starts[piece, 0], starts[piece, 1], (starts[piece + 1, 0], starts[piece + 1, 1])
        starts[piece + 1, 2] = walk(a, i, b, j, ends, less, keeps, kept)
    for index in range(count):
        starts[index + 1, 2] += starts[index, 2]
    for piece in prange(count):
        work_alone()
        first, place = starts[piece, 0] + starts[piece, 1], starts[piece, 2]
        copy_range(kept, first, starts[piece + 1, 2] - place, sink, place)
    return int64(starts[count, 2])


def walk(a: Any, i: int, b: Any, j: int, ends: Any, less: Any, keeps: Any, kept: Any) -> int:
    """Puts what is kept from `i + j` on, and gives how much that is."""
    (a_end, b_end), (keeps_matched, keeps_first, keeps_second) = ends, keeps
    first = k = i + j
    while i < a_end and j < b_end:
        x, y = at(a, i), at(b, j)
        if holds(less, x, y):
            put(kept, k, x)
            i, k = i + 1, k + int64(keeps_first)
        elif holds(less, y, x):
            put(kept, k, y)
            j, k = j + 1, k + int64(keeps_second)
        else:
            put(kept, k, x)
            i, j, k = i + 1, j + 1, k + int64(keeps_matched)
    a_rest, b_rest = (a_end - i) * int64(keeps_first), (b_end - j) * int64(keeps_second)
    copy_range(a, i, a_rest, kept, k)
    copy_range(b, j, b_rest, kept, k + a_rest)
    return int64(k + a_rest + b_rest - first)


def copy_range(source: Any, first: int, count: int, sink: Any, place: int) -> None:
    for i in independent(count):
        put(sink, place + i, at(source, first + i))
