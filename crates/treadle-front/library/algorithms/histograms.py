"""Counting elements by bins, as `np.histogram` does."""

from typing import Any

import numpy as np

from ..intrinsics import atomic, float32, float64, int64, is_float32, like, refuse, unchecked
from .searches import upper_bound
from .terms import at, precedes, zeros


def even_edge(bounds: Any, bins: int, dtypes: Any, i: int) -> float:
    pair = at(bounds, 0)
    if not isinstance(pair, tuple) or len(pair) != 2:
        refuse(f"`range` must be two numbers, not {pair}")
    low, high = float64(pair[0]), float64(pair[1])
    if not (low <= high and np.isfinite(high - low)):
        raise ValueError(f"the range [{low}, {high}] must be finite, and must not fall")
    if low == high:
        low, high = low - 0.5, high + 0.5
    edge = high if i == bins else low + i * ((high - low) / bins)
    return float32(edge) if is_float32(zeros(dtypes)) else edge


def check_edge(edges: Any, i: int) -> None:
    if not at(edges, i) <= at(edges, i + 1):
        raise ValueError(f"the edges of bins must not fall, but they do after edge {i}")


@unchecked
def tally(source: Any, edges: Any, even: Any, counts: Any, i: int) -> None:
    item, bins = at(source, i), len(counts)
    if not isinstance(item, (int, float, np.float16)):
        refuse(f"a histogram is of real numbers, not {item}")
    low, high = at(edges, 0), at(edges, bins)
    # Edges are rounded, so a long integer must be too, or the least and the greatest could fall outside.
    x = float64(item) if isinstance(low, float) and not isinstance(item, float) else item
    if (low <= x) & (x <= high):
        if even is None:
            place = upper_bound(edges, bins, (precedes,), x) - 1
        else:
            # Rounding may leave the guess one bin out.
            guess = (like(low, x) - low) * (like(low, bins) / (high - low))
            place = min(max(int64(guess), 0), bins - 1)
            place += int64(x >= at(edges, place + 1)) - int64(x < at(edges, place))
        atomic("add", counts[min(max(place, 0), bins - 1), ...], int64(1))
