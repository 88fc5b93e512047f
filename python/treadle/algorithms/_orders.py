"""Sorts, and algorithms on sorted sequences. With no `less`, NaN is last and tuples go item by item."""

from typing import Any

from .._native import run_algorithm as run
from ._sequences import Items, Operator, Out, Place


def sort(x: Items, less: Operator | None = None, *, out: Out | None = None, device: Place = None) -> Any:
    return run("sort", "sF", out, device, x, less)


def stable_sort(
    x: Items, less: Operator | None = None, *, out: Out | None = None, device: Place = None
) -> Any:
    """Equal elements keep their order."""
    return run("stable_sort", "sF", out, device, x, less)


def sort_by_key(
    keys: Items, values: Items, less: Operator | None = None, *, out: Out | None = None, device: Place = None
) -> Any:
    """The sorted keys, and their values. Equal keys keep their order."""
    return run("sort_by_key", "ssF", out, device, keys, values, less)


def argsort(x: Items, less: Operator | None = None, *, out: Out | None = None, device: Place = None) -> Any:
    """The positions of the elements of `stable_sort`."""
    return run("argsort", "sF", out, device, x, less)


def segmented_sort(
    x: Items, offsets: Items, less: Operator | None = None, *, out: Out | None = None, device: Place = None
) -> Any:
    """A stable sort of each `x[offsets[i] : offsets[i + 1]]`. The offsets rise from 0 to `len(x)`."""
    return run("segmented_sort", "ssF", out, device, x, offsets, less)


def segmented_sort_by_key(
    keys: Items,
    values: Items,
    offsets: Items,
    less: Operator | None = None,
    *,
    out: Out | None = None,
    device: Place = None,
) -> Any:
    return run("segmented_sort_by_key", "sssF", out, device, keys, values, offsets, less)


def merge(
    a: Items, b: Items, less: Operator | None = None, *, out: Out | None = None, device: Place = None
) -> Any:
    """Among equal elements, those of `a` come first."""
    return run("merge", "ssF", out, device, a, b, less)


def merge_by_key(
    a_keys: Items,
    b_keys: Items,
    a_values: Items,
    b_values: Items,
    less: Operator | None = None,
    *,
    out: Out | None = None,
    device: Place = None,
) -> Any:
    return run("merge_by_key", "ssssF", out, device, a_keys, b_keys, a_values, b_values, less)


def set_union(
    a: Items, b: Items, less: Operator | None = None, *, out: Out | None = None, device: Place = None
) -> Any:
    """Of an element that `a` has m times and `b` n times, it keeps `max(m, n)`."""
    return run("set_union", "ssF", out, device, a, b, less)


def set_intersection(
    a: Items, b: Items, less: Operator | None = None, *, out: Out | None = None, device: Place = None
) -> Any:
    """Of an element that `a` has m times and `b` n times, it keeps `min(m, n)`."""
    return run("set_intersection", "ssF", out, device, a, b, less)


def set_difference(
    a: Items, b: Items, less: Operator | None = None, *, out: Out | None = None, device: Place = None
) -> Any:
    """Of an element that `a` has m times and `b` n times, it keeps `max(m - n, 0)`."""
    return run("set_difference", "ssF", out, device, a, b, less)


def set_symmetric_difference(
    a: Items, b: Items, less: Operator | None = None, *, out: Out | None = None, device: Place = None
) -> Any:
    """Of an element that `a` has m times and `b` n times, it keeps `abs(m - n)`."""
    return run("set_symmetric_difference", "ssF", out, device, a, b, less)


def set_union_by_key(
    a_keys: Items,
    b_keys: Items,
    a_values: Items,
    b_values: Items,
    less: Operator | None = None,
    *,
    out: Out | None = None,
    device: Place = None,
) -> Any:
    return run("set_union", "ssssF", out, device, a_keys, b_keys, a_values, b_values, less)


def set_intersection_by_key(
    a_keys: Items,
    b_keys: Items,
    a_values: Items,
    less: Operator | None = None,
    *,
    out: Out | None = None,
    device: Place = None,
) -> Any:
    return run("set_intersection", "sssSF", out, device, a_keys, b_keys, a_values, None, less)


def set_difference_by_key(
    a_keys: Items,
    b_keys: Items,
    a_values: Items,
    b_values: Items,
    less: Operator | None = None,
    *,
    out: Out | None = None,
    device: Place = None,
) -> Any:
    return run("set_difference", "ssssF", out, device, a_keys, b_keys, a_values, b_values, less)


def set_symmetric_difference_by_key(
    a_keys: Items,
    b_keys: Items,
    a_values: Items,
    b_values: Items,
    less: Operator | None = None,
    *,
    out: Out | None = None,
    device: Place = None,
) -> Any:
    return run("set_symmetric_difference", "ssssF", out, device, a_keys, b_keys, a_values, b_values, less)


stable_sort_by_key = sort_by_key
