"""Counting values into bins."""

from typing import Any

import numpy as np

from ..intrinsics import (
    float64,
    independent,
    int64,
    overload,
    private,
    require,
    rint,
    select,
    to_bits,
    uint64,
    unchecked,
)
from .searching import search
from .support import flat, vector

BATCH = 512


@overload("numpy.bincount")
@unchecked
def bincount(x: Any, /, weights: Any = None, minlength: int = 0) -> Any:
    items = vector(x)
    require(items.dtype.kind in "biu" and isinstance(minlength, int))
    if minlength < 0:
        raise ValueError("'minlength' must not be negative")
    if weights is not None:
        shares = vector(weights)
        if len(shares) != len(items):
            raise ValueError("the weights and list don't have the same length")
    least, greatest = int64(0), int64(-1)
    for i in range(len(items)):
        least, greatest = min(least, int64(items[i])), max(greatest, int64(items[i]))
    if least < 0:
        raise ValueError("the first argument of bincount must have no negative elements")
    counts = np.zeros(
        max(min(greatest, 2**62) + 1, int64(minlength)), np.int64 if weights is None else np.float64
    )
    for i in range(len(items)):
        # Another thread may have changed the item meanwhile.
        counts[min(uint64(items[i]), uint64(greatest))] += 1 if weights is None else shares[i]
    return counts


def even_edges(items: Any, bins: int, bounds: Any) -> Any:
    if bins < 1:
        raise ValueError("`bins` must be positive, when an integer")
    if bounds is not None:
        low, high = float64(bounds[0]), float64(bounds[1])
    else:
        low, high = (float64(items.min()), float64(items.max())) if len(items) > 0 else (0.0, 1.0)
    if low > high:
        raise ValueError("max must be larger than min in range parameter")
    if not np.isfinite(high - low):
        raise ValueError(f"the range [{low}, {high}] is not finite")
    margin = 0.5 if low == high else 0.0
    if not (high - low + 2 * margin) / float64(bins) > max(np.spacing(max(-low, high)) / 2, 1e-308):
        raise ValueError(f"the range [{low}, {high}] is too narrow for {bins} bins")
    return np.linspace(low - margin, high + margin, int64(bins) + 1)


@overload("numpy.histogram_bin_edges")
def bin_edges(a: Any, bins: Any = 10, range: Any = None) -> Any:
    if isinstance(bins, int):
        return even_edges(flat(a), bins, range)
    edges = vector(bins).copy()
    if len(edges) == 0 or np.any(edges[1:] < edges[:-1]):
        raise ValueError("`bins` must increase monotonically, when an array")
    return edges


def even_bin(x: float, low: float, high: float, step: float, bins: int) -> int:
    """Rounding could put a guess one bin out, so `x` is tried against the nearest of `linspace`'s edges."""
    nearest = rint((x - low) * (1 / step))
    place = nearest - select(x < nearest * step + low, float64(1), float64(0))
    place = select((low <= x) & (x <= high), min(place, float64(bins - 1)), float64(bins))
    # Few CPUs convert a vector of floats to int64.
    return to_bits(place + 2.0**52) - to_bits(float64(2.0**52))


@unchecked
def four_from(items: Any, i: int) -> tuple[Any, ...]:
    return items[i], items[i + 1], items[i + 2], items[i + 3]


@unchecked
def count_into(counts: Any, shares: Any, first: int, end: int, bin_of: Any, terms: Any) -> None:
    """Counts each `bin_of(*terms, i)`. The bins of a batch are found together, and then counted."""
    places = private(BATCH, np.int64)
    for start in range(first, end, BATCH):
        count = min(end - start, BATCH)
        for i in independent(count):
            places[i] = bin_of(*terms, start + i)
        # A load may wait for the address of every store before it, so several places are read first.
        for i in range(0, count & ~7, 8):
            for offset, place in enumerate((*four_from(places, i), *four_from(places, i + 4))):
                counts[place] += 1 if shares is None else shares[start + i + offset]
        for i in range(count & ~7, count):
            counts[places[i]] += 1 if shares is None else shares[start + i]


@unchecked
def place_evenly(items: Any, low: float, high: float, step: float, bins: int, i: int) -> int:
    return even_bin(float64(items[i]), low, high, step, bins)


@unchecked
def place_between(items: Any, edges: Any, low: Any, high: Any, bins: int, i: int) -> int:
    x = items[i]
    return select((low <= x) & (x <= high), search(edges[1:bins], x, True), bins)


@unchecked
def tally(items: Any, shares: Any, edges: Any, is_even: bool) -> Any:
    """A last bin takes what is out of range."""
    bins = len(edges) - 1
    counts = np.zeros(bins + 1, np.int64 if shares is None else shares.dtype)
    low, high = edges[0], edges[bins]
    if is_even:
        step = (float64(high) - float64(low)) / float64(bins)
        count_into(counts, shares, int64(0), len(items), place_evenly, (items, low, high, step, bins))
    else:
        count_into(counts, shares, int64(0), len(items), place_between, (items, edges, low, high, bins))
    return counts[:bins]


@overload("numpy.histogram")
def histogram(a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None) -> Any:
    items = flat(a)
    require(items.dtype.kind in "biuf")
    if weights is not None and np.asarray(weights).shape != np.asarray(a).shape:
        raise ValueError("weights should have the same shape as a")
    edges = bin_edges(items, bins, range)
    counts = tally(items, None if weights is None else flat(weights), edges, isinstance(bins, int))
    return (counts / np.diff(edges) / counts.sum() if density else counts), edges
