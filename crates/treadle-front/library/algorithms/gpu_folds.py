"""Reduction, scan and compaction on a GPU. Each group takes a span of whole tiles."""

from typing import Any

from ..intrinsics import group_ids, int64, uint64, wait_for_group
from .gpu_tiles import load, own_share, own_span, scan_group, store, tile_count, tile_size, worker, workers
from .terms import at, blank, call, put


def reduce(
    item: Any,
    n: int,
    span: int,
    source: Any,
    op: Any,
    init: Any,
    sink: Any,
    items: Any,
    tile: Any,
    totals: Any,
) -> None:
    """Puts each group's total. With no `tile`, the operator commutes."""
    start, end = own_span(n, span)
    if tile is None:
        total = fold_in_any_order(source, op, start, end, items, totals)
    else:
        total = blank(totals)
        for first in range(start, end, tile_size(items)):
            count = tile_count(first, end, items)
            load(source, first, count, tile, items)
            total = after(first > start, total, fold_shares(tile, op, count, len(items), totals), op)
    if worker() == 0:
        put(sink, group_ids()[0], total if init is None else call(op, init, total))


def scan(
    item: Any,
    n: int,
    span: int,
    source: Any,
    op: Any,
    init: Any,
    is_exclusive: bool,
    partials: Any,
    sink: Any,
    items: Any,
    tile: Any,
    totals: Any,
) -> None:
    """`partials` has the total of each group's span."""
    start, end = own_span(n, span)
    group = group_ids()[0]
    has_carry, carry = init is not None, blank(totals) if init is None else init
    earlier = fold_shares(partials, op, group, group // workers() + 1, totals)
    if group > 0:
        has_carry, carry = True, after(has_carry, carry, earlier, op)
    for first in range(start, end, tile_size(items)):
        count = tile_count(first, end, items)
        load(source, first, count, tile, items)
        total = fold_shares(tile, op, count, len(items), totals)
        own, own_end = own_share(count, len(items))
        has_prefix, prefix = has_carry, carry
        if 0 < own < own_end:
            has_prefix, prefix = True, after(has_carry, carry, at(totals, worker() - 1), op)
        for place in range(own, own_end):
            inclusive = after(has_prefix, prefix, at(tile, place), op)
            put(tile, place, prefix if is_exclusive else inclusive)
            has_prefix, prefix = True, inclusive
        has_carry, carry = True, after(has_carry, carry, total, op)
        wait_for_group()
        store(tile, 0, count, sink, first)


def after(has_first: bool, first: Any, second: Any, op: Any) -> Any:
    return call(op, first, second) if has_first else second


def fold_shares(source: Any, op: Any, count: int, share: int, totals: Any) -> Any:
    """The total of `count` elements, of which each work-item takes `share` in a row."""
    (own, own_end), total = own_share(count, share), blank(totals)
    for place in range(own, own_end):
        total = after(place > own, total, at(source, place), op)
    busy = max(count - 1, 0) // share + 1
    scan_group(total, op, busy, totals)
    return at(totals, busy - 1)


def fold_in_any_order(source: Any, op: Any, start: int, end: int, items: Any, totals: Any) -> Any:
    total, place = blank(totals), start + worker()
    if place < end:
        total = at(source, place)
        place += workers()
        while place + tile_size(items) - workers() < end:
            for row in range(len(items)):
                total = call(op, total, at(source, place + row * workers()))
            place += tile_size(items)
        while place < end:
            total = call(op, total, at(source, place))
            place += workers()
    busy = min(end - start, workers())
    scan_group(total, op, busy, totals)
    return at(totals, busy - 1)


# Compaction is a scan of *tallies*: twice the number of elements kept, plus one if the last of them is.


def tally(keep: Any, i: int) -> int:
    return 3 * int64(at(keep, i))


def add_tallies(first: int, second: int) -> int:
    return (first & -2) + second


def place_kept(n: int, source: Any, sink: Any, count: Any, i: int, total: int) -> None:
    # After a fault, a total may be anything.
    rank = (total >> 1) - 1
    if total & 1 and uint64(rank) <= uint64(i):
        put(sink, rank, at(source, i))
    if i == n - 1:
        put(count, 0, rank + 1)
