"""The CPU's form of the set operations. A wave of pieces is walked into scratch memory, and then packed.

Each step of a walk waits for the one before, so a thread walks two pieces at once. A *walker* is its places
in `a`, in `b` and in the scratch memory.
"""

from typing import Any

import numpy as np

from ..intrinsics import int64, select, unchecked
from .cpu_blocks import BLOCK, add_up, copy_range, for_blocks, parts, wave_length
from .cpu_merge import split
from .searches import equal_range
from .terms import at, blank, holds, new_columns, put

PIECE = BLOCK
# A piece shorter than this is not worth its cut.
LEAST_PIECE = 128
# This many elements are taken at once if they all fare alike.
STRIDE = 32


@unchecked
def combine(a: Any, n: int, b: Any, m: int, less: Any, keeps: Any, sink: Any) -> int:
    size = min(max(parts(n + m, 2), LEAST_PIECE), PIECE)
    count, total = 2 * max(parts(n + m, 2 * size), 1), int64(0)
    # Where each piece starts in `a` and in `b`.
    starts = new_columns((n, m), count + 1)
    put(starts, 0, (0, 0))
    put(starts, count, (n, m))
    for_blocks(count - 1, (put_cut, a, n, b, m, less, size, starts))
    # An inconsistent comparison could make pieces overlap.
    for index in range(1, count):
        (i, j), (i_before, j_before) = at(starts, index), at(starts, index - 1)
        put(starts, index, (min(max(i, i_before), n), min(max(j, j_before), m)))
    wave = 2 * max(parts(wave_length(n + m), 2 * size), 1)
    places = np.empty(wave + 1, np.int64)
    for first in range(0, count, wave):
        pieces = min(wave, count - first)
        cuts = (starts[0][first:], starts[1][first:])
        kept = new_columns(blank(a), offset_of(cuts, pieces))
        for_blocks(pieces >> 1, (walk_pair, a, b, less, keeps, cuts, kept, places))
        total = add_up(places, pieces, total)
        for_blocks(pieces >> 1, (pack_pair, cuts, kept, places, sink))
    return total


def put_cut(a: Any, n: int, b: Any, m: int, less: Any, size: int, starts: Any, index: int) -> None:
    """Cuts where a merge would, but within equal elements so that each stays with its match."""
    given = size * (index + 1)
    if given >= n + m:
        return put(starts, index + 1, (n, m))
    i = split(a, 0, n, b, 0, m, given, less)
    is_second = i == n or (given - i < m and holds(less, at(b, given - i), at(a, i)))
    pivot = at(b, given - i) if is_second else at(a, i)
    (a_first, a_end), (b_first, b_end) = equal_range(a, n, less, pivot), equal_range(b, m, less, pivot)
    equals, in_a, in_b = given - a_first - b_first, a_end - a_first, b_end - b_first
    from_a, from_b = min(max(equals >> 1, equals - in_b), in_a), min(max(equals >> 1, equals - in_a), in_b)
    put(starts, index + 1, (a_first + from_a, b_first + from_b))


def offset_of(cuts: Any, piece: int) -> int:
    (i, j), (a_first, b_first) = at(cuts, piece), at(cuts, 0)
    return int64(i - a_first + j - b_first)


def walk_pair(a: Any, b: Any, less: Any, keeps: Any, cuts: Any, kept: Any, counts: Any, pair: int) -> None:
    terms = (
        a,
        b,
        less,
        (int64(keeps[0] is not None), int64(keeps[1] is not None), int64(keeps[2] is not None)),
        kept,
    )
    middle, end = at(cuts, 2 * pair + 1), at(cuts, 2 * pair + 2)
    one, other = (*at(cuts, 2 * pair), offset_of(cuts, 2 * pair)), (*middle, offset_of(cuts, 2 * pair + 1))
    while min(room(one, middle), room(other, end)) == STRIDE:
        one_after, other_after = leap(terms, one, STRIDE), leap(terms, other, STRIDE)
        if one_after == one and other_after == other:
            for _ in range(STRIDE):
                items = at(a, one[0]), at(b, one[1]), at(a, other[0]), at(b, other[1])
                one, other = step(terms, one, *items[:2]), step(terms, other, *items[2:])
        else:
            one, other = one_after, other_after
    for piece in range(2 * pair, 2 * pair + 2):
        place = walk(terms, one if piece == 2 * pair else other, at(cuts, piece + 1))
        put(counts, piece + 1, place - offset_of(cuts, piece))


def walk(terms: Any, walker: Any, end: Any) -> int:
    """Gives the place after the last element that is kept."""
    a, b, _, (_, first, second), kept = terms
    while (steps := room(walker, end)) > 0:
        after = leap(terms, walker, steps)
        if after == walker:
            for _ in range(steps):
                after = step(terms, after, at(a, after[0]), at(b, after[1]))
        walker = after
    i, j, k = walker
    return append(b, j, (end[1] - j) * second, kept, append(a, i, (end[0] - i) * first, kept, k))


def room(walker: Any, end: Any) -> int:
    """So many steps cannot pass the end."""
    return int64(min(end[0] - walker[0], end[1] - walker[1], STRIDE))


def leap(terms: Any, walker: Any, steps: int) -> Any:
    """Takes the steps at once if they all fare alike, and otherwise stays."""
    (a, b, less, (matched, first, second), kept), (i, j, k) = terms, walker
    x, y, x_last, y_last = at(a, i), at(b, j), at(a, i + steps - 1), at(b, j + steps - 1)
    if holds(less, x_last, y):
        return i + steps, j, append(a, i, steps * first, kept, k)
    if holds(less, y_last, x):
        return i, j + steps, append(b, j, steps * second, kept, k)
    if holds(less, x, x_last) | holds(less, y, y_last):
        return walker
    return i + steps, j + steps, append(a, i, steps * matched, kept, k)


def step(terms: Any, walker: Any, x: Any, y: Any) -> Any:
    (_, _, less, (matched, first, second), kept), (i, j, k) = terms, walker
    is_first, is_second = holds(less, x, y), holds(less, y, x)
    put(kept, k, select(is_second & (second > 0), y, x))
    k += select(is_second, second, select(is_first, first, matched))
    return i + 1 - int64(is_second), j + int64(is_second | (not is_first)), k


def append(source: Any, first: int, count: int, sink: Any, place: int) -> int:
    copy_range(source, first, count, sink, place)
    return place + count


@unchecked
def pack_pair(cuts: Any, kept: Any, places: Any, sink: Any, pair: int) -> None:
    for piece in range(2 * pair, 2 * pair + 2):
        copy_range(kept, offset_of(cuts, piece), places[piece + 1] - places[piece], sink, places[piece])
