"""The CPU's form of compaction. A wave of blocks is flagged, and packed while it is still in the cache."""

from typing import Any

import numpy as np

from ..intrinsics import (
    count_ones,
    independent,
    int32,
    int64,
    is_c_order,
    native,
    trailing_zeros,
    uint64,
    unchecked,
)
from .cpu_blocks import BLOCK, add_up, block_of, for_blocks, move_window, parts, wave_length
from .terms import at, put

# A plain loop packs this many elements sooner than flags can be made.
FEW = 128
# A block that keeps no more than this many is better off not reading the others.
SPARSE = BLOCK // 16
# A product with this has the lowest bit of each byte in its top byte.
GATHERS_BITS = 0x0102040810204080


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
    window = np.empty(2, np.int64)
    for start in range(0, n, wave):
        count = move_window(window, start, min(start + wave, n))
        for_blocks(count, (mark_block, keep, window, flags, places))
        total = add_up(places, count, total)
        for_blocks(count, (pack_block, source, window, flags, places, sink))
    return total


def mark_block(keep: Any, window: Any, flags: Any, counts: Any, block: int) -> None:
    first, end = block_of(window, block)
    put(counts, block + 1, mark(keep, first, end - first, flags[block * BLOCK :]))


@unchecked
def mark(keep: Any, first: int, length: int, flags: Any) -> int:
    """Fills whole groups of 64 flags, and gives how many are set."""
    # Memory serves two streams faster than one.
    half, count = length >> 1, int32(0)
    for i in independent(half):
        one, other = at(keep, first + i), at(keep, first + half + i)
        flags[i], flags[half + i] = one, other
        count += int32(one) + int32(other)
    for i in range(2 * half, 64 * parts(length, 64)):
        is_kept = i < length and at(keep, first + i)
        flags[i], count = is_kept, count + int32(is_kept)
    return count


@unchecked
def group_bits(words: Any, group: int) -> int:
    """A bit for each of a group's flags, which are seen eight to a word."""
    bits = uint64(0)
    for word in range(8):
        bits |= words[8 * group + word] * uint64(GATHERS_BITS) >> 56 << uint64(8 * word)
    return bits


@unchecked
def pack_block(source: Any, window: Any, flags: Any, places: Any, sink: Any, block: int) -> None:
    (first, end), place, own = block_of(window, block), places[block], flags[block * BLOCK :]
    seen, kept = pack_arrays(source, first, own, sink, place, places[block + 1] - place)
    place += kept
    # Flags are taken 64 at a time, so that only the end of their loop is mispredicted.
    for group in range(seen, end - first, 64):
        bits = group_bits(own.view(np.uint64), group >> 6)
        count = int64(count_ones(bits))
        for rank in range(count):
            put(sink, place + rank, at(source, first + group + int64(trailing_zeros(bits))))
            bits &= bits - uint64(1)
        place += count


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
