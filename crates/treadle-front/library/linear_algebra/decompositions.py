"""Decompositions of a matrix. As in NumPy, they are computed in double precision, then rounded."""

from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from ..intrinsics import is_constant, native, overload, refuse, require
from ..routines.support import double_type, float_type
from .products import words

# The runtime's numbers for them.
LU = 0
CHOLESKY = 1
QR = 2
SINGULAR = 3
HERMITIAN = 4
EIGEN = 5


def doubled(a: Any, dtype: Any = None) -> Any:
    """A matrix in double precision: complex if it is, or if `dtype` is."""
    require(isinstance(a, np.ndarray) and a.dtype.kind in "biufc")
    if a.ndim != 2:
        refuse(f"linear algebra takes a matrix, not a {a.ndim}-dimensional array")
    return np.asarray(a, double_type(a.dtype if dtype is None else dtype))


def rounded(result: Any, a: Any) -> Any:
    """In the precision of `a`."""
    return np.asarray(result, float_type(a.dtype))


def rounded_real(result: Any, a: Any) -> Any:
    return np.asarray(result, float_type(a.dtype).type(0).real.dtype)


def check_square(a: Any) -> None:
    if a.shape[0] != a.shape[1]:
        raise LinAlgError("Last 2 dimensions of the array must be square")


def decompose(kind: int, matrix: Any, *results: Any) -> Any:
    """Fills those of the results that are not None, and says whether it could."""
    operands: tuple[Any, ...] = ()
    for result in (*results, None, None)[:3]:
        operands = (*operands, (0, 0, 0, 0, 0) if result is None else words(result))
    return native("decompose", np.int64, kind, matrix.dtype.kind == "c", words(matrix), operands) != 0


@overload("numpy.linalg.cholesky")
def cholesky(a: Any, /) -> Any:
    matrix = doubled(a)
    check_square(matrix)
    lower = np.empty(matrix.shape, matrix.dtype)
    if not decompose(CHOLESKY, matrix, lower):
        raise LinAlgError("Matrix is not positive definite")
    return rounded(lower, a)


@overload("numpy.linalg.qr")
def qr(a: Any, mode: str = "reduced") -> Any:
    matrix = doubled(a)
    if mode not in ("reduced", "complete", "r"):
        refuse(f"`mode` must be 'reduced', 'complete' or 'r', not '{mode}'")
    inner = len(matrix) if mode == "complete" else min(matrix.shape)
    q = None if mode == "r" else np.eye(len(matrix), inner, dtype=matrix.dtype)
    r = np.zeros((inner, matrix.shape[1]), matrix.dtype)
    decompose(QR, matrix, q, r)
    return rounded(r, a) if q is None else (rounded(q, a), rounded(r, a))


def singular_values(matrix: Any, u: Any = None, v: Any = None) -> Any:
    values = np.empty(min(matrix.shape))
    if not decompose(SINGULAR, matrix, values, u, v):
        raise LinAlgError("SVD did not converge")
    return values


def factors(matrix: Any, is_full: bool) -> tuple[Any, Any, Any]:
    """`u`, `s` and `vh`."""
    rows, columns = matrix.shape
    u = np.eye(rows, rows if is_full else min(rows, columns), dtype=matrix.dtype)
    vh = np.eye(columns if is_full else min(rows, columns), columns, dtype=matrix.dtype)
    values = singular_values(matrix, u, vh.T)
    return u, values, np.conj(vh) if matrix.dtype.kind == "c" else vh


@overload("numpy.linalg.svd")
def svd(a: Any, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    if not is_constant(compute_uv):
        refuse("`compute_uv` must be known at compile time")
    if not compute_uv:
        return svdvals(a)
    u, values, vh = factors(doubled(a), bool(full_matrices))
    return rounded(u, a), rounded_real(values, a), rounded(vh, a)


@overload("numpy.linalg.svdvals")
def svdvals(x: Any, /) -> Any:
    return rounded_real(singular_values(doubled(x)), x)


def hermitian_values(matrix: Any, triangle: str, vectors: Any) -> Any:
    if triangle not in ("L", "U"):
        refuse(f"`UPLO` must be 'L' or 'U', not '{triangle}'")
    check_square(matrix)
    values = np.empty(len(matrix))
    if not decompose(HERMITIAN, matrix if triangle == "L" else np.conj(matrix.T), values, vectors):
        raise LinAlgError("Eigenvalues did not converge")
    return values


@overload("numpy.linalg.eigh")
def eigh(a: Any, UPLO: str = "L") -> Any:
    matrix = doubled(a)
    vectors = np.empty(matrix.shape, matrix.dtype)
    return rounded_real(hermitian_values(matrix, UPLO, vectors), a), rounded(vectors, a)


@overload("numpy.linalg.eigvalsh")
def eigvalsh(a: Any, UPLO: str = "L") -> Any:
    return rounded_real(hermitian_values(doubled(a), UPLO, None), a)


def eigenvalues(matrix: Any, vectors: Any) -> Any:
    """Real for a real matrix, since a function's types cannot depend on its values."""
    check_square(matrix)
    if not np.all(np.isfinite(matrix)):
        raise LinAlgError("Array must not contain infs or NaNs")
    values = np.empty(len(matrix), np.complex128)
    if not decompose(EIGEN, matrix, values, vectors):
        raise LinAlgError("Eigenvalues did not converge")
    if matrix.dtype.kind == "c":
        return values
    if np.any(values.imag != 0):
        raise ValueError("this real matrix has complex eigenvalues; convert it to a complex type first")
    return values.real.copy()


@overload("numpy.linalg.eig")
def eig(a: Any) -> Any:
    matrix = doubled(a)
    vectors = np.empty(matrix.shape, np.complex128)
    values = eigenvalues(matrix, vectors)
    return rounded(values, a), rounded(vectors if matrix.dtype.kind == "c" else vectors.real.copy(), a)


@overload("numpy.linalg.eigvals")
def eigvals(a: Any) -> Any:
    return rounded(eigenvalues(doubled(a), None), a)
