"""Norms, and the other measures of a matrix."""

from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from ..intrinsics import Lazy, elementwise, float64, overload, refuse, require
from ..reductions import as_array, as_double, squared_distance
from ..routines.support import float_type, stored
from .decompositions import check_square, doubled, singular_values
from .solving import pivots_of


def magnitude(x: Any) -> float:
    return float64(abs(as_double(x)))


def vector_norm(x: Any, order: Any, axis: int | None, keepdims: bool) -> Any:
    if order is None or order == 2:
        return np.sqrt(np.sum(elementwise(squared_distance, x, 0.0), axis, keepdims=keepdims))
    if order == 1:
        return np.sum(elementwise(magnitude, x), axis, keepdims=keepdims)
    if order == np.inf:
        return np.max(elementwise(magnitude, x), axis, keepdims=keepdims)
    if order == -np.inf:
        return np.min(elementwise(magnitude, x), axis, keepdims=keepdims)
    if order == 0:
        return np.sum(x != 0, axis, np.float64, keepdims=keepdims)
    return np.sum(elementwise(magnitude, x) ** float64(order), axis, keepdims=keepdims) ** (
        1 / float64(order)
    )


def matrix_norm(x: Any, order: Any) -> Any:
    if isinstance(order, str):
        if order not in ("fro", "nuc"):
            refuse(f"a matrix has no norm called '{order}'")
        return (
            vector_norm(x, None, None, False) if order == "fro" else singular_values(doubled(stored(x))).sum()
        )
    if abs(order) == 2:
        values = singular_values(doubled(stored(x)))
    elif abs(order) == 1 or abs(order) == np.inf:
        values = np.sum(elementwise(magnitude, x), 0 if abs(order) == 1 else 1)
    else:
        raise ValueError("Invalid norm order for matrices.")
    return float64(0) if len(values) == 0 else values.max() if order > 0 else values.min()


@overload("numpy.linalg.norm")
def norm(x: Lazy, ord: Any = None, axis: int | None = None, keepdims: bool = False) -> Any:
    array = as_array(x)
    dtype = float_type(array.dtype).type(0).real.dtype
    if axis is None and ord is not None and array.ndim > 1:
        require(array.ndim == 2 and not keepdims)
        return dtype.type(matrix_norm(array, ord))
    require(not isinstance(axis, tuple) and not isinstance(ord, str))
    if axis is None and not keepdims and array.size == 0:
        return dtype.type(0)
    result = vector_norm(array, ord, axis, keepdims)
    return np.asarray(result, dtype) if isinstance(result, np.ndarray) else dtype.type(result)


@overload("numpy.linalg.cond")
def cond(x: Any, p: Any = None) -> float:
    matrix = doubled(x)
    if matrix.size == 0:
        raise LinAlgError("cond is not defined on empty arrays")
    if p is None or (not isinstance(p, str) and abs(p) == 2):
        values = singular_values(matrix)
        ratio = values[0] / values[-1] if p is None or p > 0 else values[-1] / values[0]
    else:
        check_square(matrix)
        inverse = np.eye(len(matrix), dtype=matrix.dtype)
        is_singular = np.any(pivots_of(matrix, inverse) == 0)
        ratio = np.inf if is_singular else matrix_norm(matrix, p) * matrix_norm(inverse, p)
    return float64(np.inf if ratio != ratio and not np.any(matrix != matrix) else ratio)


@overload("numpy.linalg.matrix_rank")
def matrix_rank(A: Any, tol: float | None = None) -> Any:
    array = np.asarray(A)
    if array.ndim < 2:
        return np.int64(np.any(array != 0))
    values = singular_values(doubled(array))
    precision = float64(np.finfo(float_type(array.dtype)).eps)
    return np.int64(
        np.count_nonzero(values > (values[:1].sum() * max(array.shape) * precision if tol is None else tol))
    )
