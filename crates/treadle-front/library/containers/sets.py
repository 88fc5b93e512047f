"""Sets: open addressing with CPython's probes and sizes, so that items added one by one come out as there."""

from typing import Any

import numpy as np

from ..intrinsics import (
    admit,
    empty_like,
    header,
    int64,
    leading_zeros,
    load_item,
    overload,
    overload_method,
    reallocate,
    require,
    select,
    store_item,
    tags,
    uint64,
    unchecked,
)
from .hashing import hash_of
from .lists import resize
from .storage import capacity, require_set, set_length

# Words of the header: how many places are not `UNUSED`, and where `pop` looks first.
FILLED = 3
FINGER = 4

UNUSED = 0
IN_USE = 1
DELETED = 2

FIRST_CAPACITY = 8
# A search reads this many neighbours before it jumps.
NEIGHBOURS = 9
# Up to this length a set grows fourfold, and then twofold.
SMALL = 50000


@unchecked
def search(members: Any, item: Any, may_be_there: bool) -> tuple[bool, int]:
    """Whether the item is there, and its place or else the one for it. There must be an unused place."""
    table, mask, rest = tags(members), capacity(members) - 1, uint64(hash_of(item))
    start, vacant = int64(rest) & mask, int64(-1)
    position = start
    while table[position] != UNUSED:
        if table[position] == DELETED:
            vacant = position
        elif may_be_there and load_item(members, position) == item:
            return True, position
        position += 1
        if (position > start + NEIGHBOURS) | (start + NEIGHBOURS > mask):
            rest >>= 5
            start = position = (5 * start + 1 + int64(rest)) & mask
    return False, select(vacant < 0, position, vacant)


def locate(members: Any, item: Any) -> tuple[bool, int]:
    require_set(members)
    return search(members, item, True) if len(members) > 0 else (False, 0)


@unchecked
def occupy(members: Any, position: int, item: Any) -> None:
    tags(members)[position] = IN_USE
    store_item(members, position, item)


@unchecked
def vacate(members: Any, position: int) -> None:
    tags(members)[position] = DELETED
    set_length(members, len(members) - 1)


def grow(members: Any, least: int) -> None:
    items = to_list(members)
    reallocate(members, max(int64(1) << (64 - leading_zeros(least)), FIRST_CAPACITY), 0)
    header(members)[FILLED] = len(items)
    for item in items:
        occupy(members, search(members, item, False)[1], item)


def make_room(members: Any, more: int) -> None:
    if more > 0 and 5 * (header(members)[FILLED] + more) >= 3 * (capacity(members) - 1):
        grow(members, 2 * (len(members) + more))


@overload("builtins.list", "treadle.typed.List")
@unchecked
def to_list(members: Any, /) -> Any:
    require_set(members)
    # Every place is copied, with no branch, and the next writes over it unless it is in use.
    items: list[Any] = []
    resize(items, len(members) + 1)
    table, count = tags(members), int64(0)
    for position in range(select(len(members) > 0, capacity(members), 0)):
        store_item(items, count, load_item(members, position))
        count += table[position] == IN_USE
    set_length(items, count)
    return items


@overload("builtins.set")
def from_iterable(iterable: Any, /) -> Any:
    require(not isinstance(iterable, np.generic))
    return {item for item in iterable}  # noqa: C416


def as_set(iterable: Any) -> Any:
    return iterable if isinstance(iterable, set) else from_iterable(iterable)


@overload("operator.contains")
def contains(members: Any, item: Any) -> bool:
    return locate(members, item)[0]


@overload("treadle.put")
@overload_method("add")
@unchecked
def add(members: Any, item: Any, /) -> None:
    require_set(members)
    item = admit(members, item)
    if capacity(members) == 0:
        reallocate(members, FIRST_CAPACITY, 0)
    is_there, position = search(members, item, True)
    if not is_there:
        header(members)[FILLED] += tags(members)[position] == UNUSED
        occupy(members, position, item)
        set_length(members, len(members) + 1)
        if 5 * header(members)[FILLED] >= 3 * (capacity(members) - 1):
            grow(members, len(members) * select(len(members) > SMALL, 2, 4))


@overload_method("discard")
def discard(members: Any, item: Any, /) -> None:
    is_there, position = locate(members, item)
    if is_there:
        vacate(members, position)


@overload_method("remove")
def remove(members: Any, item: Any, /) -> None:
    is_there, position = locate(members, item)
    if not is_there:
        raise KeyError(item)
    vacate(members, position)


@overload_method("pop")
@unchecked
def pop(members: Any) -> Any:
    require_set(members)
    if len(members) == 0:
        raise KeyError("pop from an empty set")
    mask = capacity(members) - 1
    position = header(members)[FINGER] & mask
    while tags(members)[position] != IN_USE:
        position = (position + 1) & mask
    header(members)[FINGER] = position + 1
    vacate(members, position)
    return load_item(members, position)


@overload_method("clear")
def clear(members: Any) -> None:
    require_set(members)
    reallocate(members, FIRST_CAPACITY, 0)
    header(members)[FILLED] = 0
    set_length(members, 0)


@overload("copy.copy")
@overload_method("copy")
def copy(members: Any) -> Any:
    require_set(members)
    result = empty_like(members)
    update(result, members)
    return result


@overload("treadle.put_all")
@overload_method("update")
def update(members: Any, *iterables: Any) -> None:
    require_set(members)
    for iterable in iterables:
        if isinstance(iterable, set):
            make_room(members, len(iterable))
        for item in iterable:
            add(members, item)


@overload_method("difference_update")
def remove_all(members: Any, *iterables: Any) -> None:
    require_set(members)
    for iterable in iterables:
        for item in iterable:
            discard(members, item)


@overload_method("intersection_update")
def keep_only(members: Any, *iterables: Any) -> None:
    require_set(members)
    for iterable in iterables:
        kept = as_set(iterable)
        for item in members:
            if item not in kept:
                discard(members, item)


@overload_method("symmetric_difference_update")
def toggle_all(members: Any, iterable: Any, /) -> None:
    require_set(members)
    for item in as_set(iterable):
        is_there, position = locate(members, item)
        if is_there:
            vacate(members, position)
        else:
            add(members, item)


@overload_method("union")
def union(members: Any, *iterables: Any) -> Any:
    require_set(members)
    result: set[Any] = set()
    update(result, members, *iterables)
    return result


@overload_method("intersection")
def intersection(members: Any, *iterables: Any) -> Any:
    require_set(members)
    if len(iterables) == 0:
        return copy(members)
    result, other = empty_like(members), as_set(iterables[0])
    for item in members:
        if item in other:
            add(result, item)
    keep_only(result, *iterables[1:])
    return result


@overload_method("difference")
def difference(members: Any, *iterables: Any) -> Any:
    result = copy(members)
    remove_all(result, *iterables)
    return result


@overload_method("symmetric_difference")
def symmetric_difference(members: Any, iterable: Any, /) -> Any:
    require_set(members)
    result: set[Any] = set()
    update(result, members)
    toggle_all(result, iterable)
    return result


@overload_method("issuperset")
def is_superset(members: Any, iterable: Any, /) -> bool:
    require_set(members)
    for item in iterable:  # noqa: SIM110
        if item not in members:
            return False
    return True


@overload_method("issubset")
def is_subset(members: Any, iterable: Any, /) -> bool:
    require_set(members)
    return is_superset(as_set(iterable), members)


@overload_method("isdisjoint")
def are_disjoint(members: Any, iterable: Any, /) -> bool:
    require_set(members)
    for item in iterable:  # noqa: SIM110
        if item in members:
            return False
    return True
