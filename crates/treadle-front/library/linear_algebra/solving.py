"""Linear systems, inverses and determinants."""

from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from ..intrinsics import float64, int64, overload, require, select
from ..routines.support import common_type, double_type, float_type
from .decompositions import LU, check_square, decompose, doubled, factors, qr, rounded, rounded_real


def pivots_of(matrix: Any, sides: Any) -> Any:
    """Their product is the determinant. Right-hand `sides` become solutions, if there are any."""
    check_square(matrix)
    pivots = np.empty(len(matrix), matrix.dtype)
    decompose(LU, matrix, pivots, sides)
    return pivots


def solved(matrix: Any, sides: Any) -> Any:
    for pivot in pivots_of(matrix, sides):
        if pivot == 0:
            raise LinAlgError("Singular matrix")
    return sides


def solution_type(a: Any, b: Any) -> Any:
    require(isinstance(a, np.ndarray) and isinstance(b, np.ndarray) and b.ndim in (1, 2))
    return common_type(float_type(a.dtype), float_type(b.dtype))


@overload("numpy.linalg.solve")
def solve(a: Any, b: Any) -> Any:
    dtype = solution_type(a, b)
    matrix = doubled(a, dtype)
    check_square(matrix)
    if len(b) != len(matrix):
        raise ValueError(f"cannot solve a system of shape {a.shape} for right-hand sides of shape {b.shape}")
    return np.asarray(solved(matrix, np.array(b, matrix.dtype, order="C")), dtype)


@overload("numpy.linalg.inv")
def inv(a: Any) -> Any:
    matrix = doubled(a)
    return rounded(solved(matrix, np.eye(len(matrix), dtype=matrix.dtype)), a)


@overload("numpy.linalg.slogdet")
def slogdet(a: Any) -> Any:
    pivots = pivots_of(doubled(a), None)
    sign, logarithm = pivots.dtype.type(1), float64(0)
    for pivot in pivots:
        # What follows a zero means nothing.
        if pivot == 0:
            return pivots.dtype.type(0), float64(-np.inf)
        sign, logarithm = sign * np.sign(pivot), logarithm + np.log(abs(pivot))
    return sign, logarithm


@overload("numpy.linalg.det")
def det(a: Any) -> Any:
    pivots = pivots_of(doubled(a), None)
    # The exponent is kept apart, so that only a result that is itself out of range overflows.
    product, exponent = pivots.dtype.type(1), int64(0)
    for pivot in pivots:
        if pivot == 0:
            return pivots.dtype.type(0)
        product *= pivot
        shift = np.frexp(abs(product))[1]
        product, exponent = scaled(product, -shift), exponent + shift
    return scaled(product, exponent)


def scaled(x: Any, exponent: int) -> Any:
    if isinstance(x, complex):
        return complex(np.ldexp(x.real, exponent), np.ldexp(x.imag, exponent))
    return np.ldexp(x, exponent)


def inverted_factors(matrix: Any, tolerance: float) -> tuple[Any, Any, Any, Any]:
    """Two factors of the pseudo-inverse, the singular values, and how many of those count."""
    u, values, vh = factors(matrix, False)
    rank = np.count_nonzero(values > tolerance * values[:1].sum())
    return np.conj(vh[:rank].T) / values[:rank], np.conj(u[:, :rank].T), values, rank


@overload("numpy.linalg.pinv")
def pinv(a: Any, rcond: float = 1e-15) -> Any:
    left, right, _, _ = inverted_factors(doubled(a), rcond)
    return rounded(left @ right, a)


@overload("numpy.linalg.lstsq")
def lstsq(a: Any, b: Any, rcond: float | None = None) -> Any:
    dtype = solution_type(a, b)
    matrix, sides = doubled(a, dtype), np.asarray(b, double_type(dtype))
    if len(b) != len(matrix):
        raise LinAlgError("Incompatible dimensions")
    precision = np.finfo(np.float64).eps
    tolerance = (
        precision * max(matrix.shape) if rcond is None else select(rcond < 0, precision, float64(rcond))
    )
    # One triangle holds a small problem with the same solution, and under it what cannot be fitted.
    triangle, unknowns = qr(np.column_stack((matrix, sides)), "r"), matrix.shape[1]
    left, right, values, rank = inverted_factors(triangle[:unknowns, :unknowns], tolerance)
    fitted, rest = triangle[:unknowns, unknowns:], triangle[unknowns:, unknowns:]
    solution = left @ (right @ (fitted if b.ndim == 2 else fitted[:, 0]))
    residuals = np.sum(np.abs(rest) ** 2, 0)
    # NumPy gives them only for more equations than unknowns, of full rank.
    count = len(residuals) if len(matrix) > rank == unknowns else 0
    result = np.asarray(solution, dtype)
    return result, rounded_real(residuals[:count], result), np.int32(rank), rounded_real(values, result)
