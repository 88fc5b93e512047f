"""The loops of reductions.

A fold combines `terms`, an expression, by an associative function whose neutral element is `start`. The order
depends only on the shape. Along an axis, floats are combined in `LANES` interleaved parts, the parts in
pairs, and then the terms that are left over. Rows are combined in order.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from treadle import get_num_threads, pndindex, prange

from .arrays import joined_shape, with_extents
from .axes import other_axes, permuted, picked
from .intrinsics import has_heap, independent, is_fortran_order, is_parallel, private, unchecked

LANES = 16
HALVES = (8, 4, 2, 1)
# A gang of fewer lanes makes several passes, over as much as stays in the cache.
BLOCK_TRIPS = 64
# Neighbouring lines that are folded together.
STRIP = 256
# How a parallel fold is cut.
MOST_CHUNKS = 64
LEAST_CHUNK = 16384

Combine = Callable[[Any, Any], Any]


def has_lanes(start: Any) -> bool:
    """The back end reorders integers itself, and a kernel's lanes are its work-items."""
    return has_heap() and not isinstance(start, int)


def joined(combine: Combine, x: Any, y: Any) -> Any:
    """Combines two parts of a total. Counters leave it out, so that a sum has one flop for each term."""
    return combine(x, y)


@unchecked
def fold_line(line: Any, combine: Combine, start: Any, first: int, end: int) -> Any:
    count = max(end - first, 0)
    trips, left_over = divmod(count, LANES) if has_lanes(start) else (0, count)
    rest = start
    for i in range(left_over):
        rest = combine(rest, line[first + trips * LANES + i])
    if trips == 0:
        return rest
    lanes = private(LANES, start.dtype)
    for lane in independent(LANES):
        lanes[lane] = start
    for block in range(0, trips, BLOCK_TRIPS):
        for lane in independent(LANES):
            total = lanes[lane]
            for trip in range(block, min(block + BLOCK_TRIPS, trips)):
                total = combine(total, line[first + trip * LANES + lane])
            lanes[lane] = total
    for half in HALVES:
        for lane in independent(half):
            lanes[lane] = joined(combine, lanes[lane], lanes[lane + half])
    return joined(combine, lanes[0], rest)


def fold_whole_line(line: Any, combine: Combine, start: Any, finish: Any, extra: Any) -> Any:
    return finish(fold_line(line, combine, start, 0, line.shape[0]), extra)


@unchecked
def fold_strip(out: Any, rows: Any, combine: Combine, start: Any, finish: Any, extra: Any) -> None:
    """As `fold_whole_line` for each column, reading a row at a time."""
    count, width = rows.shape
    whole = count - count % LANES if has_lanes(start) else 0
    # The last row is for the terms that are left over.
    last = LANES if has_lanes(start) else 0
    lanes = private((last + 1, STRIP), start.dtype)
    for lane in range(0 if whole > 0 else last, last + 1):
        for j in independent(width):
            lanes[lane, j] = start
    for i in range(count):
        lane = i % LANES if i < whole else last
        for j in independent(width):
            lanes[lane, j] = combine(lanes[lane, j], rows[i, j])
    half = LANES // 2 if whole > 0 else 0
    while half > 0:
        for lane in range(half):
            for j in independent(width):
                lanes[lane, j] = joined(combine, lanes[lane, j], lanes[lane + half, j])
        half //= 2
    for j in independent(width):
        out[j] = finish(joined(combine, lanes[0, j], lanes[last, j]) if whole > 0 else lanes[last, j], extra)


@unchecked
def reduce_axis(terms: Any, axis: int, dtype: Any, of_line: Any, of_strip: Any, *rest: Any) -> Any:
    """A new array without `axis`, whose loops follow the order of the terms in memory."""
    if is_fortran_order(terms):
        return reduce_axis(terms.T, terms.ndim - 1 - axis, dtype, of_line, of_strip, *rest).T
    kept = other_axes((axis,), terms.ndim)
    result = np.empty(picked(terms.shape, kept), dtype)
    if axis == terms.ndim - 1:
        for index in pndindex(result.shape):
            result[index] = of_line(terms[index], *rest)
        return result
    rows = permuted(terms, (axis, *kept))
    shape = joined_shape((result, rows[0]))
    out, rows = with_extents(result, shape), with_extents(rows, (rows.shape[0], *shape))
    # No result depends on the width, so each thread can have a strip.
    width = min((shape[-1] // (get_num_threads() * LANES) + 1) * LANES, STRIP) if is_parallel() else STRIP
    for index in pndindex((*shape[:-1], (shape[-1] + width - 1) // width)):
        first = index[-1] * width
        strip = (*index[:-1], slice(first, first + width))
        of_strip(out[strip], rows[(slice(None), *strip)], *rest)
    return result


def fold_axis(terms: Any, axis: int, combine: Combine, start: Any, finish: Any, extra: Any) -> Any:
    """Each total becomes `finish(total, extra)`."""
    dtype = finish(start, extra).dtype
    return reduce_axis(terms, axis, dtype, fold_whole_line, fold_strip, combine, start, finish, extra)


def unchanged(total: Any, _: None) -> Any:
    return total


def chunks(terms: Any) -> tuple[int, int]:
    """Into how many parts the first axis is cut for threads, and how long they are. The last may be empty."""
    count = max(min(terms.size // LEAST_CHUNK, terms.shape[0], MOST_CHUNKS), 1)
    return count, (terms.shape[0] + count - 1) // count


def is_exact(combine: Combine, start: Any) -> bool:
    """Whether every order gives the same result."""
    return isinstance(start, int) or (combine is not np.add and combine is not np.multiply)


@unchecked
def fold(terms: Any, combine: Combine, start: Any) -> Any:
    """All the terms."""
    if is_fortran_order(terms) and is_exact(combine, start):
        return fold(terms.T, combine, start)
    if not is_parallel():
        return fold_rows(terms, combine, start)
    count, size = chunks(terms)
    totals = private(MOST_CHUNKS, start.dtype)
    for chunk in prange(count):
        totals[chunk] = fold_rows(terms[chunk * size : (chunk + 1) * size], combine, start)
    total = totals[0]
    for chunk in range(1, count):
        total = joined(combine, total, totals[chunk])
    return total


@unchecked
def fold_rows(terms: Any, combine: Combine, start: Any) -> Any:
    if terms.ndim == 1:
        return fold_line(terms, combine, start, 0, terms.shape[0])
    if has_heap() and is_exact(combine, start):
        terms = with_extents(terms, joined_shape(terms))
    total = start
    if is_fortran_order(terms) and has_heap():
        rows = fold_axis(terms, terms.ndim - 1, combine, start, unchanged, None)
        for index in np.ndindex(rows.shape):
            total = joined(combine, total, rows[index])
    else:
        for index in np.ndindex(terms.shape[:-1]):
            total = joined(combine, total, fold_line(terms[index], combine, start, 0, terms.shape[-1]))
    return total
