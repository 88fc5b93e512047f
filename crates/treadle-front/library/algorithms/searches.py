"""Looking for elements."""

from typing import Any

from ..intrinsics import int64, select
from .terms import at, holds, put


def index_if(flags: Any, missing: int, i: int) -> int:
    return select(at(flags, i), i, missing)


def put_found(sink: Any, length: int, expected: bool, i: int, found: int) -> None:
    put(sink, i, (found < length) == expected)


def is_descent(source: Any, less: Any, i: int) -> bool:
    return i > 0 and holds(less, at(source, i), at(source, i - 1))


def is_before(less: Any, needle: Any, item: Any) -> bool:
    return holds(less, item, needle)


def is_not_after(less: Any, needle: Any, item: Any) -> bool:
    return not holds(less, needle, item)


def count_leading(table: Any, count: int, test: Any) -> int:
    """How many items pass, if those come first. Every lane takes the same steps, so their reads overlap."""
    start = int64(0)
    while count > 1:
        half = count >> 1
        start += select(holds(test, at(table, start + half - 1)), half, 0)
        count -= half
    return start + int64(holds(test, at(table, start))) if count > 0 else start


def lower_bound(table: Any, count: int, less: Any, needle: Any) -> int:
    return count_leading(table, count, (is_before, less, needle))


def upper_bound(table: Any, count: int, less: Any, needle: Any) -> int:
    return count_leading(table, count, (is_not_after, less, needle))


def equal_range(table: Any, count: int, less: Any, needle: Any) -> tuple[int, int]:
    return lower_bound(table, count, less, needle), upper_bound(table, count, less, needle)


def is_present(table: Any, count: int, less: Any, needle: Any) -> bool:
    place = lower_bound(table, count, less, needle)
    return place < count and is_not_after(less, needle, at(table, place))


def put_bound(search: Any, table: Any, count: int, less: Any, needles: Any, sink: Any, i: int) -> None:
    put(sink, i, search(table, count, less, at(needles, i)))
