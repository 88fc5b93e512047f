"""Assignments whose source lies in the target's memory."""

from typing import Any

from .arrays import copy, merged
from .intrinsics import address, captured_by, holdings, is_expression, leaves, may_alias, rare, select


def byte_bounds(array: Any) -> tuple[int, int]:
    start = address(array)
    end = start + array.itemsize
    for extent, stride in zip(array.shape, array.strides, strict=False):
        reach = (extent - 1) * stride
        start, end = start + min(reach, 0), end + max(reach, 0)
    return start, end


def may_overlap(target: Any, source: Any) -> bool:
    if not may_alias(target, source):
        return False
    (target_start, target_end), (source_start, source_end) = byte_bounds(target), byte_bounds(source)
    return (source_start < target_end) & (target_start < source_end)


def overlaps_any(target: Any, others: tuple[tuple[bool, Any], ...]) -> bool:
    """`others` is as `holdings` gives it."""
    found = False
    for is_there, other in others:
        if not isinstance(other, list):
            found |= is_there & may_overlap(target, other)
        elif is_there:
            for item in other:
                found |= overlaps_any(target, holdings(item))
    return found


def apart_from(target: Any, source: Any) -> Any:
    return source.copy() if may_overlap(target, source) else source


def is_in_step(target: Any, source: Any) -> Any:
    """Whether the elements of two arrays of one shape are all the same distance apart."""
    in_step = target.itemsize == source.itemsize
    for extent, stride, other in zip(target.shape, target.strides, source.strides, strict=False):
        in_step &= (stride == other) | (extent == 1)
    return in_step


def is_same(x: Any, y: Any) -> Any:
    return (address(x) == address(y)) & is_in_step(x, y)


def is_woven(x: Any, y: Any) -> Any:
    """Whether the elements of one lie in the gaps of the other, as two columns of a matrix do."""
    period = abs(x.strides[-1])
    is_regular = is_in_step(x, y) & (period > x.itemsize)
    for stride in x.strides[:-1]:
        is_regular &= stride % max(period, 1) == 0
    distance = abs(address(x) - address(y))
    return is_regular & (x.itemsize <= distance) & (distance <= period - x.itemsize)


def is_clobbered(target: Any, source: Any) -> bool:
    """Whether writing an element of the target may change what the source has for another."""
    if is_expression(source) and overlaps_any(target, captured_by(source)) and target.size > 0:
        raise NotImplementedError("a ufunc reads the array that is assigned, which needs a temporary array")
    found = False
    for leaf in leaves(source):
        # Two records are the same or apart.
        if leaf.ndim > 0 and may_overlap(target, leaf):
            found |= (target.size > 0) & (not is_same(target, leaf)) & (not is_woven(target, leaf))
    return found


@rare
def copy_overlapping(target: Any, source: Any, merge: Any) -> None:
    """Gives NumPy's result with no temporary array, wherever an order of copying does."""
    if target.size == 0:
        return
    if not is_expression(source) and source.dtype == target.dtype:
        if target.ndim == 1 and is_same(target, source[::-1]):
            for i in range((len(target) + 1) // 2):
                copy_pair(target[i, ...], target[-1 - i, ...], merge)
            return
        if target.ndim == 2 and len(target) == len(target.T) and is_same(target, source.T):
            for i in range(len(target)):
                for j in range(i + 1):
                    copy_pair(target[i, j, ...], target[j, i, ...], merge)
            return
    if target.ndim == 1:
        for step in range(1, -2, -2):
            is_safe = True
            for leaf in leaves(source):
                is_safe &= not is_ever_clobbered(target[::step], leaf[::step])
            if is_safe:
                return copy(target[::step], source[::step], merge)
    else:
        ascending, descending = safe_directions(target, source)
        if (ascending | descending) & is_nested(target):
            return copy_by_address(target, source, merge, ascending)
        if (ascending | descending) & is_nested(target.T):
            return copy_by_address(target.T, source.T, merge, ascending)
    raise NotImplementedError("these slices overlap in a way that needs a temporary array; copy through one")


def copy_pair(first: Any, second: Any, merge: Any) -> None:
    """Writes each of two elements, which may be the same one, from the other."""
    if first.dtype.kind == "V":
        raise NotImplementedError("these records overlap in a way that needs a temporary array")
    x, y = first[()], second[()]
    first[()], second[()] = (y, x) if merge is None else (merged(x, y, merge), merged(y, x, merge))


def is_ever_clobbered(target: Any, source: Any) -> bool:
    """Whether copying vectors in order would write over an element of `source` before reading it."""
    step, distance = source.strides[0], address(target) - address(source)
    for i in range(len(target) - 1):
        # The written bytes meet the element j if low < j * step < high.
        low = distance + i * target.strides[0] - source.itemsize
        high = low + source.itemsize + target.itemsize
        low, high = select(step < 0, (-high, -low), (low, high))
        j = max(low // max(abs(step), 1) + 1, i + 1) if step != 0 else i + 1
        if j < len(source) and low < j * abs(step) < high:
            return True
    return False


def safe_directions(target: Any, source: Any) -> tuple[bool, bool]:
    """Whether copying by rising addresses reads each element before it is written, and by falling ones."""
    ascending = descending = True
    for leaf in leaves(source):
        if may_overlap(target, leaf):
            ascending &= is_in_step(target, leaf) & (address(target) <= address(leaf))
            descending &= is_in_step(target, leaf) & (address(target) >= address(leaf))
    return ascending, descending


def is_nested(array: Any) -> bool:
    """Whether each axis steps over all that lies under it, so that loops can follow the addresses."""
    nested, size = True, array.itemsize
    for extent, stride in zip(array.shape[::-1], array.strides[::-1], strict=False):
        nested &= (extent == 1) | (abs(stride) >= size)
        size += (extent - 1) * abs(stride)
    return nested


def copy_by_address(target: Any, source: Any, merge: Any, ascending: bool) -> None:
    if target.ndim == 0:
        copy(target, source, merge)
    else:
        for count in range(len(target)):
            i = select((target.strides[0] > 0) == ascending, count, len(target) - 1 - count)
            copy_by_address(target[i, ...], source[i, ...], merge, ascending)
