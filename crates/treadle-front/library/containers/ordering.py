"""Sorting lists, their least and greatest items, and `heapq`."""

from typing import Any

import numpy as np

from ..intrinsics import (
    admit,
    empty_like,
    holds_numbers,
    load_item,
    numbers,
    overload,
    overload_method,
    require,
    store_item,
)
from .lists import append, copy_items, pop, resize
from .lists import reverse as reverse_list
from .storage import require_list


def is_before(x: Any, y: Any, has_keys: bool) -> Any:
    return x[0] < y[0] if has_keys else x < y


def merged_runs(items: Any, has_keys: bool) -> Any:
    """A stable sort, into `items` or into a new list."""
    length, width = len(items), 1
    source, target = items, empty_like(items)
    resize(target, length)
    while width < length:
        for start in range(0, length, 2 * width):
            middle, end = min(start + width, length), min(start + 2 * width, length)
            left, right = start, middle
            # Positions are chosen by arithmetic, since a branch on the order cannot be predicted.
            while (left < middle) & (right < end):
                takes_right = is_before(load_item(source, right), load_item(source, left), has_keys)
                item = load_item(source, left + (right - left) * takes_right)
                store_item(target, left + right - middle, item)
                left, right = left + 1 - takes_right, right + takes_right
            rest = left + (right - left) * (left == middle)
            for position in range(left + right - middle, end):
                store_item(target, position, load_item(source, rest))
                rest += 1
        source, target, width = target, source, 2 * width
    return source


@overload_method("sort")
def sort(items: Any, *, key: Any = None, reverse: bool = False) -> None:
    require_list(items)
    # Reversed before and after, equal items keep their order.
    if reverse:
        reverse_list(items)
    if key is not None:
        pairs = merged_runs([(key(item), item) for item in items.copy()], True)
        if len(items) != len(pairs):
            raise ValueError("list modified during sort")
        for position, pair in enumerate(pairs):
            store_item(items, position, pair[1])
    elif holds_numbers(items) and numbers(items).dtype.kind != "c":
        numbers(items).sort()
    else:
        copy_items(items, 0, merged_runs(items, False), 0, len(items))
    if reverse:
        reverse_list(items)


@overload("builtins.sorted")
def sorted_list(iterable: Any, /, *, key: Any = None, reverse: bool = False) -> Any:
    items = list(iterable)
    sort(items, key=key, reverse=reverse)
    return items


def extreme(iterable: Any, key: Any, is_greatest: bool) -> Any:
    require(isinstance(iterable, (list, set)) or (key is not None and not isinstance(iterable, np.generic)))
    items = list(iterable) if isinstance(iterable, set) else iterable
    if len(items) == 0:
        raise ValueError("the iterable argument of min() or max() is empty")
    best = items[0]
    best_key = best if key is None else key(best)
    for position, item in enumerate(items):
        if key is None or position > 0:
            item_key = item if key is None else key(item)
            if item_key > best_key if is_greatest else item_key < best_key:
                best, best_key = item, item_key
    return best


@overload("builtins.min")
def least(*values: Any, key: Any = None) -> Any:
    return extreme(values[0] if len(values) == 1 else values, key, False)


@overload("builtins.max")
def greatest(*values: Any, key: Any = None) -> Any:
    return extreme(values[0] if len(values) == 1 else values, key, True)


# A heap's items move as in CPython, so that the list has the same order.


def raise_item(heap: Any, top: int, position: int, item: Any) -> None:
    """Puts `item` in the hole at `position`, or above it as far as `top`."""
    while position > top:
        parent = load_item(heap, (position - 1) >> 1)
        if not item < parent:
            break
        store_item(heap, position, parent)
        position = (position - 1) >> 1
    store_item(heap, position, item)


def sink_item(heap: Any, top: int, item: Any) -> None:
    """Moves the hole at `top` down to a leaf, and raises `item` from there."""
    length, position = len(heap), top
    while 2 * position + 1 < length:
        child = 2 * position + 1
        if child + 1 < length:
            child += not load_item(heap, child) < load_item(heap, child + 1)
        store_item(heap, position, load_item(heap, child))
        position = child
    raise_item(heap, top, position, item)


@overload("heapq.heappush")
def push(heap: Any, item: Any, /) -> None:
    append(heap, item)
    raise_item(heap, 0, len(heap) - 1, admit(heap, item))


@overload("heapq.heappop")
def pop_least(heap: Any, /) -> Any:
    last = pop(heap)
    return last if len(heap) == 0 else replace_least(heap, last)


@overload("heapq.heapreplace")
def replace_least(heap: Any, item: Any, /) -> Any:
    require_list(heap)
    item = admit(heap, item)
    first = heap[0]
    sink_item(heap, 0, item)
    return first


@overload("heapq.heappushpop")
def push_and_pop(heap: Any, item: Any, /) -> Any:
    require_list(heap)
    item = admit(heap, item)
    return replace_least(heap, item) if len(heap) > 0 and load_item(heap, 0) < item else item


@overload("heapq.heapify")
def make_heap(items: Any, /) -> None:
    require_list(items)
    for top in range(len(items) // 2 - 1, -1, -1):
        sink_item(items, top, load_item(items, top))


@overload("heapq.nsmallest")
def smallest(n: int, iterable: Any, key: Any = None) -> Any:
    return sorted(iterable, key=key)[: max(n, 0)]


@overload("heapq.nlargest")
def largest(n: int, iterable: Any, key: Any = None) -> Any:
    return sorted(iterable, key=key, reverse=True)[: max(n, 0)]
