"""Medians and quantiles, in float64."""

from collections.abc import Callable
from typing import Any

import numpy as np

from treadle import pndindex

from ..intrinsics import Lazy, float64, int64, overload, require, select, unchecked, with_shape
from ..reductions import as_array, reduced_axes, with_kept_axes
from .keys import keys_of, number_of, partition_rows
from .support import flat, to_last

Statistic = Callable[[Any, Any, bool], Any]


def usable_count(a: Any, skips_nan: bool) -> int:
    """How many elements count, which are the least. A NaN that is not skipped leaves none."""
    nans: Any = np.count_nonzero(a != a) if a.dtype.kind == "f" else 0
    return int64(a.size - nans if skips_nan else select(nans > 0, 0, a.size))


def selected_keys(a: Any, places: Any) -> Any:
    keys = with_shape(keys_of(a), (a.size,))
    partition_rows(keys, keys.itemsize, keys.shape, places)
    return keys


@unchecked
def median_of(a: Any, _: None, skips_nan: bool) -> float:
    count = usable_count(a, skips_nan)
    if count == 0:
        return np.nan
    low, high = (count - 1) >> 1, count >> 1
    keys = selected_keys(a, np.array((low, high)))
    below, above = float64(number_of(keys[low], a.dtype)), float64(number_of(keys[high], a.dtype))
    return select(low == high, below, (below + above) / 2)


def between(below: float, above: float, share: float) -> float:
    """Measured from the nearer end, so that it is exact at both."""
    if share == 0 or below == above:
        return below
    return select(share < 0.5, below + (above - below) * share, above - (above - below) * (1 - share))


@unchecked
def quantiles_of(a: Any, shares: Any, skips_nan: bool) -> Any:
    count, result = usable_count(a, skips_nan), np.full(len(shares), np.nan)
    if count == 0:
        return result
    places = np.empty(2 * len(shares), np.int64)
    for i, share in enumerate(shares):
        places[2 * i] = int64(share * float64(count - 1))
        places[2 * i + 1] = places[2 * i] + 1
    keys = selected_keys(a, places)
    for i, share in enumerate(shares):
        exact = share * float64(count - 1)
        low = int64(exact)
        below, above = number_of(keys[low], a.dtype), number_of(keys[min(low + 1, count - 1)], a.dtype)
        result[i] = between(float64(below), float64(above), exact - float64(low))
    return result


@unchecked
def along(
    statistic: Statistic, a: Any, extra: Any, skips_nan: bool, axis: int, shape: tuple[int, ...]
) -> Any:
    """The statistic of each line along an axis. Its own axes, of this shape, come first."""
    rows = to_last(a, axis)
    result: Any = np.empty(shape + rows.shape[:-1], np.float64)
    for index in pndindex(rows.shape[:-1]):
        result[(..., *index)] = statistic(rows[index], extra, skips_nan)
    return result


def middle(a: Any, axis: int | None, keepdims: bool, skips_nan: bool) -> Any:
    array = as_array(a)
    axes = reduced_axes(array, axis)
    if len(axes) == array.ndim:
        return with_kept_axes(median_of(array, None, skips_nan), axes, keepdims)
    require(len(axes) == 1)
    return with_kept_axes(along(median_of, array, None, skips_nan, axes[0], ()), axes, keepdims)


def spread_points(a: Any, q: Any, whole: float, axis: int | None, skips_nan: bool) -> Any:
    array, given = as_array(a), np.asarray(q)
    require(given.ndim <= 1 and given.dtype.kind != "c")
    axes, shares = reduced_axes(array, axis), flat(given).astype(np.float64) / whole
    for share in shares:
        if not 0 <= share <= 1:
            raise ValueError(
                f"{'Quantiles' if whole == 1 else 'Percentiles'} must be in the range [0, {whole}]"
            )
    if len(axes) == array.ndim:
        result = quantiles_of(array, shares, skips_nan)
    else:
        require(len(axes) == 1)
        result = along(quantiles_of, array, shares, skips_nan, axes[0], shares.shape)
    return result if given.ndim == 1 else result[0]


@overload("numpy.median")
def median(a: Lazy, axis: int | None = None, *, keepdims: bool = False) -> Any:
    return middle(a, axis, keepdims, False)


@overload("numpy.nanmedian")
def nanmedian(a: Lazy, axis: int | None = None, *, keepdims: bool = False) -> Any:
    return middle(a, axis, keepdims, True)


@overload("numpy.quantile")
def quantile(a: Lazy, q: Any, axis: int | None = None) -> Any:
    return spread_points(a, q, 1, axis, False)


@overload("numpy.nanquantile")
def nanquantile(a: Lazy, q: Any, axis: int | None = None) -> Any:
    return spread_points(a, q, 1, axis, True)


@overload("numpy.percentile")
def percentile(a: Lazy, q: Any, axis: int | None = None) -> Any:
    return spread_points(a, q, 100, axis, False)


@overload("numpy.nanpercentile")
def nanpercentile(a: Lazy, q: Any, axis: int | None = None) -> Any:
    return spread_points(a, q, 100, axis, True)
