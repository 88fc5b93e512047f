"""Each algorithm's data, and its forms for Treadle and NumPy. Thrust's are in `thrust.cpp`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.case import Array, Tolerance

Draw = Callable[[int], Array]
"""Gives so many float64 numbers between 0 and 1."""

DISTRIBUTIONS: dict[str, Callable[[np.random.Generator, int], Array]] = {
    "uniform": lambda random, n: random.random(n),
    "sorted": lambda random, n: np.sort(random.random(n)),
    "skewed": lambda random, n: np.square(np.square(np.square(random.random(n)))),
    "few-valued": lambda random, n: random.integers(16, size=n) / 16,
}


@dataclass(frozen=True)
class Case:
    """A form takes the tool's module, the inputs and, if the case `has_out`, an array for the result."""

    title: str
    inputs: Callable[[Draw, int], tuple[Array, ...]]
    treadle: Callable[..., Any]
    numpy: Callable[..., Any]
    has_out: bool = False
    """Those that have are held to the memory's bandwidth, which fresh pages would hide."""
    is_oblivious: bool = False
    """Whether its work is the same for any data, so that one distribution is enough."""
    tolerance: Tolerance = Tolerance()  # noqa: RUF009


def _floats(draw: Draw, n: int) -> tuple[Array]:
    return (draw(n).astype(np.float32),)


def _keys(draw: Draw, n: int, limit: int = 2**32) -> Array:
    return (draw(n) * limit).astype(np.uint32)


def _runs(draw: Draw, n: int) -> Array:
    """Sorted keys, about four of each if they are uniform."""
    return np.sort(_keys(draw, n, n // 4))


def _halves(draw: Draw, n: int) -> tuple[Array, Array]:
    return np.sort(_keys(draw, n // 2, n)), np.sort(_keys(draw, n // 2, n))


def _sort_by_key(numpy: Any, keys: Array, values: Array) -> tuple[Array, Array]:
    """Packed with their positions, which is ten times as quick as a stable `argsort`."""
    packed = keys.astype(np.uint64) << 32 | numpy.arange(len(keys), dtype=np.uint64)
    packed.sort()
    return (packed >> 32).astype(np.uint32), values[packed.astype(np.uint32)]


def _heads(keys: Array) -> Array:
    heads = np.empty(len(keys), bool)
    heads[0] = True
    np.not_equal(keys[1:], keys[:-1], out=heads[1:])
    return heads


def _reduce_by_key(numpy: Any, keys: Array, values: Array) -> tuple[Array, Array]:
    starts = _heads(keys).nonzero()[0]
    return keys[starts], numpy.add.reduceat(values, starts)


def _merge(numpy: Any, a: Array, b: Array) -> Any:
    both = numpy.concatenate((a, b))
    both.sort()
    return both


def _intersection(_: Any, a: Array, b: Array) -> Any:
    """The k-th of equal elements is kept if `b` has k of them."""
    partners = b.searchsorted(a) + np.arange(len(a)) - a.searchsorted(a)
    return a.compress(partners < b.searchsorted(a, "right"))


def _scan(title: str, inputs: Callable[[Draw, int], tuple[Array]]) -> Case:
    return Case(
        title,
        inputs,
        lambda algorithms, x, out: algorithms.inclusive_scan(x, out=out),
        lambda _, x, out: x.cumsum(out=out),
        has_out=True,
        is_oblivious=True,
        tolerance=Tolerance(relative=1e-10),
    )


def _sort(title: str, inputs: Callable[[Draw, int], tuple[Array]]) -> Case:
    return Case(title, inputs, lambda algorithms, x: algorithms.sort(x), lambda numpy, x: numpy.sort(x))


CASES = {
    "sum": Case(
        "reduce f32",
        _floats,
        lambda algorithms, x: algorithms.reduce(x),
        lambda _, x: x.sum(),
        is_oblivious=True,
        # Thrust adds each thread's millions of float32 numbers one by one.
        tolerance=Tolerance(relative=1e-3),
    ),
    "min_element": Case(
        "min_element f32",
        _floats,
        lambda algorithms, x: algorithms.min_element(x),
        lambda _, x: x.argmin(),
        is_oblivious=True,
    ),
    "scan_i64": _scan("scan i64", lambda draw, n: (_keys(draw, n, 100).astype(np.int64),)),
    "scan_f64": _scan("scan f64", lambda draw, n: (draw(n),)),
    "copy_if": Case(
        "copy_if f32",
        _floats,
        lambda algorithms, x, out: algorithms.copy_if(x, lambda value: value < 0.5, out=out),
        lambda _, x, out: x.compress(x < 0.5),
        has_out=True,
    ),
    "sort_u32": _sort("sort u32", lambda draw, n: (_keys(draw, n),)),
    "sort_f64": _sort("sort f64", lambda draw, n: (draw(n),)),
    "sort_by_key": Case(
        "stable_sort_by_key u32",
        lambda draw, n: (_keys(draw, n), np.arange(n, dtype=np.uint32)),
        lambda algorithms, keys, values: algorithms.stable_sort_by_key(keys, values),
        _sort_by_key,
    ),
    "reduce_by_key": Case(
        "reduce_by_key u32, f64",
        lambda draw, n: (_runs(draw, n), draw(n)),
        lambda algorithms, keys, values: algorithms.reduce_by_key(keys, values),
        _reduce_by_key,
        tolerance=Tolerance(relative=1e-10),
    ),
    "unique": Case(
        "unique u32",
        lambda draw, n: (_runs(draw, n),),
        lambda algorithms, x: algorithms.unique(x),
        lambda _, x: x.compress(_heads(x)),
    ),
    "lower_bound": Case(
        "lower_bound u32, n/10 needles",
        lambda draw, n: (np.sort(_keys(draw, n)), _keys(draw, n // 10)),
        lambda algorithms, table, needles: algorithms.lower_bound(table, needles),
        lambda _, table, needles: table.searchsorted(needles),
    ),
    "merge": Case("merge u32", _halves, lambda algorithms, a, b: algorithms.merge(a, b), _merge),
    "set_intersection": Case(
        "set_intersection u32",
        _halves,
        lambda algorithms, a, b: algorithms.set_intersection(a, b),
        _intersection,
    ),
}
