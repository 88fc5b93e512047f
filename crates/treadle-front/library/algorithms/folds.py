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
        refuse(f"an operator must give the type that it takes, but the two are {(total, result)}")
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
        trips = (end - first) // (2 * LANES)
        total, rest = fold_lanes(source, op, first, trips), first + 2 * trips * LANES
    else:
        total, rest = at(source, first), first + 1
        # The back end reorders integers itself. Others wait for the total only once in four steps.
        if has_heap() and commutes is None and not isinstance(total, int):
            rest = end - ((end - rest) & 3)
            for i in range(first + 1, rest, 4):
                total = call(op, total, fold_four(source, op, i))
    for i in range(rest, end):
        total = call(op, total, at(source, i))
    return total


def fold_two(source: Any, op: Any, i: int, gap: int) -> Any:
    return call(op, at(source, i), at(source, i + gap))


def fold_four(source: Any, op: Any, i: int) -> Any:
    return call(op, fold_two(source, op, i, 1), fold_two(source, op, i + 2, 1))


def fold_lanes(source: Any, op: Any, first: int, trips: int) -> Any:
    """Reads two halves side by side, since memory serves two streams faster than one."""
    lanes = private_columns(blank(source), LANES)
    for lane in independent(LANES):
        put(lanes, lane, fold_two(source, op, first + lane, trips * LANES))
    for block in range(1, trips, BLOCK_TRIPS):
        for lane in independent(LANES):
            total = at(lanes, lane)
            for trip in range(block, min(block + BLOCK_TRIPS, trips)):
                total = call(op, total, fold_two(source, op, first + trip * LANES + lane, trips * LANES))
            put(lanes, lane, total)
    for half in HALVES:
        for lane in independent(half):
            put(lanes, lane, call(op, at(lanes, lane), at(lanes, lane + half)))
    return at(lanes, 0)
