"""NumPy's seeds, integers, shuffles and choices."""

from typing import Any

import numpy as np

from ..intrinsics import float64, int64, is_twister, leading_zeros, overload, require, uint64
from . import streams
from .continuous import random
from .sizes import require_that, sample
from .streams import NUMPY, bits32, bits64, fill_masked, fraction

LOW_HALF = (1 << 32) - 1


@overload("numpy.random.seed")
def seed(seed: int) -> None:
    require(isinstance(seed, int))
    require_that(0 <= seed <= LOW_HALF, "Seed must be between 0 and 2**32 - 1")
    streams.seed(NUMPY, seed)


def mask_of(most: int) -> int:
    return ~uint64(0) >> leading_zeros(most)


def up_to(most: int, source: int = NUMPY) -> int:
    """Uniform from 0 to the uint64 `most`."""
    if not is_twister() and most < LOW_HALF:
        # The whole part of a 64-bit fraction's multiple, for which a gang needs no loop.
        bits = bits64(source)
        return ((bits >> 32) * (most + 1) + ((bits & LOW_HALF) * (most + 1) >> 32)) >> 32
    if most == 0:
        return most
    mask = mask_of(most)
    while True:
        if (value := mask & (bits32(source) if most <= LOW_HALF else bits64(source))) <= most:
            return value


def width(low: int, high: int, limits: Any) -> int:
    """How far the greatest result is above `low`."""
    require(isinstance(low, int) and isinstance(high, int))
    require_that(low >= limits.min, "low is out of bounds for the dtype")
    require_that(high <= 0 or high - 1 <= limits.max, "high is out of bounds for the dtype")
    require_that(low < high, "low >= high")
    return uint64(int64(high) - int64(low) - 1)


def between(low: int, high: int, limits: Any) -> int:
    return int64(low) + int64(up_to(width(low, high, limits)))


@overload("numpy.random.randint")
def randint(low: Any, high: Any = None, size: Any = None, dtype: Any = np.int64) -> Any:
    if high is None:
        return randint(0, low, size, dtype)
    # NumPy cuts its words up for narrower types.
    require(np.dtype(dtype).kind in "iu" and np.dtype(dtype).itemsize >= 4)
    limits, is_plain = np.iinfo(dtype), size is not None and isinstance(low, int) and isinstance(high, int)
    if is_plain and is_twister() and low < high and 0 < (most := width(low, high, limits)) <= LOW_HALF:
        out = np.empty(size, dtype)
        fill_masked(out.reshape(out.size), int64(low), most, mask_of(most))
        return out
    return sample(between, np.dtype(dtype).type, size, low, high, limits)


def swap(items: Any, i: int, j: int) -> None:
    if isinstance(items, np.ndarray) and items.ndim > 1:
        for k in range(items.shape[1]):
            swap(items[:, k], i, j)
    elif isinstance(items, np.ndarray) and items.dtype.kind == "V":
        kept = items[i : i + 1].copy()
        items[i] = items[j]
        items[j] = kept[0]
    else:
        items[i], items[j] = items[j], items[i]


@overload("numpy.random.shuffle")
def shuffle(x: Any) -> None:
    require(isinstance(x, (np.ndarray, list)))
    for i in range(len(x) - 1, 0, -1):
        swap(x, i, int64(up_to(uint64(i))))


@overload("numpy.random.permutation")
def permutation(x: Any) -> Any:
    out = np.arange(int64(x)) if isinstance(x, int) else np.array(x)
    shuffle(out)
    return out


def cumulative(weights: Any) -> Any:
    sums = np.cumsum(weights)
    sums /= sums[-1]
    return sums


def weighted(sums: Any, u: Any) -> Any:
    return np.searchsorted(sums, u, side="right")


def checked_weights(p: Any, count: int) -> Any:
    """A copy, in float64."""
    given = np.asarray(p)
    require_that(len(given) == count, "'a' and 'p' must have same size")
    weights, total = np.empty(count), float64(0)
    for i, weight in enumerate(given):
        require_that(weight >= 0, "probabilities are not non-negative")
        weights[i] = weight
        total += weight
    precision = np.finfo(given.dtype if given.dtype.kind == "f" else np.float64).eps
    require_that(abs(total - 1.0) <= np.sqrt(precision), "probabilities do not sum to 1")
    return weights


def distinct(out: Any, count: int, weights: Any) -> None:
    require_that(len(out) <= count, "Cannot take a larger sample than population when 'replace=False'")
    if weights is None:
        out[:] = permutation(count)[: len(out)]
        return
    require_that(np.count_nonzero(weights) >= len(out), "Fewer non-zero entries in p than size")
    found = 0
    while found < len(out):
        sums = cumulative(weights)
        for _ in range(len(out) - found):
            position = weighted(sums, fraction())
            if weights[position] > 0:
                out[found], weights[position] = position, 0
                found += 1


@overload("numpy.random.choice")
def choice(a: Any, size: Any = None, replace: bool = True, p: Any = None) -> Any:
    count = int64(a) if isinstance(a, int) else len(a)
    weights = None if p is None else checked_weights(p, count)
    if replace:
        positions = (
            randint(0, count, size) if weights is None else weighted(cumulative(weights), random(size))
        )
    else:
        out = np.empty(1 if size is None else size, np.int64)
        distinct(out.reshape(out.size), count, weights)
        positions = out[0] if size is None else out
    if isinstance(a, int):
        return positions
    return a[positions] if size is None else np.asarray(a)[positions]
