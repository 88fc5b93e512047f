"""NumPy's least and greatest elements, their positions, and `any` and `all`."""

import math
from typing import Any

import numpy as np

from treadle import prange

from .arrays import joined_shape, with_extents
from .folds import MOST_CHUNKS, STRIP, chunks, fold_line, reduce_axis, unchanged
from .intrinsics import (
    Lazy,
    elementwise,
    has_heap,
    independent,
    int64,
    is_fortran_order,
    is_parallel,
    overload,
    overload_method,
    private,
    require,
    select,
    unchecked,
)
from .reductions import as_array, converted, reduce, reduced_axes, term_count, widest, with_kept_axes

# A search finds the block that has its answer at the speed of a fold, and then looks inside it.
BLOCK = 256


def comparable(x: Any) -> Any:
    require(not isinstance(x, complex))
    return np.float32(x) if isinstance(x, np.float16) else x


def comparable_terms(a: Any, axis: Any) -> Any:
    terms = elementwise(comparable, as_array(a))
    if term_count(terms, axis) == 0:
        raise ValueError("an empty array has no least or greatest element")
    return terms


def worst(dtype: Any, is_greatest: bool) -> Any:
    if dtype.kind == "b":
        return not is_greatest
    if dtype.kind == "f":
        return dtype.type(-math.inf if is_greatest else math.inf)
    return np.iinfo(dtype).min if is_greatest else np.iinfo(dtype).max


def chooser(dtype: Any, is_greatest: bool) -> Any:
    if dtype.kind == "b":
        return np.bitwise_or if is_greatest else np.bitwise_and
    return np.maximum if is_greatest else np.minimum


def extreme(a: Any, is_greatest: bool, axis: Any, keepdims: bool) -> Any:
    array = as_array(a)
    terms = comparable_terms(array, axis)
    combine, start = chooser(terms.dtype, is_greatest), worst(terms.dtype, is_greatest)
    return reduce(terms, combine, start, axis, keepdims, converted, array.dtype)


@overload("numpy.min", "numpy.amin")
@overload_method("min")
def least(a: Lazy, axis: Any = None, *, keepdims: bool = False) -> Any:
    return extreme(a, False, axis, keepdims)


@overload("numpy.max", "numpy.amax")
@overload_method("max")
def greatest(a: Lazy, axis: Any = None, *, keepdims: bool = False) -> Any:
    return extreme(a, True, axis, keepdims)


@overload("numpy.minimum.reduce")
def minimum_reduce(array: Lazy, axis: Any = 0, *, keepdims: bool = False) -> Any:
    return extreme(array, False, axis, keepdims)


@overload("numpy.maximum.reduce")
def maximum_reduce(array: Lazy, axis: Any = 0, *, keepdims: bool = False) -> Any:
    return extreme(array, True, axis, keepdims)


def extreme_number(a: Any, is_greatest: bool, axis: Any, keepdims: bool) -> Any:
    """As `extreme`, passing over NaNs."""
    array = as_array(a)
    if array.dtype.kind != "f":
        return extreme(array, is_greatest, axis, keepdims)
    terms, combine = comparable_terms(array, axis), np.fmax if is_greatest else np.fmin
    return reduce(terms, combine, terms.dtype.type(math.nan), axis, keepdims, converted, array.dtype)


@overload("numpy.nanmin")
def nanmin(a: Lazy, axis: Any = None, *, keepdims: bool = False) -> Any:
    return extreme_number(a, False, axis, keepdims)


@overload("numpy.nanmax")
def nanmax(a: Lazy, axis: Any = None, *, keepdims: bool = False) -> Any:
    return extreme_number(a, True, axis, keepdims)


def distance(high: Any, low: Any) -> Any:
    return widest(high) - widest(low)


@overload("numpy.ptp")
@overload_method("ptp")
def ptp(a: Lazy, axis: Any = None, *, keepdims: bool = False) -> Any:
    high, low = extreme(a, True, axis, keepdims), extreme(a, False, axis, keepdims)
    return np.array(elementwise(distance, high, low)) if isinstance(high, np.ndarray) else distance(high, low)


def beats(item: Any, best: Any, is_greatest: bool) -> Any:
    """The first NaN wins, or else the first extreme element."""
    return (best == best) & ((item != item) | (item > best if is_greatest else item < best))


@unchecked
def search_line(line: Any, is_greatest: bool) -> tuple[int, Any]:
    first, end = int64(0), line.shape[0]
    combine, best = chooser(line.dtype, is_greatest), worst(line.dtype, is_greatest)
    start = best
    if has_heap() and end > BLOCK:
        for block in range(0, end, BLOCK):
            item = fold_line(line, combine, start, block, min(block + BLOCK, end))
            first, best = select(beats(item, best, is_greatest), (block, item), (first, best))
        end = min(first + BLOCK, end)
    found, best, has_nan = first, start, False
    for i in range(first, end):
        item = line[i]
        has_nan |= item != item
        if item > best if is_greatest else item < best:
            found, best = i, item
    if has_nan:
        found = first
        while line[found] == line[found]:
            found += 1
        best = line[found]
    return found, best


def position_in_line(line: Any, is_greatest: bool) -> int:
    return search_line(line, is_greatest)[0]


@unchecked
def positions_in_strip(out: Any, rows: Any, is_greatest: bool) -> None:
    best = private(STRIP, rows.dtype)
    for j in independent(len(out)):
        out[j], best[j] = 0, worst(rows.dtype, is_greatest)
    for i in range(rows.shape[0]):
        for j in independent(len(out)):
            item = rows[i, j]
            out[j], best[j] = select(beats(item, best[j], is_greatest), (int64(i), item), (out[j], best[j]))


@unchecked
def search_rows(terms: Any, is_greatest: bool) -> tuple[int, Any]:
    if terms.ndim == 1:
        return search_line(terms, is_greatest)
    terms = with_extents(terms, joined_shape(terms))
    found, best, passed = int64(0), worst(terms.dtype, is_greatest), int64(0)
    for index in np.ndindex(terms.shape[:-1]):
        column, item = search_line(terms[index], is_greatest)
        found, best = select(beats(item, best, is_greatest), (passed + column, item), (found, best))
        passed += terms.shape[-1]
    return found, best


@unchecked
def search(terms: Any, is_greatest: bool) -> int:
    """The position in C order."""
    if not is_parallel():
        return search_rows(terms, is_greatest)[0]
    count, size = chunks(terms)
    positions, items = private(MOST_CHUNKS, np.int64), private(MOST_CHUNKS, terms.dtype)
    for chunk in prange(count):
        positions[chunk], items[chunk] = search_rows(terms[chunk * size : (chunk + 1) * size], is_greatest)
    winner = position_in_line(items[:count], is_greatest)
    return int64(winner * size * math.prod(terms.shape[1:]) + positions[winner])


def position_of_extreme(a: Any, is_greatest: bool, axis: int | None, keepdims: bool) -> Any:
    require(not isinstance(axis, tuple))
    terms = comparable_terms(a, axis)
    axes = reduced_axes(terms, axis)
    if len(axes) == terms.ndim:
        return with_kept_axes(search(terms, is_greatest), axes, keepdims)
    result = reduce_axis(terms, axes[0], np.int64, position_in_line, positions_in_strip, is_greatest)
    return with_kept_axes(result, axes, keepdims)


@overload("numpy.argmin")
@overload_method("argmin")
def argmin(a: Lazy, axis: int | None = None, *, keepdims: bool = False) -> Any:
    return position_of_extreme(a, False, axis, keepdims)


@overload("numpy.argmax")
@overload_method("argmax")
def argmax(a: Lazy, axis: int | None = None, *, keepdims: bool = False) -> Any:
    return position_of_extreme(a, True, axis, keepdims)


def position_of_number(a: Any, is_greatest: bool, axis: int | None, keepdims: bool) -> Any:
    array = as_array(a)
    if not are_all_true(is_any_true(array == array, axis)):
        raise ValueError("all-NaN slice encountered")
    numbers = elementwise(np.where, elementwise(np.isnan, array), worst(array.dtype, is_greatest), array)
    return position_of_extreme(numbers, is_greatest, axis, keepdims)


@overload("numpy.nanargmin")
def nanargmin(a: Lazy, axis: int | None = None, *, keepdims: bool = False) -> Any:
    return position_of_number(a, False, axis, keepdims)


@overload("numpy.nanargmax")
def nanargmax(a: Lazy, axis: int | None = None, *, keepdims: bool = False) -> Any:
    return position_of_number(a, True, axis, keepdims)


@unchecked
def has_truth(terms: Any, wanted: bool) -> bool:
    """Whether a term is `wanted`. It stops at the block that has one."""
    terms = terms.T if is_fortran_order(terms) else terms
    terms = with_extents(terms, joined_shape(terms))
    combine, length = chooser(terms.dtype, wanted), terms.shape[-1]
    for index in np.ndindex(terms.shape[:-1]):
        for block in range(0, length, 4 * BLOCK):
            if fold_line(terms[index], combine, not wanted, block, min(block + 4 * BLOCK, length)) == wanted:
                return True
    return False


def truth_of(a: Any, is_any: bool, axis: Any, keepdims: bool) -> Any:
    if isinstance(a, np.generic) and axis is None:
        return bool(a)
    terms = elementwise(bool, as_array(a))
    if axis is None and not keepdims and has_heap() and not is_parallel():
        return has_truth(terms, is_any) == is_any
    return reduce(terms, chooser(terms.dtype, is_any), not is_any, axis, keepdims, unchanged, None)


@overload("numpy.any")
@overload_method("any")
def is_any_true(a: Lazy, axis: Any = None, *, keepdims: bool = False) -> Any:
    return truth_of(a, True, axis, keepdims)


@overload("numpy.all")
@overload_method("all")
def are_all_true(a: Lazy, axis: Any = None, *, keepdims: bool = False) -> Any:
    return truth_of(a, False, axis, keepdims)


@overload("numpy.logical_or.reduce")
def or_reduce(array: Lazy, axis: Any = 0, *, keepdims: bool = False) -> Any:
    return truth_of(array, True, axis, keepdims)


@overload("numpy.logical_and.reduce")
def and_reduce(array: Lazy, axis: Any = 0, *, keepdims: bool = False) -> Any:
    return truth_of(array, False, axis, keepdims)
