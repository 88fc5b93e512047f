"""Matching the elements of two sorted sequences. `merged` has each, and whether it is from the second."""

from typing import Any

from ..intrinsics import select, uint64
from .terms import at, holds, put


def keep_unmatched(merged: Any, keeps: Any, keep: Any, i: int) -> None:
    put(keep, i, select(at(merged[1], i), keeps[2], keeps[1]))


def starts(merged: Any, less: Any, i: int) -> tuple[int, int]:
    """`i` if a run of equal elements starts here, and if a stretch of them from one side does. Else 0."""
    if i == 0:
        return i, i
    (previous, was_second), (item, is_second) = at(merged, i - 1), at(merged, i)
    is_new = holds(less, previous, item)
    return select(is_new, i, 0), select(is_new | (was_second != is_second), i, 0)


def put_match(merged: Any, keeps_matched: bool, keep: Any, i: int, last_starts: Any) -> None:
    run, stretch = last_starts
    partner = run + i - stretch
    # After a fault on a device, the starts may be anything.
    if at(merged[1], i) & (partner < stretch) & (uint64(partner) < uint64(i)):
        put(keep, partner, keeps_matched)
        put(keep, i, False)
