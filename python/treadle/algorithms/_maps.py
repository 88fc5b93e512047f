"""Algorithms that treat each element alone, and those that move or drop elements."""

from operator import index as as_integer
from operator import sub
from typing import Any

from .._native import run_algorithm as run
from ._sequences import Items, Operator, Out, Place, Value, counting, permuted, reversed


def for_each(x: Items, f: Operator, *, device: Place = None) -> None:
    """Calls `f` once on each element, in any order. It can write to arrays that it captures."""
    run("for_each", "sf", None, device, x, f)


def copy(x: Items, *, out: Out | None = None, device: Place = None) -> Any:
    return run("copy", "s", out, device, x)


def transform(x: Items, f: Operator, *, out: Out | None = None, device: Place = None) -> Any:
    return run("transform", "sf", out, device, x, f)


def transform_if(
    x: Items,
    f: Operator,
    test: Operator | None,
    stencil: Items | None = None,
    *,
    out: Out | None = None,
    device: Place = None,
) -> Any:
    """`f(x[i])` where the stencil, or else the element, passes `test`; elsewhere `x[i]`."""
    return run("transform_if", "sfFS", out, device, x, f, test, stencil)


def tabulate(n: int, f: Operator, *, out: Out | None = None, device: Place = None) -> Any:
    """`f(i)` for each `i` below `n`."""
    return run("tabulate", "nf", out, device, n, f)


def fill(out: Out, value: Value, *, device: Place = None) -> Any:
    return run("fill", "v", out, device, value)


def sequence(
    n: int, start: Value = 0, step: Value = 1, *, out: Out | None = None, device: Place = None
) -> Any:
    return copy(counting(n, start, step), out=out, device=device)


def adjacent_difference(x: Items, op: Operator = sub, *, out: Out | None = None, device: Place = None) -> Any:
    """`x[0]`, and then `op(x[i], x[i - 1])`."""
    return run("adjacent_difference", "sf", out, device, x, op)


def replace(x: Items, old: Value, new: Value, *, out: Out | None = None, device: Place = None) -> Any:
    return run("replace", "svv", out, device, x, old, new)


def replace_if(
    x: Items,
    test: Operator | None,
    new: Value,
    stencil: Items | None = None,
    *,
    out: Out | None = None,
    device: Place = None,
) -> Any:
    return run("replace_if", "sFvS", out, device, x, test, new, stencil)


def gather(index: Items, x: Items, *, out: Out | None = None, device: Place = None) -> Any:
    """`x[index[i]]`."""
    return copy(permuted(x, index), out=out, device=device)


def gather_if(
    index: Items, stencil: Items, x: Items, out: Out, test: Operator | None = None, *, device: Place = None
) -> Any:
    """Sets `out[i]` to `x[index[i]]` where the stencil passes."""
    return run("gather_if", "sssF", out, device, index, stencil, x, test)


def scatter(x: Items, index: Items, out: Out, *, device: Place = None) -> Any:
    """Sets `out[index[i]]` to `x[i]`. If an index repeats, any of its elements may stay."""
    return run("scatter", "ss", out, device, x, index)


def scatter_if(
    x: Items, index: Items, stencil: Items, out: Out, test: Operator | None = None, *, device: Place = None
) -> Any:
    return run("scatter_if", "sssF", out, device, x, index, stencil, test)


def reverse(x: Items, *, out: Out | None = None, device: Place = None) -> Any:
    return copy(reversed(x), out=out, device=device)


def shuffle(x: Items, seed: int = 0, *, out: Out | None = None, device: Place = None) -> Any:
    """The elements in a random order, which is the same for one length and seed on every device."""
    return run("shuffle", "sn", out, device, x, (as_integer(seed) + 2**63) % 2**64 - 2**63)


def copy_if(
    x: Items,
    keep: Operator | None,
    stencil: Items | None = None,
    *,
    out: Out | None = None,
    device: Place = None,
) -> Any:
    """The elements that pass, or whose stencil does, in their order."""
    return run("copy_if", "sFS", out, device, x, keep, stencil)


def remove(x: Items, value: Value, *, out: Out | None = None, device: Place = None) -> Any:
    return run("remove", "sv", out, device, x, value)


def remove_if(
    x: Items,
    test: Operator | None,
    stencil: Items | None = None,
    *,
    out: Out | None = None,
    device: Place = None,
) -> Any:
    return run("remove_if", "sFS", out, device, x, test, stencil)


def unique(x: Items, equal: Operator | None = None, *, out: Out | None = None, device: Place = None) -> Any:
    """The first of each run of equal neighbours."""
    return run("unique", "sF", out, device, x, equal)


def unique_by_key(
    keys: Items, values: Items, equal: Operator | None = None, *, out: Out | None = None, device: Place = None
) -> Any:
    return run("unique_by_key", "ssF", out, device, keys, values, equal)


def unique_count(x: Items, equal: Operator | None = None, *, device: Place = None) -> Any:
    return run("unique_count", "sF", None, device, x, equal)


def partition(
    x: Items,
    test: Operator | None,
    stencil: Items | None = None,
    *,
    out: Out | None = None,
    device: Place = None,
) -> Any:
    """The elements that pass and then the others, each in their order, and how many pass."""
    return run("partition", "sFS", out, device, x, test, stencil)


stable_partition = partition
