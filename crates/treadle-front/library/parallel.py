"""The work before and after a parallel loop's reductions. None of it depends on the number of threads."""

from typing import Any

import numpy as np

from .intrinsics import independent, int64, overload, select, strided, unchecked, with_shape
from .overlaps import overlaps_any

# The copies of reduced arrays stay within this size, unless that would leave too few for the threads.
COPIED_BYTES = 1 << 20
FEWEST_COPIES = 4
MOST_COPIES = 64

# An array; for each axis, the one index that is updated or None; whether data chooses the elements; and the
# number that changes nothing or None.
Reduction = tuple[Any, tuple[int | None, ...], bool, float | None]


@overload("treadle.pndindex")
def indices(*shape: Any) -> Any:
    return np.ndindex(*shape)


def updated_part(reduction: Reduction) -> Any:
    """The view that keeps one index of each fixed axis, or none if that is out of bounds."""
    array, fixed, _, _ = reduction
    cuts: tuple[slice, ...] = ()
    for index, extent in zip(fixed, array.shape, strict=False):
        if index is None:
            cuts = (*cuts, slice(None))
        else:
            first = int64(index) + select(index < 0, extent, 0)
            cuts = (*cuts, slice(first, first + 1))
    return array[(*cuts, ...)]


def is_copied(reduction: Reduction, count: int) -> Any:
    """A large array with an element for each iteration is more likely filled than reduced into."""
    part, is_scattered = updated_part(reduction), reduction[2]
    return not is_scattered or (part.size < count) | (part.nbytes <= COPIED_BYTES // MOST_COPIES)


@overload("treadle.deal")
def deal(count: int, lanes: int, most_chunks: int, others: Any, *reductions: Reduction) -> tuple[Any, ...]:
    """The chunks, the trips of each work-item, and each reduction with its copies, one for each chunk.

    `others` has the arrays that each is used with. A copy would hide updates from one that overlaps it, so
    the loop then runs in order and in place.
    """
    is_apart = True
    if reductions:
        size = int64(1)
        for reduction, arrays in zip(reductions, others, strict=False):
            size += select(is_copied(reduction, count), updated_part(reduction).nbytes, 0)
            is_apart &= not (overlaps_any(updated_part(reduction), arrays) and is_copied(reduction, count))
        most_chunks = select(is_apart, min(max(COPIED_BYTES // size, FEWEST_COPIES), MOST_COPIES), 1)
    chunks, trips = (count - 1) // lanes + 1, int64(1)
    if chunks > most_chunks:
        trips = (chunks - 1) // most_chunks + 1
        chunks = (chunks - 1) // trips + 1
    dealt: tuple[Any, ...] = (chunks, trips)
    for reduction in reductions:
        part, is_own = updated_part(reduction), is_apart & is_copied(reduction, count)
        if is_own:
            copies = np.empty((chunks, *part.shape), part.dtype)
        else:
            copies = strided(part, (chunks, *part.shape), (0, *part.strides))
        dealt = (*dealt, (reduction, copies, is_own))
    return dealt


@overload("treadle.own_copy")
@unchecked
def own_copy(dealt: tuple[Reduction, Any, bool], chunk: int) -> Any:
    """It has the shape of the whole array, so that indices and their checks mean the same."""
    reduction, copies, is_own = dealt
    (array, fixed, _, neutral), copy = reduction, copies[chunk, ...]
    if is_own:
        copy[...] = updated_part(reduction) if neutral is None else neutral
    strides: tuple[int, ...] = ()
    for index, stride in zip(fixed, copy.strides, strict=False):
        strides = (*strides, stride if index is None else 0)
    return strided(copy, array.shape, strides)


@overload("treadle.merge_copies")
@unchecked
def merge_copies(dealt: tuple[Reduction, Any, bool], combine: Any) -> None:
    reduction, copies, are_own = dealt
    for chunk in range(select(are_own, len(copies), 0)):
        merge(updated_part(reduction), copies[chunk, ...], combine)


@unchecked
def merge(target: Any, source: Any, combine: Any) -> None:
    if target.ndim == 0:
        target[()] = combine(target[()], source[()])
    else:
        for i in range(len(target)):
            merge(target[i, ...], source[i, ...], combine)


@overload("treadle.combine_partials")
@unchecked
def combine_partials(partials: Any, combine: Any) -> Any:
    """Folds the second half onto the first until one is left."""
    flat, count = with_shape(partials, (partials.size,)), partials.size
    while count > 1:
        half = count >> 1
        count -= half
        for i in independent(half):
            flat[i] = combine(flat[i], flat[count + i])
    return flat[0]
