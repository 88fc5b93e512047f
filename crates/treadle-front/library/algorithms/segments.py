"""Segments of a sequence. Offsets are clamped, since a device reports bad ones only later."""

from typing import Any

from ..intrinsics import int32, int64, refuse
from .folds import fold
from .searches import upper_bound
from .terms import at, call, precedes, put


def check_offset(offsets: Any, count: int, length: int, i: int) -> None:
    offset = at(offsets, i)
    if not isinstance(offset, int):
        refuse(f"an offset must be an integer, not {offset}")
    is_wrong = offset != 0 if i == 0 else offset < at(offsets, i - 1)
    if is_wrong or (i == count - 1 and offset != length):
        raise ValueError(f"offsets must rise from 0 to the length, {length}, but offsets[{i}] is {offset}")


def segment_of(offsets: Any, count: int, narrow: Any, i: int) -> int:
    segment = max(upper_bound(offsets, count, (precedes,), i) - 1, 0)
    return segment if narrow is None else int32(segment)


def offset_at(segments: Any, segment: int) -> int:
    offsets, count, length = segments
    return min(max(int64(at(offsets, min(segment, count))), 0), length)


def reduce_tile(terms: Any, segments: Any, size: int, totals: Any, tile: int) -> None:
    """Only a tile that lies within one segment is of use."""
    source, op, commutes = terms
    first = tile * size
    if first + size <= offset_at(segments, segment_of(segments[0], segments[1], None, first) + 1):
        put(totals, tile, fold(source, op, commutes, first, first + size))


def segment_total(terms: Any, segments: Any, size: int, totals: Any, init: Any, empty: Any, i: int) -> Any:
    source, op, commutes = terms
    first, end = offset_at(segments, i), offset_at(segments, i + 1)
    if first >= end:
        if empty is None:
            raise ValueError(f"segment {i} is empty, so it needs an `init` to be reduced by this operator")
        return empty
    # A long segment is what comes before its whole tiles, those tiles, and what comes after.
    low = end if end - first <= size else (first // size + 1) * size
    total = fold(source, op, commutes, first, low)
    if low < end:
        high = end // size * size
        for tile in range(low // size, high // size):
            total = call(op, total, at(totals, tile))
        if high < end:
            total = call(op, total, fold(source, op, commutes, high, end))
    return total if init is None else call(op, init, total)
