"""The work before and after a parallel loop's reductions. None of it depends on the number of threads."""

from typing import Any

import numpy as np

from .intrinsics import independent, int64, overload, select, unchecked

# The copies of reduced arrays stay within this size, unless that would leave too few for the threads.
COPIED_BYTES = 1 << 20
FEWEST_COPIES = 4
MOST_COPIES = 64


@overload("treadle.pndindex")
def indices(*shape: Any) -> Any:
    return np.ndindex(*shape)


@overload("treadle.updated_part")
def updated_part(array: Any, fixed: tuple[int | None, ...]) -> Any:
    """The view that keeps one index of each fixed axis, or none if that is out of bounds."""
    cuts: tuple[slice, ...] = ()
    for index, extent in zip(fixed, array.shape, strict=False):
        if index is None:
            cuts = (*cuts, slice(None))
        else:
            first = int64(index) + select(index < 0, extent, 0)
            cuts = (*cuts, slice(first, first + 1))
    return array[(*cuts, ...)]


@overload("treadle.deal")
def deal(
    count: int, lanes: int, most_chunks: int, parts: tuple[Any, ...]
) -> tuple[int, int, tuple[Any, ...]]:
    """The chunks, the trips of each work-item, and room for a copy of each part in each chunk."""
    if len(parts) > 0:
        size = int64(1)
        for part in parts:
            size += part.nbytes
        most_chunks = min(max(COPIED_BYTES // size, FEWEST_COPIES), MOST_COPIES)
    chunks, trips = (count - 1) // lanes + 1, int64(1)
    if chunks > most_chunks:
        trips = (chunks - 1) // most_chunks + 1
        chunks = (chunks - 1) // trips + 1
    copies: tuple[Any, ...] = ()
    for part in parts:
        copies = (*copies, np.empty((chunks, *part.shape), part.dtype))
    return chunks, trips, copies


@overload("treadle.combine_partials")
@unchecked
def combine_partials(partials: Any, combine: Any) -> Any:
    chunks, lanes = partials.shape
    for lane in independent(lanes):
        total = partials[0, lane]
        for chunk in range(1, chunks):
            total = combine(total, partials[chunk, lane])
        partials[0, lane] = total
    total = partials[0, 0]
    for lane in range(1, lanes):
        total = combine(total, partials[0, lane])
    return total


@overload("treadle.merge_copies")
def merge_copies(part: Any, copies: Any, combine: Any) -> None:
    for chunk in range(len(copies)):
        merge(part, copies[chunk, ...], combine)


@unchecked
def merge(target: Any, source: Any, combine: Any) -> None:
    if target.ndim == 0:
        target[()] = combine(target[()], source[()])
    else:
        for i in range(len(target)):
            merge(target[i, ...], source[i, ...], combine)
