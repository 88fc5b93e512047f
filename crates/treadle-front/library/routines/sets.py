"""Arrays as sets."""

from typing import Any

import numpy as np

from treadle import pndindex

from ..intrinsics import Lazy, int64, is_constant, overload, refuse, unchecked, with_shape
from .searching import precedes, search
from .support import flat, stored

# Up to this many, comparing with each is quicker than sorting and searching.
FEW_MEMBERS = 24


@unchecked
def run_starts(ordered: Any) -> Any:
    """Whether each element differs from the one before. As in NumPy, all NaNs are one value."""
    is_first = np.ones(len(ordered), np.bool_)
    for i in range(1, len(ordered)):
        is_first[i] = precedes(ordered[i - 1], ordered[i]) & (ordered[i - 1] == ordered[i - 1])
    return is_first


@overload("numpy.unique")
def unique(
    ar: Lazy, return_index: bool = False, return_inverse: bool = False, return_counts: bool = False
) -> Any:
    if not is_constant((return_index, return_inverse, return_counts)):
        refuse("what `unique` returns must be known at compile time")
    if return_index or return_inverse:
        items = stored(flat(ar))
        order = np.argsort(items)
        ordered = items[order]
    else:
        ordered = np.sort(ar, None)
    is_first = run_starts(ordered)
    results: tuple[Any, ...] = (ordered[is_first],)
    if return_index:
        results = (*results, order[is_first])
    if return_inverse:
        inverse = np.empty(len(order), np.int64)
        inverse[order] = np.cumsum(is_first) - 1
        results = (*results, with_shape(inverse, np.asarray(ar).shape))
    if return_counts:
        results = (*results, stored(np.diff(np.append(np.flatnonzero(is_first), len(ordered)))))
    return results if len(results) > 1 else results[0]


@unchecked
def is_among(x: Any, members: Any) -> Any:
    found = False
    for i in range(len(members)):
        found |= members[i] == x
    return found


@overload("numpy.isin")
@unchecked
def isin(element: Any, test_elements: Any, assume_unique: bool = False, invert: bool = False) -> Any:
    members = flat(test_elements)
    if isinstance(element, np.generic):
        return is_among(element, members) != bool(invert)
    items = np.asarray(element)
    result = np.empty(items.shape, np.bool_)
    if min(len(members), items.size) <= FEW_MEMBERS:
        for index in pndindex(items.shape):
            result[index] = is_among(items[index], members) != bool(invert)
    else:
        table = np.sort(members)
        for index in pndindex(items.shape):
            place = min(search(table, items[index], False), len(table) - 1)
            result[index] = (table[place] == items[index]) != bool(invert)
    return result


@overload("numpy.in1d")
def in1d(ar1: Any, ar2: Any, assume_unique: bool = False, invert: bool = False) -> Any:
    return isin(flat(ar1), ar2, assume_unique, invert)


def members_of(a: Any, assume_unique: bool) -> Any:
    return flat(a) if assume_unique else unique(a)


def merged(first: Any, second: Any, assume_unique: bool) -> Any:
    """The members of both, sorted, with those that they share twice."""
    return np.sort(np.concatenate((members_of(first, assume_unique), members_of(second, assume_unique))))


@overload("numpy.intersect1d")
def intersect1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Any:
    both = merged(ar1, ar2, assume_unique)
    return both[1:][both[1:] == both[:-1]]


@overload("numpy.setxor1d")
@unchecked
def setxor1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Any:
    both = merged(ar1, ar2, assume_unique)
    is_alone = np.ones(len(both), np.bool_)
    for i in range(int64(1), len(both)):
        if both[i] == both[i - 1]:
            is_alone[i] = is_alone[i - 1] = False
    return both[is_alone]


@overload("numpy.union1d")
def union1d(ar1: Any, ar2: Any) -> Any:
    return unique(np.concatenate((ar1, ar2), None))


@overload("numpy.setdiff1d")
def setdiff1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Any:
    members = members_of(ar1, assume_unique)
    return members[isin(members, ar2, invert=True)]
