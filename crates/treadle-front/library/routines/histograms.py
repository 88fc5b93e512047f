"""Counting values into bins."""

from typing import Any

import numpy as np

from ..intrinsics import float64, int64, overload, require, uint64, unchecked
from .searching import search
from .support import flat, vector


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
    return np.linspace(low - margin, high + margin, int64(bins) + 1)


@overload("numpy.histogram_bin_edges")
def bin_edges(a: Any, bins: Any = 10, range: Any = None) -> Any:
    if isinstance(bins, int):
        return even_edges(flat(a), bins, range)
    edges = vector(bins).copy()
    if len(edges) == 0 or np.any(edges[1:] < edges[:-1]):
        raise ValueError("`bins` must increase monotonically, when an array")
    return edges


@unchecked
def even_bin(x: float, edges: Any, scale: float) -> int:
    """Rounding may put the first guess one bin out."""
    last = len(edges) - 2
    guess = int64(min(float64(last), (x - edges[0]) * scale))
    return min(max(guess - (x < edges[guess]) + (x >= edges[guess + 1]), 0), last)


@unchecked
def tally(items: Any, shares: Any, edges: Any, is_even: bool) -> Any:
    bins = len(edges) - 1
    counts = np.zeros(bins, np.int64 if shares is None else shares.dtype)
    low, high = edges[0], edges[bins]
    scale = float64(bins) / (float64(high) - float64(low))
    for i in range(len(items) if bins > 0 else 0):
        x = items[i]
        if low <= x <= high:
            place = even_bin(float64(x), edges, scale) if is_even else search(edges[1:bins], x, True)
            counts[place] += 1 if shares is None else shares[i]
    return counts


@overload("numpy.histogram")
def histogram(a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None) -> Any:
    items = flat(a)
    require(items.dtype.kind in "biuf")
    if weights is not None and np.asarray(weights).shape != np.asarray(a).shape:
        raise ValueError("weights should have the same shape as a")
    edges = bin_edges(items, bins, range)
    counts = tally(items, None if weights is None else flat(weights), edges, isinstance(bins, int))
    return (counts / np.diff(edges) / counts.sum() if density else counts), edges
