"""The CPU's sorts of real numbers, which go to the runtime as NumPy's do, and of segments.

A *sorter* takes a length, sources of keys and of values, and columns for both. Its keys' may be None.
"""

from typing import Any

import numpy as np

from treadle import prange

from ..intrinsics import address, int64, is_c_order, unchecked
from ..routines.keys import put_order, put_sorted
from .cpu_blocks import BLOCK, copy_range, for_blocks, for_each, parts
from .searches import equal_range, lower_bound
from .segments import check_offset, offset_at
from .sequences import shifted
from .terms import at, blank, call, flipped, is_closure, move, new_columns, precedes, put

# A segment with more than this share of the elements is worth all the threads, unless it is short.
LONG_SHARE = 64
# One thread takes all the segments that start among this many elements.
PIECE = 1024


def as_array(n: int, source: Any, room: Any) -> Any:
    """`room` is an array that is free for now, or None."""
    if isinstance(source, np.ndarray) and is_c_order(source):
        return source
    array = new_columns(blank(source), n) if room is None else room
    if n <= PIECE:
        copy_range(source, int64(0), n, array, int64(0))
    else:
        for_each(n, (move, source, array))
    return array


def is_plain(array: Any) -> bool:
    return is_c_order(array) and address(array) % array.itemsize == 0


def sort_numbers(is_descending: bool, n: int, keys: Any, _: Any, out: Any, __: Any) -> None:
    numbers = as_array(n, keys, None)
    if is_plain(out):
        put_sorted(numbers, out, is_descending)
    else:
        ordered = np.empty(n, out.dtype)
        put_sorted(numbers, ordered, is_descending)
        for_each(n, (move, ordered, out))


def is_before(is_descending: bool, x: Any, y: Any) -> bool:
    return flipped((precedes,), x, y) if is_descending else bool(precedes(x, y))


@unchecked
def may_have_ties(ordered: Any, n: int, less: Any) -> Any:
    """Whether sorted floats have a NaN or two zeros."""
    first, last = ordered[0], ordered[n - 1]
    if (first > 0) & (last > 0) | (first < 0) & (last < 0):
        return False
    zero = lower_bound(ordered, n - 1, less, ordered.dtype.type(0))
    return (first != first) | (last != last) | (ordered[min(zero + 1, n - 1)] == 0)


@unchecked
def sort_floats_stably(is_descending: bool, n: int, keys: Any, _: Any, out: Any, __: Any) -> None:
    """Zeros and NaNs are the only equal floats that can be told apart, so they alone are put in again."""
    numbers, less = as_array(n, keys, None), (is_before, is_descending)
    sort_numbers(is_descending, n, numbers, (), out, ())
    if n < 2 or not may_have_ties(out, n, less):
        return
    zero, zeros_end = equal_range(out, n, less, out.dtype.type(0))
    nan, nans_end = equal_range(out, n, less, out.dtype.type(np.nan))
    if zeros_end - zero > 1 or nans_end - nan > 1:
        for i in range(n):
            x = numbers[i]
            if (x == 0) & (zero < zeros_end):
                out[zero], zero = x, zero + 1
            elif (x != x) & (nan < nans_end):
                out[nan], nan = x, nan + 1


def order_numbers(is_descending: bool, n: int, keys: Any, _: Any, __: Any, out: Any) -> None:
    """For values that are the positions."""
    if is_plain(out):
        put_order(as_array(n, keys, None), out, is_descending)
    else:
        for_each(n, (move, new_order(n, keys, None, is_descending), out))


def new_order(n: int, keys: Any, room: Any, is_descending: bool) -> Any:
    order = np.empty(n, np.int64)
    put_order(as_array(n, keys, room), order, is_descending)
    return order


@unchecked
def sort_by_numbers(is_descending: bool, n: int, keys: Any, values: Any, out_keys: Any, out: Any) -> None:
    order = new_order(n, keys, out_keys, is_descending)
    for i in prange(n):
        put((out_keys, out), i, at((keys, values), order[i]))


def sort_segments(sorter: Any, segments: Any, lays_out: Any, keys: Any, *others: Any) -> None:
    offsets, count, n = segments
    for i in range(count + 1):
        check_offset(offsets, count + 1, n, i)
    terms = (keys if lays_out is None else as_array(n, keys, None), *others)
    longest = max(n // LONG_SHARE, 4 * BLOCK)
    for_blocks(parts(n, PIECE), (sort_short_segments, sorter, segments, terms, longest))
    for segment in range(count if n > longest else 0):
        first, end = offset_at(segments, segment), offset_at(segments, segment + 1)
        if end - first > longest:
            sort_between(sorter, terms, first, end)


def sort_short_segments(sorter: Any, segments: Any, terms: Any, longest: int, piece: int) -> None:
    offsets, count, _ = segments
    start = piece * PIECE
    for segment in range(lower_bound(offsets, count, (precedes,), start) if piece > 0 else 0, count):
        first, end = offset_at(segments, segment), offset_at(segments, segment + 1)
        if first >= start + PIECE:
            break
        if 0 < end - first <= longest:
            sort_between(sorter, terms, first, end)


def sort_between(sorter: Any, terms: Any, first: int, end: int) -> None:
    call(sorter, end - first, *between(terms, first, end))


def between(term: Any, first: int, end: int) -> Any:
    """A part of a source or of columns."""
    if isinstance(term, np.ndarray):
        return term[first:end]
    if is_closure(term):
        return (shifted, term, first)
    if term is None or len(term) == 0:
        return term
    return (between(term[0], first, end), *between(term[1:], first, end))
