"""The CPU's forms of merge, and of the sort that takes any comparison."""

from typing import Any

import numpy as np

from ..intrinsics import int64, select, unchecked
from .cpu_blocks import copy_range, for_blocks, parts, share_blocks
from .terms import at, blank, by_key, holds, new_columns, put

# A sort starts with runs of this length, sorted by insertion.
RUN = 4
# What one thread merges at a time: a run, doubled an even number of times.
CHUNK = 4096
CHUNK_LEVELS = 10
LEAST_STEPS = 4
# This many elements are copied at once if they all come from one side.
STRIDE = 32


def merge(a: Any, n: int, b: Any, m: int, less: Any, sink: Any) -> None:
    if n + m <= CHUNK:
        merge_ranges(a, int64(0), n, b, int64(0), m, less, sink, int64(0))
    else:
        merge_pairs(a, b, n, n + m, n, parts(n + m, CHUNK) * CHUNK, less, sink)


def merge_sort(key_less: Any, n: int, keys: Any, values: Any, out_keys: Any, out_values: Any) -> None:
    source, out, less = (keys, values), (out_keys, out_values), (by_key, key_less)
    spare = new_columns(blank(source), n)
    width, levels = int64(CHUNK), int64(0)
    while width << levels < n:
        levels += 1
    # Each level moves the elements across, and the last must leave them in `out`.
    here, there = (out, spare) if levels % 2 == 0 else (spare, out)
    for_blocks(parts(n, CHUNK), (sort_chunk, n, source, less, here, there))
    for level in range(levels):
        merge_pairs(here, here, 0, n, width << level, 2 * width << level, less, there)
        here, there = there, here


def sort_chunk(n: int, source: Any, less: Any, here: Any, there: Any, chunk: int) -> None:
    first, end = chunk * CHUNK, min(chunk * CHUNK + CHUNK, n)
    for i in range(first, end):
        item, place = at(source, i), i
        while place % RUN != 0 and holds(less, item, at(here, place - 1)):
            put(here, place, at(here, place - 1))
            place -= 1
        put(here, place, item)
    for level in range(CHUNK_LEVELS):
        width = RUN << level
        if level % 2 == 0 and width >= end - first:
            break
        for start in range(first, end, 2 * width):
            middle, stop = min(start + width, end), min(start + 2 * width, end)
            merge_ranges(here, start, middle, here, middle, stop, less, there, start)
        here, there = there, here


@unchecked
def merge_pairs(a: Any, b: Any, shift: int, n: int, width: int, step: int, less: Any, sink: Any) -> None:
    """Merges each `step` of `n` places: the first `width` from `a`, and the rest from `b` less `shift`."""
    count = parts(n, CHUNK)
    # How many elements of `a` each pair has given by the end of each chunk.
    taken = np.empty(count, np.int64)
    pairs = (a, b, shift, n, width, step, less)
    share_blocks(count, (split_chunk, pairs, taken))
    # An inconsistent comparison could make chunks overlap.
    for index in range(1, count):
        if index * CHUNK % step != 0:
            before = taken[index - 1]
            taken[index] = min(max(taken[index], before), before + min(CHUNK, n - index * CHUNK))
    share_blocks(count, (merge_chunk, pairs, taken, sink))


def split_chunk(pairs: Any, taken: Any, chunk: int) -> None:
    a, b, shift, n, width, step, less = pairs
    start, middle, end = pair_of(chunk, n, width, step)
    given = min(chunk * CHUNK + CHUNK, end) - start
    put(taken, chunk, split(a, start, middle - start, b, middle - shift, end - middle, given, less))


@unchecked
def merge_chunk(pairs: Any, taken: Any, sink: Any, chunk: int) -> None:
    a, b, shift, n, width, step, less = pairs
    start, middle, end = pair_of(chunk, n, width, step)
    first, stop = chunk * CHUNK, min(chunk * CHUNK + CHUNK, end)
    low, high = 0 if first == start else taken[chunk - 1], taken[chunk]
    base = middle - shift - start
    merge_ranges(a, start + low, start + high, b, base + first - low, base + stop - high, less, sink, first)


def pair_of(chunk: int, n: int, width: int, step: int) -> tuple[int, int, int]:
    start = chunk * CHUNK // step * step
    return start, min(start + width, n), min(start + step, n)


def split(a: Any, a_start: int, n: int, b: Any, b_start: int, m: int, given: int, less: Any) -> int:
    """How many of the first `given` elements of a merge are from `a`."""
    low, high = max(given - m, 0), min(given, n)
    while low < high:
        middle = (low + high) >> 1
        if holds(less, at(b, b_start + given - 1 - middle), at(a, a_start + middle)):
            high = middle
        else:
            low = middle + 1
    return low


def merge_ranges(
    a: Any, i: int, a_end: int, b: Any, j: int, b_end: int, less: Any, sink: Any, k: int
) -> None:
    # Each step waits for the one before, so two are taken at once, from both ends, while those cannot meet.
    while (steps := min(a_end - i, b_end - j, 2 * STRIDE) >> 1) >= LEAST_STEPS:
        if steps == STRIDE and not holds(less, at(b, j), at(a, i + STRIDE - 1)):
            copy_range(a, i, STRIDE, sink, k)
            i, k = i + STRIDE, k + STRIDE
            continue
        if steps == STRIDE and holds(less, at(b, j + STRIDE - 1), at(a, i)):
            copy_range(b, j, STRIDE, sink, k)
            j, k = j + STRIDE, k + STRIDE
            continue
        last = k + a_end - i + b_end - j - 1
        for step in range(steps):
            x, y, p, q = at(a, i), at(b, j), at(a, a_end - 1), at(b, b_end - 1)
            is_second, is_first = holds(less, y, x), holds(less, q, p)
            put(sink, k + step, select(is_second, y, x))
            put(sink, last - step, select(is_first, p, q))
            i, j = i + 1 - int64(is_second), j + int64(is_second)
            a_end, b_end = a_end - int64(is_first), b_end - 1 + int64(is_first)
        k += steps
    while i < a_end and j < b_end:
        # Neither side can run out in this many steps, so they need no test.
        steps = min(a_end - i, b_end - j)
        for step in range(steps):
            x, y = at(a, i), at(b, j)
            is_second = holds(less, y, x)
            put(sink, k + step, select(is_second, y, x))
            i, j = i + 1 - int64(is_second), j + int64(is_second)
        k += steps
    copy_range(a, i, a_end - i, sink, k)
    copy_range(b, j, b_end - j, sink, k)
