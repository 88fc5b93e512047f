"""Counting elements by bins, as `np.histogram` does."""

from typing import Any

import numpy as np

from treadle import get_num_threads

from ..intrinsics import atomic, float32, float64, int64, is_float32, like, refuse, select, unchecked
from ..routines.histograms import count_into
from .cpu_blocks import BLOCK, parts, share_blocks
from .searches import upper_bound
from .terms import at, put, zeros

PARTS_PER_THREAD = 4
# Lanes compare with each of this many edges sooner than they could gather those of a binary search.
FEW_EDGES = 64
# This many counts between two parts' keep them off each other's cache lines.
GAP = 16


def even_edge(bounds: Any, bins: int, dtypes: Any, i: int) -> float:
    pair = at(bounds, 0)
    if not isinstance(pair, tuple) or len(pair) != 2:
        refuse(f"`range` must be two numbers, not {pair}")
    low, high = float64(pair[0]), float64(pair[1])
    if not (low <= high and np.isfinite(high - low)):
        raise ValueError(f"the range [{low}, {high}] must be finite, and must not fall")
    if low == high:
        low, high = low - 0.5, high + 0.5
    model = float32(0) if is_float32(zeros(dtypes)) else float64(0)
    edge, width = nth_edge(model, low, high, bins, i), like(model, high) - like(model, low)
    # An element's bin is guessed in the type of the edges.
    if not np.isfinite(width):
        raise ValueError(f"the range [{low}, {high}] is too wide for float32")
    is_empty = i < bins and nth_edge(model, low, high, bins, i + 1) <= edge
    if is_empty or not np.isfinite(like(model, bins) / width):
        raise ValueError(f"the range [{low}, {high}] is too narrow for {bins} bins")
    return edge


def nth_edge(model: float, low: float, high: float, bins: int, i: int) -> float:
    return like(model, high if i == bins else low + i * ((high - low) / bins))


def check_edge(edges: Any, i: int) -> None:
    if not at(edges, i) <= at(edges, i + 1):
        raise ValueError(f"the edges of bins must not fall, but they do after edge {i}")


def is_less(x: Any, y: Any) -> Any:
    return x < y


def count_edges(edges: Any, count: int, x: Any) -> int:
    """How many are at most `x`."""
    if count > FEW_EDGES:
        return upper_bound(edges, count, (is_less,), x)
    passed = int64(0)
    for i in range(count):
        passed += int64(at(edges, i) <= x)
    return passed


def require_real(item: Any) -> None:
    if not isinstance(item, (int, float, np.float16)):
        refuse(f"a histogram is of real numbers, not {item}")


def bin_of(source: Any, edges: Any, bins: int, even: Any, low: Any, high: Any, i: int) -> int:
    """It is `bins` for an element that is in none. There must be some."""
    item = at(source, i)
    require_real(item)
    # Edges are rounded, so a long integer must be too, or the least and the greatest could fall outside.
    x = float64(item) if isinstance(low, float) and not isinstance(item, float) else item
    is_inside = (low <= x) & (x <= high)
    if even is None:
        place = count_edges(edges, bins, x) - 1
    else:
        # Rounding may leave the guess one bin out.
        guess = (select(is_inside, like(low, x), low) - low) * (like(low, bins) / (high - low))
        place = min(max(int64(guess), 0), bins - 1)
        place += int64(x >= at(edges, place + 1)) - int64(x < at(edges, place))
    return select(is_inside, min(max(place, 0), bins - 1), bins)


@unchecked
def tally(source: Any, edges: Any, even: Any, counts: Any, i: int) -> None:
    bins = len(counts)
    place = bin_of(source, edges, bins, even, at(edges, 0), at(edges, bins), i)
    if place < bins:
        atomic("add", counts[place, ...], int64(1))


@unchecked
def count_bins(n: int, source: Any, edges: Any, bins: int, even: Any, sink: Any) -> None:
    """The CPU's form, in which each part of the elements has counts of its own."""
    if even is None:
        for i in range(bins):
            check_edge(edges, i)
    if bins == 0:
        return
    terms = (source, edges, bins, even, at(edges, 0), at(edges, bins))
    count = 1 if n <= BLOCK else min(parts(n, max(BLOCK, 4 * bins)), PARTS_PER_THREAD * get_num_threads())
    counts = np.zeros((count, bins + GAP), np.int64)
    if count == 1:
        count_into(counts[0], None, int64(0), n, bin_of, terms)
    else:
        share_blocks(count, (count_part, n, terms, counts))
    for part in range(1, count):
        for i in range(bins):
            counts[0, i] += counts[part, i]
    for i in range(bins):
        put(sink, i, counts[0, i])


@unchecked
def count_part(n: int, terms: Any, counts: Any, part: int) -> None:
    size = parts(n, len(counts))
    count_into(counts[part], None, part * size, min(part * size + size, n), bin_of, terms)
