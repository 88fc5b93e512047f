"""Combining elements by an associative operator, and the operators that the algorithms make."""

from typing import Any

from ..folds import BLOCK_TRIPS, HALVES, LANES
from ..intrinsics import has_heap, independent, refuse, result_of, select
from .terms import at, blank, call, common, converted, have_one_shape, holds, private_columns, put, zeros


def accumulator(dtypes: Any, op: Any, init: Any) -> Any:
    """Zeros in the type that holds an element, `init`, and what `op` makes of those."""
    element = zeros(dtypes)
    if init is not None and not have_one_shape(element, init):
        refuse(f"`init` must be like an element, but the two are {(init, element)}")
    return grown(grown(element if init is None else common(element, init), op), op)


def grown(total: Any, op: Any) -> Any:
    result = result_of(call, op, total, total)
    if not have_one_shape(total, result):
        refuse(f"an operator must give the type that it takes, but this takes {(total, total)} and does not")
    return common(total, result)


def combined(op: Any, dtypes: Any, x: Any, y: Any) -> Any:
    return converted(call(op, x, y), zeros(dtypes))


def itemwise(op: Any, x: Any, y: Any) -> Any:
    if not isinstance(x, tuple):
        return call(op, x, y)
    return () if len(x) == 0 else (itemwise(op, x[0], y[0]), *itemwise(op, x[1:], y[1:]))


def lesser(less: Any, x: Any, y: Any) -> Any:
    """Of two elements with their positions."""
    return select(holds(less, y[0], x[0]) | (y[1] < x[1]) & (not holds(less, x[0], y[0])), y, x)


def within_run(op: Any, x: Any, y: Any) -> Any:
    """Each is a number of runs that start, and the total since the last start."""
    return x[0] + y[0], y[1] if y[0] > 0 else call(op, x[1], y[1])


def delayed(heads: Any, source: Any, init: Any, i: int) -> Any:
    return init if at(heads, i) else at(source, i - 1)


def put_run(keys: Any, heads: Any, n: int, sinks: Any, count: Any, i: int, state: Any) -> None:
    """At the end of a run, puts its total and the next one's key."""
    # After a fault on a device, the state may be anything.
    runs, total = min(max(state[0], 1), i + 1), state[1]
    if i == 0:
        put(sinks[0], i, at(keys, i))
    if i == n - 1:
        put(sinks[1], runs - 1, total)
        put(count, 0, runs)
    elif at(heads, i + 1):
        put(sinks[1], runs - 1, total)
        put(sinks[0], runs, at(keys, i + 1))


def fold(source: Any, op: Any, commutes: Any, first: int, end: int) -> Any:
    """The total of at least one element. If the operator commutes, the CPU keeps one in each SIMD lane."""
    if has_heap() and commutes is not None and end - first >= 2 * LANES:
        trips = (end - first) // LANES
        total, rest = fold_lanes(source, op, first, trips), first + trips * LANES
    else:
        total, rest = at(source, first), first + 1
    for i in range(rest, end):
        total = call(op, total, at(source, i))
    return total


def fold_lanes(source: Any, op: Any, first: int, trips: int) -> Any:
    lanes = private_columns(blank(source), LANES)
    for lane in independent(LANES):
        put(lanes, lane, at(source, first + lane))
    for block in range(1, trips, BLOCK_TRIPS):
        for lane in independent(LANES):
            total = at(lanes, lane)
            for trip in range(block, min(block + BLOCK_TRIPS, trips)):
                total = call(op, total, at(source, first + trip * LANES + lane))
            put(lanes, lane, total)
    for half in HALVES:
        for lane in independent(half):
            put(lanes, lane, call(op, at(lanes, lane), at(lanes, lane + half)))
    return at(lanes, 0)
