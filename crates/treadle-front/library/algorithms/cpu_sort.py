"""The CPU's forms of sort and merge. Real numbers go to the runtime's radix sort, as NumPy's functions do."""

from typing import Any

import numpy as np

from treadle import prange

from ..intrinsics import address, independent, int64, is_c_order, select, unchecked
from ..routines.keys import radix_order, radix_sort
from .cpu import for_each, parts, work_alone
from .terms import at, blank, holds, move, new_columns, put

# A sort starts with runs of this length, sorted by insertion.
RUN = 4
# What one thread merges at a time: a run, doubled an even number of times.
CHUNK = 4096
CHUNK_LEVELS = 10
LEAST_STEPS = 4


def as_array(n: int, source: Any) -> Any:
    if isinstance(source, np.ndarray):
        return source
    array = new_columns(blank(source), n)
    for_each(n, (move, source, array))
    return array


def sort_numbers(n: int, keys: Any, is_descending: bool, out: Any) -> None:
    if is_c_order(out) and address(out) % out.itemsize == 0:
        radix_sort(as_array(n, keys), out, is_descending)
    else:
        ordered = np.empty(n, out.dtype)
        radix_sort(as_array(n, keys), ordered, is_descending)
        for_each(n, (move, ordered, out))


@unchecked
def sort_by_numbers(n: int, keys: Any, values: Any, is_descending: bool, out_keys: Any, out: Any) -> None:
    numbers = as_array(n, keys)
    order = radix_order(numbers, is_descending)
    for i in prange(n):
        put((out_keys, out), i, at((numbers, values), order[i]))


def merge(a: Any, n: int, b: Any, m: int, less: Any, sink: Any) -> None:
    merge_pairs(a, b, n, n + m, n, parts(n + m, CHUNK) * CHUNK, less, sink)


def merge_sort(n: int, source: Any, less: Any, out: Any) -> None:
    spare = new_columns(blank(source), n)
    width, levels = int64(CHUNK), int64(0)
    while width << levels < n:
        levels += 1
    # Each level moves the elements across, and the last must leave them in `out`.
    here, there = (out, spare) if levels % 2 == 0 else (spare, out)
    for chunk in prange(parts(n, CHUNK)):
        work_alone()
        sort_chunk(source, less, here, there, chunk * CHUNK, min(chunk * CHUNK + CHUNK, n))
    for level in range(levels):
        merge_pairs(here, here, 0, n, width << level, 2 * width << level, less, there)
        here, there = there, here


def sort_chunk(source: Any, less: Any, here: Any, there: Any, first: int, end: int) -> None:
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
    for chunk in prange(count):
        work_alone()
        start, middle, end = pair_of(chunk, n, width, step)
        given = min(chunk * CHUNK + CHUNK, end) - start
        taken[chunk] = split(a, start, middle - start, b, middle - shift, end - middle, given, less)
    # An inconsistent comparison could make chunks overlap.
    for index in range(1, count):
        if index * CHUNK % step != 0:
            before = taken[index - 1]
            taken[index] = min(max(taken[index], before), before + min(CHUNK, n - index * CHUNK))
    for chunk in prange(count):
        work_alone()
        start, middle, end = pair_of(chunk, n, width, step)
        first, stop = chunk * CHUNK, min(chunk * CHUNK + CHUNK, end)
        low, high = 0 if first == start else taken[chunk - 1], taken[chunk]
        base = middle - shift - start
        merge_ranges(
            a, start + low, start + high, b, base + first - low, base + stop - high, less, sink, first
        )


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
    while (steps := min(a_end - i, b_end - j) >> 1) >= LEAST_STEPS:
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
    for rest in independent(a_end - i):
        put(sink, k + rest, at(a, i + rest))
    for rest in independent(b_end - j):
        put(sink, k + rest, at(b, j + rest))
