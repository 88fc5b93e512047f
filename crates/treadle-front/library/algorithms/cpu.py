"""The CPU's forms of the primitives that read their elements in order.

Work is cut into blocks by its length alone, so no result depends on the number of threads. What reads its
elements twice takes a wave of blocks at a time, which is still in the cache for the second reading.
"""

from typing import Any

import numpy as np

from treadle import get_num_threads, get_thread_id, prange

from ..intrinsics import (
    count_ones,
    independent,
    int32,
    int64,
    is_c_order,
    native,
    select,
    trailing_zeros,
    uint64,
    unchecked,
)
from .folds import fold
from .searches import is_not_after
from .sequences import tested
from .terms import at, blank, call, holds, new_columns, put

BLOCK = 16384
MOST_BLOCKS = 4096
WAVE_BLOCKS_PER_THREAD = 16
# A plain loop packs this many elements sooner than two parallel ones can start.
FEW = 128
# A search looks at this many elements at once.
STRETCH = 256
# A block that keeps no more than this many is better off not reading the others.
SPARSE = BLOCK // 16
# A product with this has the lowest bit of each byte in its top byte.
GATHERS_BITS = 0x0102040810204080


def for_each(n: int, body: Any) -> None:
    for i in prange(n):
        call(body, i)


def work_alone() -> None:
    """Keeps a parallel loop's iterations out of SIMD lanes, where each would gather from its own block."""
    get_thread_id()


def parts(n: int, size: int) -> int:
    return (n - 1) // size + 1


def wave_length(n: int) -> int:
    return n if n <= BLOCK else min(n, BLOCK * WAVE_BLOCKS_PER_THREAD * get_num_threads())


def reduce(n: int, source: Any, op: Any, init: Any, commutes: Any, sink: Any) -> None:
    size = BLOCK * parts(n, BLOCK * MOST_BLOCKS)
    count = parts(n, size)
    totals = new_columns(blank(source), count)
    for block in prange(count):
        work_alone()
        put(totals, block, fold(source, op, commutes, block * size, min(block * size + size, n)))
    # Neighbours are combined in pairs, which keeps a long sum of floats accurate.
    gap = int64(1)
    while gap < count:
        for left in range(0, count - gap, 2 * gap):
            put(totals, left, call(op, at(totals, left), at(totals, left + gap)))
        gap *= 2
    put(sink, 0, at(totals, 0) if init is None else call(op, init, at(totals, 0)))


def scan(n: int, source: Any, op: Any, init: Any, commutes: Any, exclusive: Any, sink: Any) -> None:
    wave = wave_length(n)
    # Each block's total, and then that of all before it.
    carries = new_columns(blank(source), parts(wave, BLOCK))
    carry = blank(source) if init is None else init
    for start in range(0, n, wave):
        count = parts(min(wave, n - start), BLOCK)
        # Nothing follows the last block, so those that are summed are whole.
        summed = count - int64(start + wave >= n)
        if summed > 0:
            for block in prange(summed):
                work_alone()
                first = start + block * BLOCK
                put(carries, block, fold(source, op, commutes, first, first + BLOCK))
        for index in range(count):
            before = carry
            if index < summed:
                is_first = init is None and start + index == 0
                carry = at(carries, index) if is_first else call(op, carry, at(carries, index))
            put(carries, index, before)
        for block in prange(count):
            work_alone()
            first = start + block * BLOCK
            scan_block(source, op, init, exclusive, sink, at(carries, block), first, min(first + BLOCK, n))


def scan_block(
    source: Any, op: Any, init: Any, exclusive: Any, sink: Any, total: Any, first: int, end: int
) -> None:
    if init is None and first == 0:
        total = at(source, first)
        put(sink, first, total)
        first += 1
    for i in range(first, end):
        before, total = total, call(op, total, at(source, i))
        put(sink, i, total if exclusive is None else before)


@unchecked
def compact(n: int, keep: Any, source: Any, sink: Any) -> int:
    total = int64(0)
    if n <= FEW:
        for i in range(n):
            if at(keep, i):
                put(sink, total, at(source, i))
                total += 1
        return total
    wave = wave_length(n)
    flags, places = np.empty(64 * parts(wave, 64), np.uint8), np.empty(parts(wave, BLOCK) + 1, np.int64)
    for start in range(0, n, wave):
        length = min(wave, n - start)
        count = parts(length, BLOCK)
        for block in prange(count):
            work_alone()
            places[block + 1] = mark(keep, start, flags, block * BLOCK, min(block * BLOCK + BLOCK, length))
        places[0] = total
        for index in range(count):
            total += places[index + 1]
            places[index + 1] = total
        for block in prange(count):
            work_alone()
            first, end = block * BLOCK, min(block * BLOCK + BLOCK, length)
            place, stop = places[block], places[block + 1]
            seen, kept = pack_arrays(source, start + first, flags[first:], sink, place, stop - place)
            pack(source, start, flags.view(np.uint64), first + seen, end, sink, place + kept)
    return total


@unchecked
def mark(keep: Any, start: int, flags: Any, first: int, end: int) -> int:
    for i in independent(first, end):
        flags[i] = at(keep, start + i)
    for i in range(end, 64 * parts(end, 64)):
        flags[i] = 0
    count = int32(0)
    for i in range(first, end):
        count += int32(flags[i])
    return count


def pack_arrays(source: Any, first: int, flags: Any, sink: Any, place: int, count: int) -> tuple[int, int]:
    """How many elements the runtime's SIMD code has looked at, and how many of them it has kept."""
    are_arrays = isinstance(source, np.ndarray) and isinstance(sink, np.ndarray)
    if (
        are_arrays
        and source.dtype == sink.dtype
        and is_c_order(source)
        and is_c_order(sink)
        and count > SPARSE
    ):
        both = native("pack", np.int64, source[first:], source.itemsize, flags, sink[place:], count)
        return both >> 32, both & 0xFFFFFFFF
    return 0, 0


@unchecked
def pack(source: Any, start: int, words: Any, first: int, end: int, sink: Any, place: int) -> None:
    """Takes 64 flags at a time, so that only the end of their loop is mispredicted."""
    for group in range(first, end, 64):
        bits = uint64(0)
        for word in range(8):
            bits |= words[(group >> 3) + word] * uint64(GATHERS_BITS) >> 56 << uint64(8 * word)
        count = int64(count_ones(bits))
        for rank in range(count):
            put(sink, place + rank, at(source, start + group + int64(trailing_zeros(bits))))
            bits &= bits - uint64(1)
        place += count


@unchecked
def find(n: int, flags: Any, sink: Any) -> None:
    """Waves grow, so that the work is in proportion to the answer."""
    firsts = np.empty(min(max(parts(n, BLOCK), 1), MOST_BLOCKS), np.int64)
    start, most, found = int64(0), int64(1), n
    while start < found:
        count = min(parts(n - start, BLOCK), most)
        for block in prange(count):
            work_alone()
            first = start + block * BLOCK
            firsts[block] = find_in_block(flags, first, min(first + BLOCK, n), n)
        for index in range(count):
            found = min(found, firsts[index])
        start, most = start + count * BLOCK, min(4 * most, MOST_BLOCKS)
    put(sink, 0, found)


def find_in_block(flags: Any, first: int, end: int, missing: int) -> int:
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
    size = BLOCK * parts(n, BLOCK * MOST_BLOCKS)
    leasts, best = new_columns(blank(source), parts(n, size)), int64(0)
    for block in prange(parts(n, size)):
        work_alone()
        put(leasts, block, fold(source, (smaller, less), (), block * size, min(block * size + size, n)))
    for index in range(1, parts(n, size)):
        best = select(holds(less, at(leasts, index), at(leasts, best)), index, best)
    flags, first = (tested, source, (is_not_after, less, at(leasts, best))), best * size
    put(sink, 0, find_in_block(flags, first, min(first + size, n), first))
