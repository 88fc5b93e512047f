"""The CPU's form of the set operations. A wave of pieces is walked into scratch memory, and then packed."""

from typing import Any

import numpy as np

from ..intrinsics import int64, select, unchecked
from .cpu_blocks import BLOCK, add_up, copy_range, for_blocks, for_each, parts, wave_length
from .cpu_merge import split
from .searches import equal_range
from .terms import at, blank, holds, new_columns, put

PIECE = 2 * BLOCK
# This many elements are taken at once if they all fare alike.
STRIDE = 32


@unchecked
def combine(a: Any, n: int, b: Any, m: int, less: Any, keeps: Any, sink: Any) -> int:
    count, total = max(parts(n + m, PIECE), 1), int64(0)
    # Where each piece starts in `a` and in `b`.
    starts = new_columns((n, m), count + 1)
    put(starts, 0, (0, 0))
    put(starts, count, (n, m))
    if count > 1:
        for_each(count - 1, (put_cut, a, n, b, m, less, starts))
    # An inconsistent comparison could make pieces overlap.
    for index in range(1, count):
        (i, j), (i_before, j_before) = at(starts, index), at(starts, index - 1)
        put(starts, index, (min(max(i, i_before), n), min(max(j, j_before), m)))
    wave = max(parts(wave_length(n + m), PIECE), 1)
    places = np.empty(wave + 1, np.int64)
    for first in range(0, count, wave):
        pieces = min(wave, count - first)
        cuts = (starts[0][first:], starts[1][first:])
        kept = new_columns(blank(a), offset_of(cuts, pieces))
        for_blocks(pieces, (walk, a, b, less, keeps, cuts, kept, places))
        total = add_up(places, pieces, total)
        for_blocks(pieces, (pack_piece, cuts, kept, places, sink))
    return total


def put_cut(a: Any, n: int, b: Any, m: int, less: Any, starts: Any, index: int) -> None:
    """Cuts where a merge would, but within equal elements so that each stays with its match."""
    given = PIECE * (index + 1)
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


def walk(a: Any, b: Any, less: Any, keeps: Any, cuts: Any, kept: Any, counts: Any, piece: int) -> None:
    (i, j), (a_end, b_end) = at(cuts, piece), at(cuts, piece + 1)
    matched, first, second = int64(keeps[0]), int64(keeps[1]), int64(keeps[2])
    k = offset_of(cuts, piece)
    while (steps := min(a_end - i, b_end - j, STRIDE)) > 0:
        x, y, x_last, y_last = at(a, i), at(b, j), at(a, i + steps - 1), at(b, j + steps - 1)
        if holds(less, x_last, y):
            i, k = i + steps, append(a, i, steps * first, kept, k)
        elif holds(less, y_last, x):
            j, k = j + steps, append(b, j, steps * second, kept, k)
        elif not (holds(less, x, x_last) | holds(less, y, y_last)):
            i, j, k = i + steps, j + steps, append(a, i, steps * matched, kept, k)
        else:
            for _ in range(steps):
                x, y = at(a, i), at(b, j)
                is_first, is_second = holds(less, x, y), holds(less, y, x)
                put(kept, k, select(is_second, y, x))
                k += select(is_second, second, select(is_first, first, matched))
                i, j = i + 1 - int64(is_second), j + int64(is_second | (not is_first))
    k = append(b, j, (b_end - j) * second, kept, append(a, i, (a_end - i) * first, kept, k))
    put(counts, piece + 1, k - offset_of(cuts, piece))


def append(source: Any, first: int, count: int, sink: Any, place: int) -> int:
    copy_range(source, first, count, sink, place)
    return place + count


@unchecked
def pack_piece(cuts: Any, kept: Any, places: Any, sink: Any, piece: int) -> None:
    copy_range(kept, offset_of(cuts, piece), places[piece + 1] - places[piece], sink, places[piece])
