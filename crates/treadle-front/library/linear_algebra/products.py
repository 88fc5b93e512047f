"""Products of matrices and vectors. That of two vectors is among the reductions."""

from typing import Any

import numpy as np

from treadle import pndindex

from ..arrays import write
from ..intrinsics import (
    Lazy,
    elementwise,
    has_heap,
    independent,
    int64,
    native,
    note_work,
    overload,
    overload_method,
    refuse,
    require,
    unchecked,
    with_shape,
)
from ..overlaps import may_overlap
from ..routines.support import common_type, flat, stored, with_rank
from .decompositions import check_square

# A product of up to this many multiply-adds is quicker in line than by a call.
SMALL = 216


def words(matrix: Any) -> tuple[Any, ...]:
    """A matrix or a column, as the runtime takes it."""
    if matrix.ndim == 1:
        return matrix, len(matrix), 1, matrix.strides[0], 0
    return matrix, matrix.shape, matrix.strides


@unchecked
def multiply_in_line(out: Any, a: Any, b: Any, dtype: Any) -> None:
    for i in range(out.shape[0]):
        for j in independent(out.shape[1]):
            total = dtype.type(0)
            for k in range(b.shape[0]):
                total += a[i, k] * b[k, j]
            out[i, j] = total


def multiply(out: Any, a: Any, b: Any) -> None:
    """Of matrices whose shapes fit. `out` is apart from the others, and is new if there is a heap."""
    dtype = common_type(a.dtype, b.dtype)
    note_work(out.size * len(b) * (8 if dtype.kind == "c" else 2), out, a, b)
    if has_heap() and dtype.kind in "fc" and dtype != np.float16 and out.size * len(b) > SMALL:
        left, right = np.asarray(a, dtype), np.asarray(b, dtype)
        native("multiply", np.int64, dtype.kind == "c", dtype.itemsize, words(out), words(left), words(right))
    else:
        multiply_in_line(out, a, b, dtype)


def are_factors(a: Any, b: Any) -> bool:
    """Whether they are arrays with axes, and not both vectors."""
    return isinstance(a, np.ndarray) and isinstance(b, np.ndarray) and a.ndim * b.ndim > 1


def product_shape(a: Any, b: Any) -> tuple[int, ...]:
    if a.shape[-1] != b.shape[-min(b.ndim, 2)]:
        raise ValueError(f"shapes {a.shape} and {b.shape} are not aligned")
    stack = np.broadcast_shapes(a.shape[:-2], b.shape[:-2]) if max(a.ndim, b.ndim) > 2 else ()
    return (*stack, *a.shape[-2:-1], *b.shape[1:][-1:])


@unchecked
def multiply_stacks(out: Any, a: Any, b: Any) -> None:
    if a.ndim == 1:
        multiply_stacks(out[..., None, :], a[None], b)
    elif b.ndim == 1:
        multiply_stacks(out[..., None], a, b[:, None])
    elif out.ndim == 2:
        multiply(out, a, b)
    else:
        stack = out.shape[:-2]
        left, right = np.broadcast_to(a, stack + a.shape[-2:]), np.broadcast_to(b, stack + b.shape[-2:])
        for index in pndindex(stack):
            multiply(out[index], left[index], right[index])


@overload("operator.matmul", "numpy.matmul")
def matmul(a: Lazy, b: Lazy, /, out: Any = None) -> Any:
    require(are_factors(a, b))
    left, right, shape = stored(a), stored(b), product_shape(a, b)
    if out is not None:
        require(
            isinstance(out, np.ndarray)
            and out.ndim == len(shape)
            and out.dtype == common_type(a.dtype, b.dtype)
        )
        if out.shape != shape:
            raise ValueError(f"the output has the shape {out.shape}, not {shape}")
    if out is not None and not has_heap():
        if may_overlap(out, left) or may_overlap(out, right):
            raise NotImplementedError("in a kernel, a product's output must be apart from its factors")
        multiply_stacks(out, left, right)
        return out
    result = np.empty(shape, common_type(a.dtype, b.dtype))
    multiply_stacks(result, left, right)
    if out is None:
        return result
    out[...] = result
    return out


@overload("operator.imatmul")
def matmul_in_place(a: Any, b: Any) -> Any:
    return matmul(a, b, a)


@overload("numpy.dot")
@overload_method("dot")
def dot(a: Lazy, b: Lazy, out: Any = None) -> Any:
    if out is None and (isinstance(a, np.generic) or isinstance(b, np.generic)):
        return np.multiply(a, b)
    require(are_factors(a, b))
    if b.ndim > 2 and a.ndim > 1:
        refuse("`dot` takes a matrix or a vector as its second factor; `@` takes stacks of matrices")
    return matmul(a, b, out)


@overload("numpy.inner")
def inner(a: Lazy, b: Lazy, /) -> Any:
    require(are_factors(a, b) and b.ndim <= 2)
    return matmul(a, b.T)


@overload("numpy.outer")
def outer(a: Any, b: Any, out: Any = None) -> Any:
    column, row = flat(a)[:, None], flat(b)[None, :]
    return elementwise(np.multiply, column, row) if out is None else np.multiply(column, row, out)


@overload("numpy.kron")
def kron(a: Any, b: Any) -> Any:
    if isinstance(a, np.generic) or isinstance(b, np.generic):
        return np.multiply(a, b)
    require(isinstance(a, np.ndarray) and isinstance(b, np.ndarray))
    rank = max(a.ndim, b.ndim)
    left, right = with_rank(a, rank), with_rank(b, rank)
    blocks = np.array(left[(slice(None), None) * rank] * right[(None, slice(None)) * rank], order="C")
    shape: tuple[int, ...] = ()
    for outer_extent, inner_extent in zip(left.shape, right.shape, strict=False):
        shape = (*shape, outer_extent * inner_extent)
    return with_shape(blocks, shape)


@unchecked
def components(vector: Any, dtype: Any) -> tuple[Any, Any, Any]:
    return dtype.type(vector[0]), dtype.type(vector[1]), dtype.type(vector[2] if len(vector) == 3 else 0)


@overload("numpy.cross", "numpy.linalg.cross")
@unchecked
def cross(a: Any, b: Any) -> Any:
    left, right = np.asarray(a), np.asarray(b)
    require(left.ndim > 0 and right.ndim > 0)
    if min(left.shape[-1], right.shape[-1]) < 2 or max(left.shape[-1], right.shape[-1]) != 3:
        raise ValueError("a cross product needs one vector of 3 components, and another of 2 or 3")
    stack, dtype = (
        np.broadcast_shapes(left.shape[:-1], right.shape[:-1]),
        common_type(left.dtype, right.dtype),
    )
    left, right = (
        np.broadcast_to(left, stack + left.shape[-1:]),
        np.broadcast_to(right, stack + right.shape[-1:]),
    )
    result = np.empty((*stack, 3), dtype)
    for index in pndindex(stack):
        (x, y, z), (u, v, w), row = (
            components(left[index], dtype),
            components(right[index], dtype),
            result[index],
        )
        row[0], row[1], row[2] = y * w - z * v, z * u - x * w, x * v - y * u
    return result


@overload("numpy.linalg.matrix_power")
def matrix_power(a: Any, n: int) -> Any:
    require(isinstance(a, np.ndarray) and a.ndim == 2 and isinstance(n, int))
    check_square(a)
    square, rest = a.copy(order="C"), np.uint64(abs(int64(n)))
    if n < 0:
        if a.dtype.kind not in "fc":
            raise ValueError("a negative power needs a matrix of floats")
        write(square, np.linalg.inv(a))
    result, is_first = np.eye(len(a), dtype=a.dtype), True
    while rest > 0:
        if rest & 1:
            result, is_first = square if is_first else result @ square, False
        rest >>= 1
        if rest > 0:
            square = square @ square
    return result
