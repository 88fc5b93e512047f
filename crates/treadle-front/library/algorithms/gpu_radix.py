"""One pass of a GPU's stable radix sort, over a byte of the keys. A group has a work-item for each digit."""

import operator
from typing import Any

import numpy as np

from ..cuda.indices import WARP_SIZE
from ..intrinsics import (
    atomic,
    count_ones,
    group_counts,
    group_ids,
    int64,
    private,
    select,
    uint32,
    unchecked,
    wait_for_group,
    wait_for_warp,
)
from ..routines.keys import key_of
from .gpu_tiles import own_span, scan_group, tile_count, tile_size, worker
from .terms import at, put

DIGITS = 256
WARPS = DIGITS // WARP_SIZE
ALL_LANES = 0xFFFFFFFF


def digit_of(key: Any, byte: int, is_descending: bool) -> int:
    """The two zeros are equal."""
    bits = key_of(select(key == 0, key.dtype.type(0), key))
    return (int64(bits >> bits.dtype.type(8 * byte & 56)) ^ select(is_descending, DIGITS - 1, 0)) & (
        DIGITS - 1
    )


def own_count() -> int:
    """Where this group's count of this work-item's digit is. A scan of the counts gives the places."""
    return worker() * group_counts()[0] + group_ids()[0]


@unchecked
def count_digits(
    item: Any,
    n: int,
    span: int,
    source: Any,
    byte: int,
    is_descending: bool,
    counts: Any,
    items: Any,
    bins: Any,
) -> None:
    """Each warp has bins of its own."""
    (start, end), keys = own_span(n, span), source[0]
    own_bins, held = worker() // WARP_SIZE * DIGITS, private(len(items), keys.dtype)
    for warp in range(WARPS):
        bins[warp * DIGITS + worker()] = 0
    wait_for_group()
    for first in range(start, end, tile_size(items)):
        count = tile_count(first, end, items)
        for row in range(len(items)):
            held[row] = keys[first + min(row * DIGITS + worker(), count - 1)]
        for row in range(len(items)):
            if row * DIGITS + worker() < count:
                atomic("add", bins[own_bins + digit_of(held[row], byte, is_descending), ...], uint32(1))
    wait_for_group()
    total = 0
    for warp in range(WARPS):
        total += int64(bins[warp * DIGITS + worker()])
    counts[own_count()] = total


@unchecked
def distribute(
    item: Any,
    n: int,
    span: int,
    source: Any,
    byte: int,
    is_descending: bool,
    places: Any,
    sink: Any,
    items: Any,
    tile: Any,
    tables: Any,
) -> None:
    """Sorts each tile of keys and values in local memory, so that those of one digit are written together."""
    (keys, values), (bins, lanes, totals, shifts) = source, tables
    start, end = own_span(n, span)
    held, ranks = private(len(items), keys.dtype), private(len(items), np.uint32)
    own_bins = worker() // WARP_SIZE * DIGITS
    # A warp has consecutive elements, in rows of one for each lane.
    own = worker() // WARP_SIZE * WARP_SIZE * len(items) + worker() % WARP_SIZE
    next_place = places[own_count()]
    for first in range(start, end, tile_size(items)):
        count = tile_count(first, end, items)
        for row in range(len(items)):
            held[row] = keys[first + min(own + row * WARP_SIZE, count - 1)]
        for warp in range(WARPS):
            bins[warp * DIGITS + worker()] = lanes[warp * DIGITS + worker()] = 0
        wait_for_group()
        for row in range(len(items)):
            is_present = own + row * WARP_SIZE < count
            own_bin = own_bins + digit_of(held[row], byte, is_descending)
            ranks[row] = rank_in_warp(is_present, own_bin, bins, lanes)
        wait_for_group()
        before, total = scan_bins(bins, totals)
        shifts[worker()] = next_place - before
        next_place += total
        wait_for_group()
        for row in range(len(items)):
            if own + row * WARP_SIZE < count:
                place = int64(bins[own_bins + digit_of(held[row], byte, is_descending)] + ranks[row])
                put(tile, place, (held[row], at(values, first + own + row * WARP_SIZE)))
        wait_for_group()
        for place in range(worker(), count, DIGITS):
            element = at(tile, place)
            put(sink, shifts[digit_of(element[0], byte, is_descending)] + place, element)


@unchecked
def rank_in_warp(is_present: bool, own_bin: int, bins: Any, lanes: Any) -> Any:
    """Counts an element in its bin, and gives how many came before it. Lanes with one bin meet in `lanes`."""
    lane = uint32(1) << uint32(worker() % WARP_SIZE)
    if is_present:
        atomic("or", lanes[own_bin, ...], lane)
    wait_for_warp(ALL_LANES)
    peers, earlier = lanes[own_bin], uint32(bins[own_bin])
    wait_for_warp(ALL_LANES)
    lower_peers = peers & (lane - 1)
    if is_present and lower_peers == 0:
        lanes[own_bin], bins[own_bin] = 0, earlier + uint32(count_ones(peers))
    wait_for_warp(ALL_LANES)
    return earlier + uint32(count_ones(lower_peers))


@unchecked
def scan_bins(bins: Any, totals: Any) -> tuple[int, int]:
    """Turns counts into places in the tile. Gives the place and the count of this work-item's digit."""
    total = uint32(0)
    for warp in range(WARPS):
        total += bins[warp * DIGITS + worker()]
    scan_group(total, (operator.add,), DIGITS, totals)
    before = place = totals[worker()] - total
    for warp in range(WARPS):
        count = bins[warp * DIGITS + worker()]
        bins[warp * DIGITS + worker()] = place
        place += count
    return int64(before), int64(total)
