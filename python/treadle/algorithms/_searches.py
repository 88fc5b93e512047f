"""Searches. A position is an int64, and is the length if nothing is found."""

from typing import Any

from .._native import run_algorithm as run
from ._sequences import Items, Operator, Out, Place, Value


def all_of(x: Items, test: Operator | None = None, *, device: Place = None) -> Any:
    return run("all_of", "sF", None, device, x, test)


def any_of(x: Items, test: Operator | None = None, *, device: Place = None) -> Any:
    return run("any_of", "sF", None, device, x, test)


def none_of(x: Items, test: Operator | None = None, *, device: Place = None) -> Any:
    return run("none_of", "sF", None, device, x, test)


def equal(a: Items, b: Items, equal: Operator | None = None, *, device: Place = None) -> Any:
    """Whether the two have one length and equal elements."""
    return run("equal", "ssF", None, device, a, b, equal)


def mismatch(a: Items, b: Items, equal: Operator | None = None, *, device: Place = None) -> Any:
    """The first position at which the two differ, or at which one ends."""
    return run("mismatch", "ssF", None, device, a, b, equal)


def find(x: Items, value: Value, *, device: Place = None) -> Any:
    return run("find", "sv", None, device, x, value)


def find_if(x: Items, test: Operator | None, *, device: Place = None) -> Any:
    return run("find_if", "sF", None, device, x, test)


def find_if_not(x: Items, test: Operator | None, *, device: Place = None) -> Any:
    return run("find_if_not", "sF", None, device, x, test)


def is_sorted(x: Items, less: Operator | None = None, *, device: Place = None) -> Any:
    return run("is_sorted", "sF", None, device, x, less)


def is_sorted_until(x: Items, less: Operator | None = None, *, device: Place = None) -> Any:
    """The length of the longest start that is sorted."""
    return run("is_sorted_until", "sF", None, device, x, less)


def is_partitioned(x: Items, test: Operator | None, *, device: Place = None) -> Any:
    """Whether all that pass come before all that do not."""
    return run("is_partitioned", "sF", None, device, x, test)


def partition_point(x: Items, test: Operator | None, *, device: Place = None) -> Any:
    return find_if_not(x, test, device=device)


def lower_bound(
    table: Items,
    needles: Items | Value,
    less: Operator | None = None,
    *,
    out: Out | None = None,
    device: Place = None,
) -> Any:
    """For each needle, or for one, how many items of a sorted table come before it."""
    return run("lower_bound", "seF", out, device, table, needles, less)


def upper_bound(
    table: Items,
    needles: Items | Value,
    less: Operator | None = None,
    *,
    out: Out | None = None,
    device: Place = None,
) -> Any:
    """For each needle, or for one, how many items of a sorted table do not come after it."""
    return run("upper_bound", "seF", out, device, table, needles, less)


def binary_search(
    table: Items,
    needles: Items | Value,
    less: Operator | None = None,
    *,
    out: Out | None = None,
    device: Place = None,
) -> Any:
    """Whether a sorted table has each needle."""
    return run("binary_search", "seF", out, device, table, needles, less)


def equal_range(
    table: Items,
    needles: Items | Value,
    less: Operator | None = None,
    *,
    out: Out | None = None,
    device: Place = None,
) -> Any:
    """The lower bounds and the upper bounds."""
    return run("equal_range", "seF", out, device, table, needles, less)
