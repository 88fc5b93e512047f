"""The CPU's forms of the folds of runs. Each block walks its own, and those that cross are joined up."""

from typing import Any

import numpy as np

from ..intrinsics import int64, private, select, trailing_zeros, uint64, unchecked
from .cpu_blocks import BLOCK, add_up, for_blocks, parts, share_blocks
from .cpu_compact import group_bits, mark
from .folds import fold
from .terms import at, blank, call, new_columns, put

# How many elements are flagged at a time.
STRIP = 1024


def count_runs(n: int, heads: Any, notes: Any) -> int:
    """`notes` gets a bit for each head, and after those how many runs start before each block."""
    places = notes[parts(n, 64) :]
    for_blocks(parts(n, BLOCK), (note_heads, n, heads, notes, places))
    return add_up(places, parts(n, BLOCK), int64(0))


@unchecked
def note_heads(n: int, heads: Any, notes: Any, counts: Any, block: int) -> None:
    words, count = private(STRIP // 8, np.uint64), int64(0)
    for first in range(block * BLOCK, min(block * BLOCK + BLOCK, n), STRIP):
        length = min(STRIP, n - first)
        count += mark(heads, first, length, words.view(np.uint8))
        for group in range(parts(length, 64)):
            notes[(first >> 6) + group] = int64(group_bits(words, group))
    counts[block + 1] = count


@unchecked
def reduce_runs(n: int, keys: Any, terms: Any, notes: Any, sinks: Any) -> None:
    places, count = notes[parts(n, 64) :], parts(n, BLOCK)
    # For each block, whether it starts inside a run, and the total of its part of that.
    leads = new_columns((False, blank(terms[0])), count)
    for_blocks(count, (reduce_block, n, keys, terms, notes, places, leads, sinks))
    for block in range(1, count):
        is_inside, lead = at(leads, block)
        if is_inside:
            run = places[block] - 1
            put(sinks[1], run, call(terms[1], at(sinks[1], run), lead))


@unchecked
def reduce_block(
    n: int, keys: Any, terms: Any, notes: Any, places: Any, leads: Any, sinks: Any, block: int
) -> None:
    source, op, commutes = terms
    first, end = block * BLOCK, min(block * BLOCK + BLOCK, n)
    group, bits = first >> 6, uint64(notes[first >> 6])
    is_inside = bits & uint64(1) == 0
    put(leads[0], block, is_inside)
    bits &= ~uint64(1)
    place, last = places[block], places[block + 1] - 1
    for run in range(place - int64(is_inside), last + 1):
        stop = end
        if run < last:
            while bits == 0:
                group += 1
                bits = uint64(notes[group])
            stop = 64 * group + int64(trailing_zeros(bits))
            bits &= bits - uint64(1)
        total = fold(source, op, commutes, first, stop)
        if run < place:
            put(leads[1], block, total)
        else:
            put(sinks, run, (at(keys, first), total))
        first = stop


def scan_runs(n: int, heads: Any, terms: Any, sink: Any) -> None:
    if n <= BLOCK:
        return scan_between(heads, terms, sink, blank(terms[0]), int64(0), n)
    # For each block but the last, whether a run starts in it, and the total of its last run.
    count = parts(n, BLOCK)
    tails = new_columns((False, blank(terms[0])), count)
    share_blocks(count - 1, (fold_tail, heads, terms, tails))
    for block in range(1, count - 1):
        has_head, tail = at(tails, block)
        if not has_head:
            put(tails[1], block, call(terms[1], at(tails[1], block - 1), tail))
    share_blocks(count, (scan_block, n, heads, terms, tails[1], sink))


def fold_tail(heads: Any, terms: Any, tails: Any, block: int) -> None:
    source, op, commutes = terms
    end = block * BLOCK + BLOCK
    first = end - 1
    while first > block * BLOCK and not at(heads, first):
        first -= 1
    put(tails, block, (at(heads, first), fold(source, op, commutes, first, end)))


def scan_block(n: int, heads: Any, terms: Any, tails: Any, sink: Any, block: int) -> None:
    total = at(tails, block - 1) if block > 0 else blank(terms[0])
    scan_between(heads, terms, sink, total, block * BLOCK, min(block * BLOCK + BLOCK, n))


def scan_between(heads: Any, terms: Any, sink: Any, total: Any, first: int, end: int) -> None:
    source, op, commutes = terms
    for i in range(first, end):
        item = at(source, i)
        if commutes is None:
            total = item if at(heads, i) else call(op, total, item)
        else:
            # These operators are the library's, and may be given any two elements.
            total = select(at(heads, i), item, call(op, total, item))
        put(sink, i, total)
