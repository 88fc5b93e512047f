"""What a GPU's group does with a *tile*: a few consecutive elements for each work-item, in local memory.

`items` is a tuple as long as that few, which makes the number a constant. It is odd, so that work-items which
step through their own elements are in different banks.

Loops with barriers test at their end: PoCL compiles all that follows twice if a barrier can be skipped.
"""

from typing import Any

from ..intrinsics import group_ids, local_ids, local_sizes, wait_for_group
from .terms import at, call, put


def worker() -> int:
    return local_ids()[0]


def workers() -> int:
    return local_sizes()[0]


def tile_size(items: tuple[None, ...]) -> int:
    return workers() * len(items)


def own_span(n: int, span: int) -> tuple[int, int]:
    """The start and the end of this group's part of `n` elements."""
    start = group_ids()[0] * span
    return start, min(start + span, n)


def tile_count(start: int, end: int, items: tuple[None, ...]) -> int:
    """How many elements the tile at `start` has. Both bounds let the compiler count in 32 bits."""
    return max(1, min(end - start, tile_size(items)))


def load(source: Any, start: int, count: int, tile: Any, items: tuple[None, ...]) -> None:
    """Neighbours read neighbours. The last element fills the rest, so that no read waits behind a branch."""
    for row in range(len(items)):
        place = row * workers() + worker()
        put(tile, place, at(source, start + min(place, count - 1)))
    wait_for_group()


def store(tile: Any, offset: int, count: int, sink: Any, start: int) -> None:
    for place in range(worker(), count, workers()):
        put(sink, start + place, at(tile, offset + place))


def own_share(count: int, share: int) -> tuple[int, int]:
    """The start and the end of this work-item's `share` of consecutive elements."""
    return min(worker() * share, count), min((worker() + 1) * share, count)


def scan_group(value: Any, op: Any, count: int, totals: Any) -> None:
    """Fills `totals` with the inclusive scan of the values of the first `count` work-items."""
    distance = 1
    while True:
        put(totals, worker(), value)
        wait_for_group()
        if distance <= worker() < count:
            value = call(op, at(totals, worker() - distance), value)
        wait_for_group()
        if distance >= count:
            break
        distance *= 2
