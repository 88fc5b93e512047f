"""NumPy's legacy distributions of angles, of draws with no replacement, and those that mix others."""

import math
from typing import Any

import numpy as np

from ..intrinsics import float64, int64, overload
from .continuous import gaussian, one_chisquare
from .discrete import one_poisson
from .sizes import require_that, sample
from .streams import fraction

# For more draws than this, the ratio of uniforms is quicker than one draw at a time.
FEW_DRAWS = 10


def one_vonmises(mu: float, kappa: float) -> float:
    """Best and Fisher's method."""
    require_that(not kappa < 0, "kappa < 0")
    kappa = float64(kappa)
    if not kappa >= 1e-8:
        return math.pi * (2.0 * fraction() - 1.0) if kappa == kappa else kappa
    r = 1.0 + math.sqrt(1.0 + 4.0 * kappa * kappa)
    rho = (r - math.sqrt(2.0 * r)) / (2.0 * kappa)
    s = 1.0 / kappa + kappa if kappa < 1e-5 else (1.0 + rho * rho) / (2.0 * rho)
    while True:
        z = math.cos(math.pi * fraction())
        w = (1.0 + s * z) / (s + z)
        y, v = kappa * (s - w), fraction()
        if not (y * (2.0 - y) < v and math.log(y / v) + 1.0 < y):
            angle = mu + math.copysign(math.acos(w), fraction() - 0.5)
            return math.copysign(1.0, angle) * (math.fmod(abs(angle) + math.pi, math.tau) - math.pi)


def one_noncentral_chisquare(df: float, nonc: float) -> float:
    require_that(not df <= 0, "df <= 0")
    require_that(not nonc < 0, "nonc < 0")
    if nonc == 0:
        return one_chisquare(df)
    if df <= 1:
        return one_chisquare(df + 2.0 * float64(one_poisson(nonc / 2.0)))
    return float64(one_chisquare(df - 1.0) + (gaussian() + math.sqrt(float64(nonc))) ** 2)


def one_logseries(p: float) -> int:
    """Kemp's method."""
    require_that(0 <= p < 1, "p < 0, p >= 1 or p is NaN")
    while True:
        v = fraction()
        if v >= p:
            return 1
        q = 1.0 - math.exp(math.log(1.0 - float64(p)) * fraction())
        if v > q * q:
            return 1 if v >= q else 2
        if v > 0.0:
            return int64(1.0 + math.log(v) / math.log(q))


def one_hypergeometric(good: int, bad: int, count: int) -> int:
    require_that(min(good, bad) >= 0 and count >= 1, "ngood < 0, nbad < 0 or nsample < 1")
    good, bad, count = int64(good), int64(bad), int64(count)
    require_that(good + bad >= count, "ngood + nbad < nsample")
    fewer = min(good, bad)
    if count <= FEW_DRAWS:
        left = fewer
        for drawn in range(count):
            if left > 0:
                left -= int64(fraction() + float64(left) / float64(good + bad - drawn))
        return count - fewer + left if good > bad else fewer - left
    short = min(count, good + bad - count)
    found = many_draws(fewer, max(good, bad), short, count)
    found = short - found if good > bad else found
    return good - found if short < count else found


def log_weight(found: int, fewer: int, more: int, short: int) -> float:
    total = float64(0)
    for cell in found, fewer - found, short - found, more - short + found:
        total += math.lgamma(float64(cell + 1))
    return total


def many_draws(fewer: int, more: int, short: int, count: int) -> int:
    """Stadlober's ratio of uniforms: how many of the `fewer` are among `short` draws."""
    whole = float64(fewer + more)
    share = fewer / whole
    centre = short * share + 0.5
    spread = math.sqrt((whole - short) * count * share * (1.0 - share) / (whole - 1.0) + 0.5)
    width = 2.0 * math.sqrt(2.0 / math.e) * spread + (3.0 - 2.0 * math.sqrt(3.0 / math.e))
    peak = log_weight(int64(float64(short + 1) * (fewer + 1) / (whole + 2.0)), fewer, more, short)
    end = min(min(short, fewer) + 1, int64(centre + 16.0 * spread))
    while True:
        x = fraction()
        place = centre + width * (fraction() - 0.5) / x
        if 0.0 <= place < end and 2.0 * math.log(x) <= peak - log_weight(int64(place), fewer, more, short):
            return int64(place)


@overload("numpy.random.vonmises")
def vonmises(mu: Any, kappa: Any, size: Any = None) -> Any:
    return sample(one_vonmises, np.float64, size, mu, kappa)


@overload("numpy.random.noncentral_chisquare")
def noncentral_chisquare(df: Any, nonc: Any, size: Any = None) -> Any:
    return sample(one_noncentral_chisquare, np.float64, size, df, nonc)


@overload("numpy.random.logseries")
def logseries(p: Any, size: Any = None) -> Any:
    return sample(one_logseries, np.int64, size, p)


@overload("numpy.random.hypergeometric")
def hypergeometric(ngood: Any, nbad: Any, nsample: Any, size: Any = None) -> Any:
    return sample(one_hypergeometric, np.int64, size, ngood, nbad, nsample)
