"""Reductions and scans. An operator must be associative, but need not commute."""

from operator import add, mul
from typing import Any

import numpy as np

from .._native import run_algorithm as run
from ._sequences import Items, Operator, Out, Place, Value, transformed


def reduce(x: Items, op: Operator = add, init: Value | None = None, *, device: Place = None) -> Any:
    """`init`, if there is one, and all the elements, combined in their order."""
    return run("reduce", "sfV", None, device, x, op, init)


def transform_reduce(
    x: Items, f: Operator, op: Operator = add, init: Value | None = None, *, device: Place = None
) -> Any:
    return reduce(transformed(x, f), op, init, device=device)


def inner_product(
    a: Items,
    b: Items,
    init: Value | None = None,
    op: Operator = add,
    product: Operator = mul,
    *,
    device: Place = None,
) -> Any:
    return run("inner_product", "ssVff", None, device, a, b, init, op, product)


def count(x: Items, value: Value, *, device: Place = None) -> Any:
    return run("count", "sv", None, device, x, value)


def count_if(x: Items, test: Operator | None, *, device: Place = None) -> Any:
    return run("count_if", "sF", None, device, x, test)


def min_element(x: Items, less: Operator | None = None, *, device: Place = None) -> Any:
    """The position of the first of the least elements."""
    return run("min_element", "sF", None, device, x, less)


def max_element(x: Items, less: Operator | None = None, *, device: Place = None) -> Any:
    """The position of the first of the greatest elements."""
    return run("max_element", "sF", None, device, x, less)


def minmax_element(x: Items, less: Operator | None = None, *, device: Place = None) -> Any:
    return run("minmax_element", "sF", None, device, x, less)


def reduce_by_key(
    keys: Items,
    values: Items,
    op: Operator = add,
    equal: Operator | None = None,
    *,
    out: Out | None = None,
    device: Place = None,
) -> Any:
    """The first key and the total of each run of equal keys."""
    return run("reduce_by_key", "ssfF", out, device, keys, values, op, equal)


def segmented_reduce(
    x: Items,
    offsets: Items,
    op: Operator = add,
    init: Value | None = None,
    *,
    out: Out | None = None,
    device: Place = None,
) -> Any:
    """The total of each `x[offsets[i] : offsets[i + 1]]`. The offsets rise from 0 to `len(x)`."""
    return run("segmented_reduce", "ssfV", out, device, x, offsets, op, init)


def inclusive_scan(
    x: Items, op: Operator = add, init: Value | None = None, *, out: Out | None = None, device: Place = None
) -> Any:
    """The total up to and with each element."""
    return run("inclusive_scan", "sfV", out, device, x, op, init)


def exclusive_scan(
    x: Items, op: Operator = add, init: Value = 0, *, out: Out | None = None, device: Place = None
) -> Any:
    """The total of `init` and all before each element."""
    return run("exclusive_scan", "sfv", out, device, x, op, init)


def transform_inclusive_scan(
    x: Items,
    f: Operator,
    op: Operator = add,
    init: Value | None = None,
    *,
    out: Out | None = None,
    device: Place = None,
) -> Any:
    return inclusive_scan(transformed(x, f), op, init, out=out, device=device)


def transform_exclusive_scan(
    x: Items,
    f: Operator,
    op: Operator = add,
    init: Value = 0,
    *,
    out: Out | None = None,
    device: Place = None,
) -> Any:
    return exclusive_scan(transformed(x, f), op, init, out=out, device=device)


def inclusive_scan_by_key(
    keys: Items,
    values: Items,
    op: Operator = add,
    equal: Operator | None = None,
    *,
    out: Out | None = None,
    device: Place = None,
) -> Any:
    """A scan that starts again with each run of equal keys."""
    return run("inclusive_scan_by_key", "ssfF", out, device, keys, values, op, equal)


def exclusive_scan_by_key(
    keys: Items,
    values: Items,
    op: Operator = add,
    init: Value = 0,
    equal: Operator | None = None,
    *,
    out: Out | None = None,
    device: Place = None,
) -> Any:
    return run("exclusive_scan_by_key", "ssfvF", out, device, keys, values, op, init, equal)


def histogram(
    x: Items,
    bins: int | Items = 10,
    range: tuple[float, float] | None = None,
    *,
    out: Out | None = None,
    device: Place = None,
) -> Any:
    """The counts of `np.histogram`, for a number of equal bins or for the edges of some."""
    if isinstance(bins, int | np.integer):
        return run("histogram", "snV", out, device, x, bins, None if range is None else tuple(range))
    return run("histogram_between", "ss", out, device, x, bins)
