"""NumPy's sums, products, means and counts, of a whole array or along axes."""

import math
from typing import Any

import numpy as np

from .axes import axis_numbers, picked
from .folds import Combine, fold, fold_axis, unchanged
from .intrinsics import (
    Lazy,
    elementwise,
    float64,
    int64,
    is_constant,
    overload,
    overload_method,
    refuse,
    require,
    select,
    uint64,
)
from .routines.support import double_type, float_type


def as_array(a: Any) -> Any:
    """An expression of numbers, with at least one axis."""
    array = a if isinstance(a, np.ndarray) and a.ndim > 0 else np.atleast_1d(a)
    require(array.dtype.kind != "V")
    return elementwise(unchanged, array, None)


def reduced_axes(terms: Any, axis: Any) -> tuple[int, ...]:
    return axis_numbers(tuple(range(terms.ndim)) if axis is None else axis, terms.ndim)


def term_count(terms: Any, axis: Any) -> int:
    """How many terms go into each result."""
    return math.prod(picked(terms.shape, reduced_axes(terms, axis)))


def with_kept_axes(result: Any, axes: tuple[int, ...], keepdims: bool) -> Any:
    if not is_constant(keepdims):
        refuse("`keepdims` must be known at compile time")
    return np.expand_dims(result, axes) if keepdims else result


def reduce(
    terms: Any, combine: Combine, start: Any, axis: Any, keepdims: bool, finish: Any, extra: Any
) -> Any:
    """Each total becomes `finish(total, extra)`."""
    axes = reduced_axes(terms, axis)
    if len(axes) == terms.ndim:
        return with_kept_axes(finish(fold(terms, combine, start), extra), axes, keepdims)
    return with_kept_axes(fold_axes(terms, axes, combine, start, finish, extra), axes, keepdims)


def fold_axes(
    terms: Any, axes: tuple[int, ...], combine: Combine, start: Any, finish: Any, extra: Any
) -> Any:
    if len(axes) == 1:
        return fold_axis(terms, axes[0], combine, start, finish, extra)
    require(len(axes) > 1)
    rest: tuple[int, ...] = ()
    for axis in axes[1:]:
        rest = (*rest, axis - (axis > axes[0]))
    return fold_axes(
        fold_axis(terms, axes[0], combine, start, unchanged, None), rest, combine, start, finish, extra
    )


def widest(x: Any) -> Any:
    """Totals are kept in 64 bits, so that a long one of float32 does not stall."""
    if isinstance(x, int):
        return uint64(x) if isinstance(x, np.unsignedinteger) else int64(x)
    return as_double(x)


def as_double(x: Any) -> Any:
    return np.complex128(x) if isinstance(x, complex) else float64(x)


def converted(total: Any, dtype: Any) -> Any:
    return dtype.type(total)


def total_type(a: Any, dtype: Any) -> Any:
    """The type of a sum or a product."""
    if dtype is not None:
        return np.dtype(dtype)
    return widest(a.dtype.type(0)).dtype if a.dtype.kind in "biu" else a.dtype


def term(x: Any, dtype: Any, for_nan: Any) -> Any:
    return dtype.type(x) if for_nan is None else select(x != x, dtype.type(for_nan), dtype.type(x))


def wide_term(x: Any, dtype: Any, for_nan: Any) -> Any:
    return widest(term(x, dtype, for_nan))


def accumulate(
    a: Any, combine: Combine, neutral: int, skips_nan: bool, axis: Any, dtype: Any, keepdims: bool
) -> Any:
    array = as_array(a)
    result_type = total_type(array, dtype)
    terms = elementwise(wide_term, array, result_type, neutral if skips_nan else None)
    return reduce(terms, combine, terms.dtype.type(neutral), axis, keepdims, converted, result_type)


@overload("numpy.sum")
@overload_method("sum")
def total(a: Lazy, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    return accumulate(a, np.add, 0, False, axis, dtype, keepdims)


@overload("numpy.nansum")
def nansum(a: Lazy, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    return accumulate(a, np.add, 0, True, axis, dtype, keepdims)


@overload("numpy.prod")
@overload_method("prod")
def product(a: Lazy, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    return accumulate(a, np.multiply, 1, False, axis, dtype, keepdims)


@overload("numpy.nanprod")
def nanprod(a: Lazy, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    return accumulate(a, np.multiply, 1, True, axis, dtype, keepdims)


def divided(total: Any, extra: tuple[int, Any]) -> Any:
    count, dtype = extra
    if isinstance(total, complex):
        return dtype.type(complex(total.real / float64(count), total.imag / float64(count)))
    return dtype.type(total / float64(count))


def average(array: Any, count: float, dtype: Any, axis: Any, keepdims: bool) -> Any:
    terms = elementwise(as_double, array)
    return reduce(terms, np.add, terms.dtype.type(0), axis, keepdims, divided, (count, dtype))


@overload("numpy.mean")
@overload_method("mean")
def mean(a: Lazy, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    array = as_array(a)
    own = float_type(array.dtype)
    return average(array, term_count(array, axis), np.dtype(own if dtype is None else dtype), axis, keepdims)


def squared_distance(x: Any, centre: Any) -> Any:
    distance = as_double(x) - centre
    return distance.real**2 + distance.imag**2 if isinstance(distance, complex) else distance**2


@overload("numpy.var")
@overload_method("var")
def variance(a: Lazy, axis: Any = None, *, ddof: float = 0, keepdims: bool = False) -> Any:
    array = as_array(a)
    count = term_count(array, axis)
    centre = average(array, count, double_type(array.dtype), axis, axis is not None)
    squares = elementwise(squared_distance, array, centre)
    return average(squares, max(count - ddof, 0), squares.dtype, axis, keepdims)


def root(squares: Any) -> Any:
    return np.sqrt(squares, squares) if isinstance(squares, np.ndarray) else np.sqrt(squares)


@overload("numpy.std")
@overload_method("std")
def deviation(a: Lazy, axis: Any = None, *, ddof: float = 0, keepdims: bool = False) -> Any:
    return root(variance(a, axis, ddof=ddof, keepdims=keepdims))


@overload("numpy.nanmean")
def nanmean(a: Lazy, axis: Any = None, *, keepdims: bool = False) -> Any:
    array = as_array(a)
    count = count_nonzero(array == array, axis, keepdims=keepdims)
    return np.divide(nansum(array, axis, double_type(array.dtype), keepdims=keepdims), count)


@overload("numpy.nanvar")
def nanvar(a: Lazy, axis: Any = None, *, ddof: float = 0, keepdims: bool = False) -> Any:
    array = as_array(a)
    squares = elementwise(squared_distance, array, nanmean(array, axis, keepdims=axis is not None))
    freedom = count_nonzero(array == array, axis, keepdims=keepdims) - ddof
    sums = total(np.where(array == array, squares, 0.0), axis, keepdims=keepdims)
    return np.where(freedom > 0, np.divide(sums, freedom), np.nan)


@overload("numpy.nanstd")
def nanstd(a: Lazy, axis: Any = None, *, ddof: float = 0, keepdims: bool = False) -> Any:
    return root(nanvar(a, axis, ddof=ddof, keepdims=keepdims))


@overload("numpy.count_nonzero")
def count_nonzero(a: Lazy, axis: Any = None, *, keepdims: bool = False) -> Any:
    return total(elementwise(bool, as_array(a)), axis, keepdims=keepdims)


@overload("numpy.dot", "numpy.inner", "operator.matmul", "numpy.matmul")
@overload_method("dot")
def dot(a: Lazy, b: Lazy) -> Any:
    require(isinstance(a, np.ndarray) and isinstance(b, np.ndarray) and a.ndim == b.ndim == 1)
    if a.shape != b.shape:
        raise ValueError(f"shapes {a.shape} and {b.shape} are not aligned")
    products = elementwise(np.multiply, a, b)
    return total(products, None, products.dtype)


@overload("numpy.vdot")
def vdot(a: Lazy, b: Lazy) -> Any:
    require(isinstance(a, np.ndarray) and isinstance(b, np.ndarray))
    return dot(np.conj(a if a.ndim == 1 else a.flatten()), b if b.ndim == 1 else b.flatten())


@overload("numpy.add.reduce")
def add_reduce(array: Lazy, axis: Any = 0, dtype: Any = None, *, keepdims: bool = False) -> Any:
    return total(array, axis, dtype, keepdims=keepdims)


@overload("numpy.multiply.reduce")
def multiply_reduce(array: Lazy, axis: Any = 0, dtype: Any = None, *, keepdims: bool = False) -> Any:
    return product(array, axis, dtype, keepdims=keepdims)


def reduce_bits(a: Any, combine: Combine, neutral: int, axis: Any, keepdims: bool) -> Any:
    array = as_array(a)
    require(array.dtype.kind in "biu")
    return reduce(array, combine, array.dtype.type(neutral), axis, keepdims, unchanged, None)


@overload("numpy.bitwise_and.reduce")
def and_reduce(array: Lazy, axis: Any = 0, *, keepdims: bool = False) -> Any:
    return reduce_bits(array, np.bitwise_and, -1, axis, keepdims)


@overload("numpy.bitwise_or.reduce")
def or_reduce(array: Lazy, axis: Any = 0, *, keepdims: bool = False) -> Any:
    return reduce_bits(array, np.bitwise_or, 0, axis, keepdims)


@overload("numpy.bitwise_xor.reduce")
def xor_reduce(array: Lazy, axis: Any = 0, *, keepdims: bool = False) -> Any:
    return reduce_bits(array, np.bitwise_xor, 0, axis, keepdims)
