"""Lists, with CPython's values and errors."""

from typing import Any

import numpy as np

from ..intrinsics import (
    admit,
    are_alike,
    empty_like,
    holds_numbers,
    int64,
    load_item,
    move_items,
    overload,
    overload_method,
    reallocate,
    require,
    select,
    store_item,
    uint64,
)
from ..sequences import slice_span
from .storage import capacity, require_list, set_length

FIRST_CAPACITY = 8
MOST_ITEMS = 1 << 60


def resize(items: Any, length: int) -> None:
    """Keeps the items that it has room for. New places must be filled at once."""
    if length > capacity(items):
        reallocate(items, max(length, 2 * capacity(items), FIRST_CAPACITY), len(items))
    set_length(items, length)


def place(items: Any, index: int, message: str) -> int:
    require(isinstance(index, int))
    position = int64(index) + select(index < 0, len(items), 0)
    if uint64(position) >= uint64(len(items)):
        raise IndexError(message)
    return position


def span(items: Any, cut: Any) -> tuple[int, int, int]:
    require(isinstance(items, list) and isinstance(cut, slice))
    return slice_span(cut.start, cut.stop, cut.step, len(items))


def copy_items(target: Any, to: int, source: Any, start: int, count: int) -> None:
    """From another list, or to places after those that are read."""
    if holds_numbers(source) and are_alike(target, source):
        move_items(target, to, source, start, count)
    else:
        for i in range(count):
            store_item(target, to + i, load_item(source, start + i))


def replace_gap(items: Any, start: int, old_count: int, new_count: int) -> None:
    """Makes `old_count` places at `start` into `new_count`, which must be filled at once."""
    rest = len(items) - start - old_count
    resize(items, start + new_count + rest)
    if rest > 0:
        move_items(items, start + new_count, items, start + old_count, rest)


@overload("builtins.list", "treadle.typed.List")
def from_iterable(iterable: Any, /) -> Any:
    require(not isinstance(iterable, (set, np.generic)))
    return copy(iterable) if isinstance(iterable, list) else [item for item in iterable]  # noqa: C416


@overload("builtins.map")
def mapped(function: Any, *iterables: Any) -> Any:
    """All at once, as a list."""
    return [function(*items) for items in zip(*iterables, strict=False)]


@overload("builtins.filter")
def filtered(function: Any, iterable: Any, /) -> Any:
    return [item for item in iterable if (item if function is None else function(item))]


@overload("operator.getitem")
def get_item(items: Any, index: int) -> Any:
    require_list(items)
    return load_item(items, place(items, index, "list index out of range"))


@overload("operator.getitem")
def get_slice(items: Any, cut: Any) -> Any:
    first, count, step = span(items, cut)
    result = empty_like(items)
    resize(result, count)
    for i in range(count):
        store_item(result, i, load_item(items, first + i * step))
    return result


@overload("operator.setitem")
def set_item(items: Any, index: int, item: Any) -> None:
    require_list(items)
    store_item(items, place(items, index, "list assignment index out of range"), item)


@overload("operator.setitem")
def set_slice(items: Any, cut: Any, iterable: Any) -> None:
    first, count, step = span(items, cut)
    source = list(iterable)
    if step == 1:
        replace_gap(items, first, count, len(source))
    elif len(source) != count:
        raise ValueError(
            f"attempt to assign sequence of size {len(source)} to extended slice of size {count}"
        )
    for i, item in enumerate(source):
        store_item(items, first + i * step, item)


@overload("operator.delitem")
def delete_item(items: Any, index: int) -> None:
    require_list(items)
    replace_gap(items, place(items, index, "list assignment index out of range"), 1, 0)


@overload("operator.delitem")
def delete_slice(items: Any, cut: Any) -> None:
    first, count, step = span(items, cut)
    first, step = select(step < 0, (first + (count - 1) * step, -step), (first, step))
    if count == 0 or step == 1:
        return replace_gap(items, select(count == 0, 0, first), count, 0)
    for i in range(count):
        start = first + i * step + 1
        move_items(items, start - i - 1, items, start, step - 1 if i < count - 1 else len(items) - start)
    set_length(items, len(items) - count)


@overload("treadle.put")
@overload_method("append")
def append(items: Any, item: Any, /) -> None:
    require_list(items)
    item, length = admit(items, item), len(items)
    resize(items, length + 1)
    store_item(items, length, item)


@overload("treadle.put_all")
@overload_method("extend")
def extend(items: Any, iterable: Any, /) -> None:
    require_list(items)
    if isinstance(iterable, list):
        length, count = len(items), len(iterable)
        resize(items, length + count)
        copy_items(items, length, iterable, 0, count)
    else:
        for item in iterable:
            append(items, item)


@overload_method("insert")
def insert(items: Any, index: int, item: Any, /) -> None:
    require(isinstance(items, list) and isinstance(index, int))
    item, position = admit(items, item), slice_span(None, index, None, len(items))[1]
    replace_gap(items, int64(position), 0, 1)
    store_item(items, int64(position), item)


@overload_method("pop")
def pop(items: Any, index: int | None = None, /) -> Any:
    require_list(items)
    if len(items) == 0:
        raise IndexError("pop from empty list")
    if index is None:
        set_length(items, len(items) - 1)
        return load_item(items, len(items))
    position = place(items, index, "pop index out of range")
    item = load_item(items, position)
    replace_gap(items, position, 1, 0)
    return item


def find(items: Any, wanted: Any, start: int, stop: int) -> int:
    for position in range(start, stop):
        if load_item(items, position) == wanted:
            return position
    return -1


@overload("operator.contains")
def contains(items: Any, wanted: Any) -> bool:
    require_list(items)
    return find(items, wanted, 0, len(items)) >= 0


@overload_method("index")
def index(items: Any, wanted: Any, start: int | None = None, stop: int | None = None, /) -> int:
    first, count, _ = span(items, slice(start, stop))
    position = find(items, wanted, first, first + count)
    if position < 0:
        raise ValueError("list.index(x): x not in list")
    return position


@overload_method("remove")
def remove(items: Any, wanted: Any, /) -> None:
    require_list(items)
    position = find(items, wanted, 0, len(items))
    if position < 0:
        raise ValueError("list.remove(x): x not in list")
    replace_gap(items, position, 1, 0)


@overload_method("clear")
def clear(items: Any) -> None:
    require_list(items)
    set_length(items, 0)


@overload("copy.copy")
@overload_method("copy")
def copy(items: Any) -> Any:
    require_list(items)
    result = empty_like(items)
    extend(result, items)
    return result


@overload_method("reverse")
def reverse(items: Any) -> None:
    require_list(items)
    last = len(items) - 1
    for i in range(len(items) // 2):
        x, y = load_item(items, i), load_item(items, last - i)
        store_item(items, i, y)
        store_item(items, last - i, x)


@overload("operator.add")
def concatenate(first: Any, second: Any) -> Any:
    require(isinstance(first, list) and isinstance(second, list))
    result = empty_like(first) if are_alike(first, second) else []
    reallocate(result, len(first) + len(second), 0)
    extend(result, first)
    extend(result, second)
    return result


@overload("operator.iadd")
def extended(items: Any, iterable: Any) -> Any:
    extend(items, iterable)
    return items


@overload("operator.mul")
def repeat(x: Any, y: Any) -> Any:
    items, times = (x, y) if isinstance(x, list) else (y, x)
    require(isinstance(items, list) and isinstance(times, int))
    result, length = empty_like(items), len(items)
    if length == 0 or times <= 0:
        return result
    if times > MOST_ITEMS // length:
        raise MemoryError("this list is too long")
    resize(result, length * int64(times))
    copy_items(result, 0, items, 0, length)
    while length < len(result):
        move_items(result, length, result, 0, min(length, len(result) - length))
        length *= 2
    return result


@overload("operator.imul")
def repeated(items: Any, times: int) -> Any:
    require_list(items)
    whole = repeat(items, times)
    clear(items)
    return extended(items, whole)


def first_difference(x: Any, y: Any) -> int:
    require(isinstance(x, list) and isinstance(y, list))
    for position in range(min(len(x), len(y))):
        if load_item(x, position) != load_item(y, position):
            return position
    return -1


def are_equal(x: Any, y: Any) -> bool:
    require(isinstance(x, list) and isinstance(y, list))
    return len(x) == len(y) and first_difference(x, y) < 0


def precedes(x: Any, y: Any, on_tie: bool) -> Any:
    position = first_difference(x, y)
    if position >= 0:
        return load_item(x, position) < load_item(y, position)
    return on_tie if len(x) == len(y) else len(x) < len(y)
