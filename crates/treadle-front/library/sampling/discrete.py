"""NumPy's legacy distributions of counts."""

import math
from typing import Any

import numpy as np

from ..intrinsics import float64, int64, overload
from .continuous import one_gamma
from .sizes import leading_axes, require_that, sample
from .streams import fraction

# NumPy's limit, which keeps the result in an int64.
LARGEST_RATE = 9.223372006484771e18


def one_poisson(lam: float) -> int:
    require_that(lam >= 0, "lam < 0 or lam is NaN")
    require_that(lam <= LARGEST_RATE, "lam value too large")
    if lam >= 10:
        return large_poisson(float64(lam))
    count, product, limit = int64(0), float64(1), math.exp(-float64(lam))
    while lam > 0 and (product := product * fraction()) > limit:
        count += 1
    return count


def large_poisson(lam: float) -> int:
    """Hörmann's transformed rejection."""
    b = 0.931 + 2.53 * math.sqrt(lam)
    a, squeeze = -0.059 + 0.02483 * b, 0.9277 - 3.6224 / (b - 2)
    while True:
        u, v = fraction() - 0.5, fraction()
        edge = 0.5 - abs(u)
        k = np.floor((2 * a / edge + b) * u + lam + 0.43)
        if edge >= 0.07 and v <= squeeze:
            return int64(k)
        if k >= 0 and (edge >= 0.013 or v <= edge):
            height = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (edge * edge) + b)
            if math.log(height) <= -lam + k * math.log(lam) - math.lgamma(k + 1):
                return int64(k)


def one_binomial(n: int, p: float) -> int:
    require_that(n >= 0, "n < 0")
    require_that(0 <= p <= 1, "p < 0, p > 1 or p is NaN")
    n, rarer = int64(n), float64(p) if p <= 0.5 else 1.0 - float64(p)
    count = small_binomial(n, rarer) if rarer * n <= 30 else large_binomial(n, rarer)
    return count if p <= 0.5 else n - count


def small_binomial(n: int, p: float) -> int:
    """By inversion, starting again far out in the tail."""
    q = 1.0 - p
    first, bound = math.exp(n * math.log(q)), int64(min(float64(n), n * p + 10.0 * math.sqrt(n * p * q + 1)))
    count, mass, u = int64(0), first, fraction()
    while u > mass:
        count += 1
        if count > bound:
            count, mass, u = 0, first, fraction()
        else:
            u, mass = u - mass, ((n - count + 1) * p * mass) / (count * q)
    return count


def large_binomial(n: int, p: float) -> int:
    """Kachitvichyanukul and Schmeiser's BTPE: a triangle, two parallelograms and two exponential tails."""
    q, peak = 1.0 - p, n * p + p
    mode = int64(peak)
    p1 = np.floor(2.195 * math.sqrt(n * p * q) - 4.6 * q) + 0.5
    middle, c = mode + 0.5, 0.134 + 20.5 / (15.3 + mode)
    left, right = middle - p1, middle + p1
    a, b = (peak - left) / (peak - left * p), (right - peak) / (right * q)
    left_rate, right_rate = a * (1.0 + a / 2.0), b * (1.0 + b / 2.0)
    p2 = p1 * (1.0 + 2.0 * c)
    p3 = p2 + c / left_rate
    while True:
        u, v = fraction() * (p3 + c / right_rate), fraction()
        if u <= p1:
            return int64(np.floor(middle - p1 * v + u))
        if u <= p2:
            x = left + (u - p1) / c
            v = v * c + 1.0 - abs(mode - x + 0.5) / p1
        elif u <= p3:
            x, v = left + math.log(v) / left_rate, v * (u - p2) * left_rate
        else:
            x, v = right - math.log(v) / right_rate, v * (u - p3) * right_rate
        if 0 <= x < n + 1 and (u > p2 or v <= 1.0) and is_under_binomial(v, int64(x), mode, n, p):
            return int64(x)


def is_under_binomial(v: float, y: int, mode: int, n: int, p: float) -> Any:
    """Whether `v` is at most the probability of `y` over that of the mode."""
    q, k = 1.0 - p, float64(abs(y - mode))
    variance = n * p * q
    if not 20 < k < variance / 2.0 - 1:
        ratio = float64(1)
        for i in range(min(y, mode) + 1, max(y, mode) + 1):
            factor = p / q * (n + 1) / i - p / q
            ratio = ratio * factor if mode < y else ratio / factor
        return v <= ratio
    margin = (k / variance) * ((k * (k / 3.0 + 0.625) + 1.0 / 6.0) / variance + 0.5)
    estimate, height = -k * k / (2 * variance), math.log(v)
    if abs(height - estimate) > margin:
        return height < estimate
    x1, f1, z, w = y + 1.0, mode + 1.0, n + 1.0 - mode, n - y + 1.0
    bound = (mode + 0.5) * math.log(f1 / x1) + (n - mode + 0.5) * math.log(z / w)
    bound += (y - mode) * math.log(w * p / (x1 * q))
    return height <= bound + stirling(f1) + stirling(z) + stirling(x1) + stirling(w)


def stirling(x: float) -> float:
    square = x * x
    return (13680.0 - (462.0 - (132.0 - (99.0 - 140.0 / square) / square) / square) / square) / x / 166320.0


def one_geometric(p: float) -> int:
    require_that(0 < p <= 1, "p <= 0, p > 1 or p contains NaNs")
    u, p = fraction(), float64(p)
    if p < 1.0 / 3.0:
        return int64(min(np.ceil(math.log1p(-u) / math.log1p(-p)), LARGEST_RATE))
    count, mass, total = int64(1), p, p
    while u > total and mass > 0:
        mass *= 1.0 - p
        count, total = count + 1, total + mass
    return count


def one_negative_binomial(n: float, p: float) -> int:
    require_that(n > 0, "n <= 0")
    require_that(0 <= p <= 1, "p < 0, p > 1 or p is NaN")
    return one_poisson(one_gamma(n, (1.0 - float64(p)) / p))


def one_zipf(a: float) -> int:
    require_that(a > 1, "a <= 1 or a is NaN")
    exponent = min(float64(a) - 1.0, 1023.0)
    b = math.pow(2.0, exponent)
    while True:
        x, v = np.floor(math.pow(1.0 - fraction(), -1.0 / exponent)), fraction()
        t = math.pow(1.0 + 1.0 / x, exponent)
        if 1.0 <= x < 2.0**63 and v * x * (t - 1.0) / (b - 1.0) <= t / b:
            return int64(x)


@overload("numpy.random.poisson")
def poisson(lam: Any = 1.0, size: Any = None) -> Any:
    return sample(one_poisson, np.int64, size, lam)


@overload("numpy.random.binomial")
def binomial(n: Any, p: Any, size: Any = None) -> Any:
    return sample(one_binomial, np.int64, size, n, p)


@overload("numpy.random.geometric")
def geometric(p: Any, size: Any = None) -> Any:
    return sample(one_geometric, np.int64, size, p)


@overload("numpy.random.negative_binomial")
def negative_binomial(n: Any, p: Any, size: Any = None) -> Any:
    return sample(one_negative_binomial, np.int64, size, n, p)


@overload("numpy.random.zipf")
def zipf(a: Any, size: Any = None) -> Any:
    return sample(one_zipf, np.int64, size, a)


@overload("numpy.random.multinomial")
def multinomial(n: int, pvals: Any, size: Any = None) -> Any:
    pvals = np.asarray(pvals)
    require_that(n >= 0, "n < 0")
    require_that(not sum(pvals[:-1]) > 1.0 + 1e-12, "sum(pvals[:-1]) > 1.0")
    out = np.zeros((*leading_axes(size), len(pvals)), np.int64)
    for row in out.reshape(-1, len(pvals)):
        left, mass = int64(n), float64(1)
        for i in range(len(row) - 1):
            row[i] = one_binomial(left, min(pvals[i] / mass, 1.0))
            left, mass = left - row[i], mass - pvals[i]
            if left == 0:
                break
        row[-1] = left
    return out
