"""NumPy's cumulative functions. Terms are combined in order, in the result's type."""

from typing import Any

import numpy as np

from treadle import pndindex

from .axes import other_axes, permuted
from .extremes import chooser, worst
from .folds import Combine
from .intrinsics import Lazy, elementwise, overload, overload_method, require, result_of, unchecked
from .reductions import as_array, term, total_type
from .shapes import axis_number


@unchecked
def scan_line(out: Any, line: Any, combine: Combine, start: Any) -> Any:
    total = start
    for i in range(line.shape[0]):
        total = combine(total, line[i])
        out[i] = total
    return total


@unchecked
def scan(terms: Any, combine: Combine, start: Any, axis: int | None) -> Any:
    result = np.empty(terms.shape, terms.dtype)
    if axis is None:
        total = start
        for index in np.ndindex(terms.shape[:-1]):
            total = scan_line(result[index], terms[index], combine, total)
        return result.ravel()
    number = axis_number(axis, terms.ndim)
    if terms.ndim == 1 or number == terms.ndim - 1:
        for index in pndindex(terms.shape[:-1]):
            scan_line(result[index], terms[index], combine, start)
        return result
    out, rows = permuted((result, terms), (number, *other_axes((number,), terms.ndim)))
    for i in range(len(out)):
        for index in pndindex(out.shape[1:]):
            out[i][index] = combine(out[i - 1][index] if i > 0 else start, rows[i][index])
    return result


def accumulate(a: Any, combine: Combine, neutral: int, skips_nan: bool, axis: int | None, dtype: Any) -> Any:
    array = as_array(a)
    terms = elementwise(term, array, total_type(array, dtype), neutral if skips_nan else None)
    return scan(terms, combine, terms.dtype.type(neutral), axis)


@overload("numpy.cumsum")
@overload_method("cumsum")
def cumsum(a: Lazy, axis: int | None = None, dtype: Any = None) -> Any:
    return accumulate(a, np.add, 0, False, axis, dtype)


@overload("numpy.nancumsum")
def nancumsum(a: Lazy, axis: int | None = None, dtype: Any = None) -> Any:
    return accumulate(a, np.add, 0, True, axis, dtype)


@overload("numpy.cumprod")
@overload_method("cumprod")
def cumprod(a: Lazy, axis: int | None = None, dtype: Any = None) -> Any:
    return accumulate(a, np.multiply, 1, False, axis, dtype)


@overload("numpy.nancumprod")
def nancumprod(a: Lazy, axis: int | None = None, dtype: Any = None) -> Any:
    return accumulate(a, np.multiply, 1, True, axis, dtype)


@overload("numpy.add.accumulate")
def add_accumulate(array: Lazy, axis: int = 0, dtype: Any = None) -> Any:
    return cumsum(array, axis, dtype)


@overload("numpy.multiply.accumulate")
def multiply_accumulate(array: Lazy, axis: int = 0, dtype: Any = None) -> Any:
    return cumprod(array, axis, dtype)


def running_extreme(a: Any, is_greatest: bool, axis: int) -> Any:
    array = as_array(a)
    require(array.dtype.kind != "c")
    return scan(array, chooser(array.dtype, is_greatest), worst(array.dtype, is_greatest), axis)


@overload("numpy.minimum.accumulate")
def minimum_accumulate(array: Lazy, axis: int = 0) -> Any:
    return running_extreme(array, False, axis)


@overload("numpy.maximum.accumulate")
def maximum_accumulate(array: Lazy, axis: int = 0) -> Any:
    return running_extreme(array, True, axis)


@overload_method("reduce")
@unchecked
def reduce_in_order(ufunc: Combine, array: Any, axis: int = 0, *, initial: Any = None) -> Any:
    """By a function of the user's, which need not be associative."""
    rows = np.moveaxis(np.asarray(array), axis, 0)
    if initial is None and len(rows) == 0:
        raise ValueError("to reduce an empty array, compiled code needs `initial`")
    zero = rows.dtype.type(0)
    result = np.empty(rows.shape[1:], result_of(ufunc, zero, zero).dtype)
    result[...] = rows[0, ...] if initial is None else initial
    for i in range(1 if initial is None else 0, len(rows)):
        for index in np.ndindex(result.shape):
            result[index] = ufunc(result[index], rows[(i, *index)])
    return result if result.ndim > 0 else result[()]
