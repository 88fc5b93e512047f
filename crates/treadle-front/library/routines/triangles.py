"""Diagonals and triangles."""

from typing import Any

import numpy as np

from treadle import pndindex

from ..axes import axis_numbers, other_axes, permuted
from ..intrinsics import int64, overload, overload_method, read_only, require, select, strided, unchecked
from .support import double_type, flat, vector


def diagonal_of(a: Any, offset: int) -> Any:
    """A view of a diagonal of the last two axes, which may be written."""
    require(isinstance(offset, int))
    # Clamped first, so that negating it cannot overflow.
    shift = max(int64(offset), -a.shape[-2])
    corner = a[..., max(-shift, 0) :, max(shift, 0) :]
    shape = (*a.shape[:-2], min(corner.shape[-2:]))
    return strided(corner, shape, (*a.strides[:-2], a.strides[-2] + a.strides[-1]))


@overload("numpy.diagonal")
@overload_method("diagonal")
def diagonal(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    require(isinstance(a, np.ndarray) and a.ndim >= 2)
    axes = axis_numbers((axis1, axis2), a.ndim)
    return read_only(diagonal_of(permuted(a, other_axes(axes, a.ndim) + axes), offset))


@overload("numpy.trace")
@overload_method("trace")
def trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    items = diagonal(a, offset, axis1, axis2)
    return np.sum(items, -1, double_type(a.dtype) if a.dtype.kind in "fc" else None)


@overload("numpy.diag")
def diag(v: Any, k: int = 0) -> Any:
    array = np.asarray(v)
    if array.ndim == 2:
        return diagonal_of(array, k).copy()
    side = len(vector(array)) + abs(int64(k))
    result = np.zeros((side, side), array.dtype)
    diagonal_of(result, k)[...] = array
    return result


@overload("numpy.diagflat")
def diagflat(v: Any, k: int = 0) -> Any:
    return diag(flat(v), k)


@overload("numpy.fill_diagonal")
@unchecked
def fill_diagonal(a: Any, val: Any, wrap: bool = False) -> None:
    require(isinstance(a, np.ndarray) and a.ndim >= 2)
    side = min(a.shape)
    if a.ndim > 2 and side != max(a.shape):
        raise ValueError("all dimensions of input must be of equal length")
    values = (val,) if isinstance(val, np.generic) else val if isinstance(val, tuple) else flat(val)
    # A tall matrix starts its diagonal again after a row's gap.
    rows, count = len(a) if wrap else side, int64(0)
    for row in range(rows if len(values) > 0 else 0):
        column = row % (side + 1) if wrap else row
        if column < side:
            a[(row, *(column,) * (a.ndim - 1))] = values[count % len(values)]
            count += 1


@overload("numpy.diag_indices")
def diag_indices(n: int, ndim: int = 2) -> Any:
    return (np.arange(n),) * ndim


@overload("numpy.diag_indices_from")
def diag_indices_from(arr: Any) -> Any:
    require(isinstance(arr, np.ndarray) and arr.ndim >= 2)
    if min(arr.shape) != max(arr.shape):
        raise ValueError("all dimensions of input must be of equal length")
    return diag_indices(len(arr), arr.ndim)


def is_in_triangle(row: int, column: int, k: int, is_lower: bool) -> bool:
    require(isinstance(k, int))
    return column - row <= k if is_lower else column - row >= k


@unchecked
def triangle(m: Any, k: int, is_lower: bool) -> Any:
    array = np.asarray(m)
    require(array.ndim > 0)
    source = np.broadcast_to(array, (len(array), len(array))) if array.ndim == 1 else array
    result = np.empty(source.shape, source.dtype)
    for index in pndindex(result.shape):
        result[index] = select(
            is_in_triangle(index[-2], index[-1], k, is_lower), source[index], array.dtype.type(0)
        )
    return result


@overload("numpy.tril")
def tril(m: Any, k: int = 0) -> Any:
    return triangle(m, k, True)


@overload("numpy.triu")
def triu(m: Any, k: int = 0) -> Any:
    return triangle(m, k, False)


@overload("numpy.tri")
def tri(N: int, M: int | None = None, k: int = 0, dtype: Any = np.float64) -> Any:
    return tril(np.broadcast_to(np.dtype(dtype).type(1), (max(N, 0), max(N if M is None else M, 0))), k)


def columns_in_triangle(row: int, rows: int, columns: int, k: int, is_lower: bool) -> range:
    edge = row + min(max(int64(k), -rows), columns)
    return range(0 if is_lower else max(edge, 0), min(edge + 1, columns) if is_lower else columns)


@unchecked
def triangle_indices(n: int, k: int, m: int | None, is_lower: bool) -> tuple[Any, Any]:
    require(isinstance(n, int) and isinstance(k, int))
    rows, columns, count = int64(n), int64(n if m is None else m), int64(0)
    if np.float64(rows) * np.float64(columns) >= 2.0**62:
        raise ValueError("array is too big: its size does not fit in an integer")
    for row in range(rows):
        count += len(columns_in_triangle(row, rows, columns, k, is_lower))
    down, across, count = np.empty(count, np.int64), np.empty(count, np.int64), int64(0)
    for row in range(rows):
        for column in columns_in_triangle(row, rows, columns, k, is_lower):
            down[count], across[count] = row, column
            count += 1
    return down, across


@overload("numpy.tril_indices")
def tril_indices(n: int, k: int = 0, m: int | None = None) -> Any:
    return triangle_indices(n, k, m, True)


@overload("numpy.triu_indices")
def triu_indices(n: int, k: int = 0, m: int | None = None) -> Any:
    return triangle_indices(n, k, m, False)


@overload("numpy.tril_indices_from")
def tril_indices_from(arr: Any, k: int = 0) -> Any:
    require(isinstance(arr, np.ndarray) and arr.ndim == 2)
    return tril_indices(arr.shape[0], k, arr.shape[1])


@overload("numpy.triu_indices_from")
def triu_indices_from(arr: Any, k: int = 0) -> Any:
    require(isinstance(arr, np.ndarray) and arr.ndim == 2)
    return triu_indices(arr.shape[0], k, arr.shape[1])
