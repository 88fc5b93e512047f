"""Stable merging on a GPU, of two *runs* that lie side by side, given as their start, middle and end.

The *split* at a place of the output is where the first run has got to by then. Tiles and work-items find
theirs by bisection. If the comparison is inconsistent, neighbours' splits may cross. All then fall back on
those of the runs as they lie, so each element is still moved once.
"""

from typing import Any, TypeAlias

from ..intrinsics import group_ids, group_vote, wait_for_group
from .gpu_tiles import load, own_share, own_span, store, tile_count, tile_size, worker, workers
from .terms import at, call, put

Runs: TypeAlias = tuple[int, int, int]


def joined(a: Any, n: int, b: Any, i: int) -> Any:
    return at(a, i) if i < n else at(b, i - n)


def split_bounds(runs: Runs, place: int) -> tuple[int, int]:
    start, middle, end = runs
    return max(start, middle - (end - place)), min(middle, place)


def find_split(source: Any, less: Any, runs: Runs, place: int) -> int:
    low, high = split_bounds(runs, place)
    while low < high:
        split = (low + high) >> 1
        if call(less, at(source, runs[1] + place - split - 1), at(source, split)):
            high = split
        else:
            low = split + 1
    return low


def nearest_split(wanted: int, runs: Runs, split: int, first: int, last: int) -> int:
    """The split at `last` that can follow `split` at `first`, and is nearest to the one `wanted`."""
    low, high = split_bounds(runs, last)
    return max(low, split, min(wanted, high, split + last - first))


def merge_in_tile(tile: Any, less: Any, runs: Runs, first: int, last: int, shift: int, splits: Any) -> None:
    """This work-item makes the output from `first` to `last`, which goes `shift` further on in the tile."""
    _, middle, end = runs
    i = find_split(tile, less, runs, first)
    put(splits, worker(), i)
    wait_for_group()
    wanted = middle if last == end else at(splits, worker() + 1)
    i_end = nearest_split(wanted, runs, i, first, last)
    if group_vote(i_end != wanted):
        i, i_end = min(first, middle), min(last, middle)
    j, j_end = middle + first - i, middle + last - i_end
    for place in range(first, last):
        if i == i_end or (j < j_end and call(less, at(tile, j), at(tile, i))):
            taken, j = j, j + 1
        else:
            taken, i = i, i + 1
        put(tile, place + shift, at(tile, taken))
    wait_for_group()


def sort_tiles(
    item: Any, n: int, source: Any, less: Any, sink: Any, items: Any, tile: Any, splits: Any
) -> None:
    """`tile` has two halves, which take turns."""
    start, end = own_span(n, tile_size(items))
    count = tile_count(start, end, items)
    load(source, start, count, tile, items)
    first, last = own_share(count, len(items))
    for unsorted in range(first + 1, last):
        element, place = at(tile, unsorted), unsorted
        while place > first and call(less, element, at(tile, place - 1)):
            put(tile, place, at(tile, place - 1))
            place -= 1
        put(tile, place, element)
    wait_for_group()
    here, team = 0, 1
    while True:
        left, width = (worker() & -2 * team) * len(items), team * len(items)
        runs = here + min(left, count), here + min(left + width, count), here + min(left + 2 * width, count)
        there = tile_size(items) - here
        merge_in_tile(tile, less, runs, here + first, here + last, there - here, splits)
        here, team = there, 2 * team
        if 2 * width >= count:
            break
    store(tile, here, count, sink, start)


# A *layout* is the number of elements, the size of a tile, the length of a first run, and that of both.


def tile_in_runs(layout: tuple[int, int, int, int], number: int) -> tuple[Runs, int, int]:
    n, size, width, period = layout
    first = number * size
    start = first // period * period
    return (start, min(start + width, n), min(start + period, n)), first, min(first + size, n)


def split_tile(layout: Any, source: Any, less: Any, splits: Any, do_cross: Any, number: int) -> None:
    if number == 0:
        put(do_cross, 0, 0)
    runs, first, _ = tile_in_runs(layout, number)
    put(splits, number, find_split(source, less, runs, first))


def splits_of_tile(splits: Any, runs: Runs, first: int, last: int, number: int) -> tuple[int, int]:
    start, middle, end = runs
    return start if first == start else at(splits, number), middle if last == end else at(splits, number + 1)


def check_splits(layout: Any, splits: Any, do_cross: Any, number: int) -> None:
    runs, first, last = tile_in_runs(layout, number)
    split, wanted = splits_of_tile(splits, runs, first, last, number)
    if nearest_split(wanted, runs, split, first, last) != wanted:
        put(do_cross, 0, 1)


def merge_tiles(
    item: Any,
    layout: Any,
    source: Any,
    less: Any,
    tile_splits: Any,
    do_cross: Any,
    sink: Any,
    items: Any,
    tile: Any,
    splits: Any,
) -> None:
    number = group_ids()[0]
    runs, start, end = tile_in_runs(layout, number)
    i, i_end = splits_of_tile(tile_splits, runs, start, end, number)
    if at(do_cross, 0):
        i, i_end = min(start, runs[1]), min(end, runs[1])
    count, middle = tile_count(start, end, items), i_end - i
    for row in range(len(items)):
        place = min(row * workers() + worker(), count - 1)
        index = i + place if place < middle else runs[1] + start - i_end + place
        put(tile, row * workers() + worker(), at(source, index))
    wait_for_group()
    first, last = own_share(count, len(items))
    merge_in_tile(tile, less, (0, middle, count), first, last, tile_size(items), splits)
    store(tile, tile_size(items), count, sink, start)
