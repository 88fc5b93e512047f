"""Ranges, slices, tuples, and the builtins that consume an iterable."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .containers import lists
from .intrinsics import int64, is_constant, overload, overload_method, require, select, uint64


@overload("treadle.range_length")
def range_length(start: int, stop: int, step: int) -> int:
    low, high = select(step > 0, (start, stop), (stop, start))
    if is_constant(step) and abs(step) == 1:
        return max(high, low) - low
    # The distance may not fit in an int64.
    return select(high > low, int64(uint64(high - low - 1) // uint64(abs(step))) + 1, 0)


def clamp_bound(bound: int, length: int, least: int) -> int:
    return select(bound < 0, max(bound + length, least), min(bound, length + least))


@overload("treadle.slice_span")
def slice_span(start: int | None, stop: int | None, step: int | None, length: int) -> tuple[int, int, int]:
    """The first position, the count and the step."""
    if step is None:
        step = 1
    if step == 0:
        raise ValueError("slice step cannot be zero")
    least = select(step < 0, -1, 0)
    first = select(step < 0, length - 1, 0) if start is None else clamp_bound(start, length, least)
    end = select(step < 0, -1, length) if stop is None else clamp_bound(stop, length, least)
    # In this form, the ends of a window cancel.
    count = max(end - first, 0) if is_constant(step) and step == 1 else range_length(first, end, step)
    return first, count, int64(step)


def is_iterable(items: object) -> bool:
    return isinstance(items, (tuple, range, list, set)) or (isinstance(items, np.ndarray) and items.ndim == 1)


@overload("operator.contains")
def contains(items: Any, wanted: Any) -> bool:
    if isinstance(items, range) and isinstance(wanted, int):
        is_between = (
            items.start <= wanted < items.stop if items.step > 0 else items.stop < wanted <= items.start
        )
        return is_between and (int64(wanted) - items.start) % items.step == 0
    if isinstance(items, np.ndarray) and items.ndim > 1:
        return bool(np.any(items == wanted))
    require(is_iterable(items))
    found = False
    for item in items:
        found |= item == wanted
    return found


@overload("operator.eq")
def are_equal(x: Any, y: Any) -> bool:
    if isinstance(x, list):
        return lists.are_equal(x, y)
    require(isinstance(x, tuple) and isinstance(y, tuple))
    if len(x) != len(y):
        return False
    equal = True
    for left, right in zip(x, y, strict=False):
        equal &= left == right
    return equal


@overload("operator.ne")
def are_different(x: Any, y: Any) -> bool:
    return not are_equal(x, y)


def precedes(x: Any, y: Any, on_tie: bool) -> Any:
    if isinstance(x, list):
        return lists.precedes(x, y, on_tie)
    require(isinstance(x, tuple) and isinstance(y, tuple))
    # From the last pair to the first, with no branch for a sort or a heap to mispredict.
    result, count = on_tie if len(x) == len(y) else len(x) < len(y), min(len(x), len(y))
    for left, right in zip(x[:count][::-1], y[:count][::-1], strict=False):
        result = (left < right) | ((left == right) & result)
    return result


@overload("operator.lt")
def is_less(x: Any, y: Any) -> Any:
    return precedes(x, y, False)


@overload("operator.le")
def is_less_or_equal(x: Any, y: Any) -> Any:
    return precedes(x, y, True)


@overload("operator.gt")
def is_greater(x: Any, y: Any) -> Any:
    return precedes(y, x, False)


@overload("operator.ge")
def is_greater_or_equal(x: Any, y: Any) -> Any:
    return precedes(y, x, True)


@overload_method("count")
def count(items: Any, wanted: Any) -> int:
    require(isinstance(items, (tuple, list)))
    found = int64(0)
    for item in items:
        found += item == wanted
    return found


@overload_method("index")
def index(items: Any, wanted: Any) -> int:
    require(isinstance(items, tuple))
    for position, item in enumerate(items):
        if item == wanted:
            return position
    raise ValueError("tuple.index(x): x not in tuple")


def widened(x: Any) -> Any:
    """An integer as an int64, which is what adding it to Python's 0 gives."""
    require(isinstance(x, np.generic))
    return int64(x) if isinstance(x, int) else x


@overload("builtins.sum")
def total(iterable: Any, /, start: Any = 0) -> Any:
    require(is_iterable(iterable))
    result = widened(start)
    for item in iterable:
        result += widened(item)
    return result


@overload("math.prod")
def product(iterable: Any, /, *, start: Any = 1) -> Any:
    require(is_iterable(iterable))
    result = widened(start)
    for item in iterable:
        result *= widened(item)
    return result


@overload("builtins.any")
def is_any_true(iterable: Any, /) -> bool:
    require(is_iterable(iterable))
    for item in iterable:  # noqa: SIM110
        if item:
            return True
    return False


@overload("builtins.all")
def are_all_true(iterable: Any, /) -> bool:
    require(is_iterable(iterable))
    for item in iterable:  # noqa: SIM110
        if not item:
            return False
    return True


def extreme(
    values: tuple[Any, ...], choose: Callable[[Any, Any], Any], beats: Callable[[Any, Any], bool]
) -> Any:
    items = values[0] if len(values) == 1 else values
    # The compiler itself chooses among separate numbers.
    require(is_iterable(items) and not isinstance(values[0], np.generic))
    if len(items) == 0:
        raise ValueError("the iterable argument of min() or max() is empty")
    best = items[0]
    for item in items:
        best = (
            choose(best, item)
            if isinstance(item, (int, np.floating))
            else select(beats(item, best), item, best)
        )
    return best


@overload("builtins.min")
def least(*values: Any) -> Any:
    return extreme(values, min, is_less)


@overload("builtins.max")
def greatest(*values: Any) -> Any:
    return extreme(values, max, is_greater)


@overload_method("indices")
def slice_indices(cut: Any, length: int) -> tuple[int, int, int]:
    require(isinstance(cut, slice) and isinstance(length, int))
    if length < 0:
        raise ValueError("length should not be negative")
    first, _, step = slice_span(cut.start, cut.stop, cut.step, int64(length))
    last = select(step < 0, -1, int64(length))
    return (
        first,
        last if cut.stop is None else clamp_bound(int64(cut.stop), int64(length), min(last, 0)),
        step,
    )
