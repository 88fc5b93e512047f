"""Weighted means, covariances and sliding products."""

from typing import Any

import numpy as np

from treadle import prange

from ..intrinsics import Lazy, float64, int64, overload, refuse, require, select, unchecked
from ..reductions import as_array
from .support import common_type, double_type, float_type, stored, vector

# With fewer results than this, a sliding product is quicker one dot product at a time.
FEW_RESULTS = 32


@overload("numpy.average")
def average(a: Lazy, axis: int | None = None, weights: Any = None, *, keepdims: bool = False) -> Any:
    array = as_array(a)
    if weights is None:
        return np.mean(array, axis, keepdims=keepdims)
    shares = np.asarray(weights)
    if shares.ndim != array.ndim:
        if shares.ndim != 1 or axis is None:
            refuse("weights must have the array's shape, or be a vector along `axis`")
        if len(shares) != np.swapaxes(stored(array), 0, axis).shape[0]:
            raise ValueError("the length of the weights is not that of the axis")
        shares = np.swapaxes(shares[(slice(None), *(None,) * (array.ndim - 1))], 0, axis)
    elif shares.shape != array.shape:
        raise TypeError(f"weights of shape {shares.shape} do not fit an array of shape {array.shape}")
    dtype = common_type(float_type(array.dtype), shares.dtype)
    scale = np.sum(shares, axis, dtype, keepdims=keepdims)
    if np.any(scale == 0):
        raise ZeroDivisionError("weights sum to zero, can't be normalized")
    return np.sum(array * (shares * dtype.type(1)), axis, dtype, keepdims=keepdims) / scale


def variables(m: Any, rowvar: bool) -> Any:
    """A row for each."""
    array = np.asarray(m)
    require(array.ndim <= 2)
    return array if array.ndim == 2 and rowvar else array.T if array.ndim == 2 else np.atleast_2d(array)


def covariances(m: Any, y: Any, rowvar: bool, ddof: Any) -> Any:
    rows = variables(m, rowvar) if y is None else np.concatenate((variables(m, rowvar), variables(y, rowvar)))
    centred = rows - np.mean(rows, 1, double_type(rows.dtype), keepdims=True)
    result = centred @ (np.conj(centred) if rows.dtype.kind == "c" else centred).T
    result *= 1 / max(float64(rows.shape[1]) - float64(ddof), 0.0)
    return result


def is_one_variable(m: Any, y: Any) -> bool:
    return y is None and np.asarray(m).ndim < 2


@overload("numpy.cov")
def cov(m: Any, y: Any = None, rowvar: bool = True, bias: bool = False, ddof: Any = None) -> Any:
    if ddof is not None and ddof != np.floor(ddof):
        raise ValueError("ddof must be integer")
    result = covariances(m, y, rowvar, select(bool(bias), 0, 1) if ddof is None else ddof)
    return result[0, 0, ...] if is_one_variable(m, y) else result


@overload("numpy.corrcoef")
@unchecked
def corrcoef(x: Any, y: Any = None, rowvar: bool = True) -> Any:
    result = covariances(x, y, rowvar, 1)
    spread = np.sqrt(np.diagonal(result).real)
    for i, j in np.ndindex(result.shape):
        ratio = result[i, j] / spread[i] / spread[j]
        # Rounding may take it past one.
        real = np.clip(ratio.real, -1.0, 1.0)
        result[i, j] = complex(real, np.clip(ratio.imag, -1.0, 1.0)) if isinstance(ratio, complex) else real
    return result[0, 0] if is_one_variable(x, y) else result


@unchecked
def slide(signal: Any, taps: Any, mode: str, is_late: bool) -> Any:
    """The products of `taps` with each stretch of a `signal` that is no shorter, and is zero past its ends.

    If 'same' cannot centre the taps, it puts them early unless `is_late`.
    """
    if mode not in ("valid", "same", "full"):
        refuse(f"`mode` must be 'valid', 'same' or 'full', not '{mode}'")
    if len(taps) == 0:
        raise ValueError("cannot convolve or correlate an empty array")
    spare = int64(0) if mode == "valid" else len(taps) - 1 if mode == "same" else 2 * len(taps) - 2
    before, inner = (spare + (not is_late)) >> 1, len(signal) - len(taps) + 1
    result = np.empty(inner + spare, signal.dtype)
    together = inner if inner >= FEW_RESULTS else 0
    for i in prange(together):
        total = signal.dtype.type(0)
        for k in range(len(taps)):
            total += signal[i + k] * taps[k]
        result[before + i] = total
    for count in range(len(result) - together):
        i = count if count < before else count + together
        start, end = max(i - before, 0), min(i - before + len(taps), len(signal))
        result[i] = np.dot(signal[start:end], taps[start + before - i : end + before - i])
    return result


def alike(a: Any, v: Any) -> tuple[Any, Any]:
    first, second = vector(np.atleast_1d(a)), vector(np.atleast_1d(v))
    dtype = common_type(first.dtype, second.dtype)
    return np.ascontiguousarray(first, dtype), np.ascontiguousarray(second, dtype)


@overload("numpy.convolve")
def convolve(a: Any, v: Any, mode: str = "full") -> Any:
    first, second = alike(a, v)
    signal, taps = (first, second) if len(first) >= len(second) else (second, first)
    return slide(signal, taps[::-1].copy(), mode, False)


@overload("numpy.correlate")
def correlate(a: Any, v: Any, mode: str = "valid") -> Any:
    first, second = alike(a, v)
    second = np.conj(second) if second.dtype.kind == "c" else second
    is_swapped = len(first) < len(second)
    signal, taps = (second[::-1].copy(), first[::-1].copy()) if is_swapped else (first, second)
    return slide(signal, taps, mode, is_swapped)
