"""The CPU's forms of the primitives that give one value, and of the scan."""

from typing import Any

import numpy as np

from ..intrinsics import int32, int64, select, unchecked
from .cpu_blocks import (
    BLOCK,
    MOST_BLOCKS,
    block_of,
    copy_range,
    for_blocks,
    move_window,
    parts,
    share_blocks,
    wave_length,
)
from .folds import fold, fold_four
from .searches import is_not_after
from .sequences import shifted, tested
from .terms import at, blank, call, holds, is_closure, new_columns, private_columns, put

# A search looks at this many elements at once.
STRETCH = 256
# A scan makes this many elements of a lazy sequence at once.
STRIP = 64


def block_totals(n: int, source: Any, op: Any, commutes: Any) -> tuple[Any, int, int]:
    """Those, with the number of blocks and their length."""
    size = BLOCK if n <= BLOCK * MOST_BLOCKS else BLOCK * parts(n, BLOCK * MOST_BLOCKS)
    count = parts(n, size)
    totals = new_columns(blank(source), count)
    share_blocks(count, (fold_block, n, size, source, op, commutes, totals))
    return totals, count, size


def fold_block(n: int, size: int, source: Any, op: Any, commutes: Any, totals: Any, block: int) -> None:
    put(totals, block, fold(source, op, commutes, block * size, min(block * size + size, n)))


def reduce(n: int, source: Any, op: Any, init: Any, commutes: Any, sink: Any) -> None:
    total = fold(source, op, commutes, int64(0), n) if n <= BLOCK else fold_blocks(n, source, op, commutes)
    put(sink, 0, total if init is None else call(op, init, total))


def fold_blocks(n: int, source: Any, op: Any, commutes: Any) -> Any:
    totals, count, _ = block_totals(n, source, op, commutes)
    # Neighbours are combined in pairs, which keeps a long sum of floats accurate.
    gap = int64(1)
    while gap < count:
        for left in range(0, count - gap, 2 * gap):
            put(totals, left, call(op, at(totals, left), at(totals, left + gap)))
        gap *= 2
    return at(totals, 0)


def scan(n: int, source: Any, op: Any, init: Any, exclusive: Any, sink: Any) -> None:
    """Each wave is summed while the one before it is scanned, so memory is read and written side by side."""
    wave, carry = wave_length(n), blank(source) if init is None else init
    # Each block's total, and then that of all before it. Nothing follows the last block, so it has none.
    carries, last = new_columns(blank(source), parts(wave, BLOCK)), (n - 1) // BLOCK * BLOCK
    if last > 0:
        for_blocks(min(wave, last) // BLOCK, (sum_block, source, op, carries))
    window = np.empty(2, np.int64)
    for start in range(0, n, wave):
        count = move_window(window, start, min(start + wave, n))
        for index in range(count):
            before = carry
            if start + index * BLOCK < last:
                is_first = init is None and start + index == 0
                carry = at(carries, index) if is_first else call(op, carry, at(carries, index))
            put(carries, index, before)
        for_blocks(count, (scan_block, (source, op, init, exclusive, sink), n, window, wave, carries))


def sum_block(source: Any, op: Any, totals: Any, block: int) -> None:
    """In the order of `scan_block`, since the threads decide which of the two sums a block."""
    total = fold_four(source, op, block * BLOCK)
    for i in range(block * BLOCK + 4, block * BLOCK + BLOCK, 4):
        total = call(op, total, fold_four(source, op, i))
    put(totals, block, total)


def scan_block(terms: Any, n: int, window: Any, wave: int, carries: Any, block: int) -> None:
    source, op, init, exclusive, sink = terms
    (first, end), total = block_of(window, block), at(carries, block)
    is_fresh = init is None and first == 0
    if end < n - wave:
        put(carries, block, scan_and_sum(terms, total, is_fresh, first, first + wave))
        return
    rest = end - ((end - first) & 3)
    for i in range(first, rest, 4):
        total = scan_four(terms, total, is_fresh and i == 0, source, i, i)
    for i in range(rest, end):
        before, total = total, at(source, i) if is_fresh and i == 0 else call(op, total, at(source, i))
        put(sink, i, total if exclusive is None else before)


def scan_and_sum(terms: Any, total: Any, is_fresh: bool, first: int, other: int) -> Any:
    """Scans the block at `first`, and gives the total of the `other`."""
    source, op = terms[:2]
    rooms, ahead = private_columns((total, total), STRIP), total
    for strip in range(0, BLOCK, STRIP):
        here, there = staged(source, first + strip, rooms[0]), staged(source, other + strip, rooms[1])
        i = int64(0)
        if strip == 0:
            total, ahead, i = (
                scan_four(terms, total, is_fresh, here, i, first),
                fold_four(there, op, i),
                i + 4,
            )
        # A `for` would be widened in part, which costs more than its loads do.
        while i < STRIP:
            ahead = call(op, ahead, fold_four(there, op, i))
            total, i = scan_four(terms, total, False, here, i, first + strip + i), i + 4
    return ahead


def staged(source: Any, first: int, room: Any) -> Any:
    """A strip of elements. Lazy ones are made in a loop of their own, which can use SIMD."""
    if not is_closure(source):
        return (shifted, source, first)
    copy_range(source, first, STRIP, room, 0)
    return room


def scan_four(terms: Any, total: Any, is_fresh: bool, source: Any, i: int, place: int) -> Any:
    """They are first combined among themselves, so that only one step in four waits for the total."""
    _, op, _, exclusive, sink = terms
    one = at(source, i)
    two = call(op, one, at(source, i + 1))
    three = call(op, two, at(source, i + 2))
    four = call(op, three, at(source, i + 3))
    if not is_fresh:
        one, two = call(op, total, one), call(op, total, two)
        three, four = call(op, total, three), call(op, total, four)
    kept = (one, two, three, four) if exclusive is None else (total, one, two, three)
    put(sink, place, kept[0])
    put(sink, place + 1, kept[1])
    put(sink, place + 2, kept[2])
    put(sink, place + 3, kept[3])
    return four


@unchecked
def find(n: int, flags: Any, sink: Any) -> None:
    """Waves grow, so that the work is in proportion to the answer."""
    firsts = np.empty(min(max(parts(n, BLOCK), 1), MOST_BLOCKS), np.int64)
    start, most, found = int64(0), int64(1), n
    while start < found:
        count = min(parts(n - start, BLOCK), most)
        for_blocks(count, (find_in_block, n, flags, start, firsts))
        for index in range(count):
            found = min(found, firsts[index])
        start, most = start + count * BLOCK, min(4 * most, MOST_BLOCKS)
    put(sink, 0, found)


def find_in_block(n: int, flags: Any, start: int, firsts: Any, block: int) -> None:
    first = start + block * BLOCK
    put(firsts, block, find_between(flags, first, min(first + BLOCK, n), n))


def find_between(flags: Any, first: int, end: int, missing: int) -> int:
    for start in range(first, end, STRETCH):
        stop, count = min(start + STRETCH, end), int32(0)
        for i in range(start, stop):
            count += int32(at(flags, i))
        if count > 0:
            for i in range(start, stop):
                if at(flags, i):
                    return i
    return missing


def smaller(less: Any, x: Any, y: Any) -> Any:
    return select(holds(less, y, x), y, x)


def find_least(n: int, source: Any, less: Any, sink: Any) -> None:
    """Only the block with the least element is searched for its position, so the lanes carry none."""
    if n <= BLOCK:
        least, first, end = fold(source, (smaller, less), (), int64(0), n), int64(0), n
    else:
        leasts, count, size = block_totals(n, source, (smaller, less), ())
        best = int64(0)
        for index in range(1, count):
            best = select(holds(less, at(leasts, index), at(leasts, best)), index, best)
        least, first, end = at(leasts, best), best * size, min(best * size + size, n)
    put(sink, 0, find_between((tested, source, (is_not_after, less, least)), first, end, first))
