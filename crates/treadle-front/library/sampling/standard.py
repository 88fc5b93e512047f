"""Python's `random`, with CPython's streams."""

import math
from typing import Any

from ..intrinsics import float64, int64, is_twister, leading_zeros, overload, require, select, uint64
from ..sequences import range_length
from . import streams
from .choices import swap, up_to
from .continuous import box_muller
from .sizes import require_that
from .streams import PYTHON, bits32


@overload("random.seed")
def seed(a: int) -> None:
    require(isinstance(a, int))
    streams.seed(PYTHON, select(a < 0, -int64(a), int64(a)))


@overload("random.random")
def random() -> float:
    return streams.fraction(PYTHON)


@overload("random.getrandbits")
def random_bits(k: int, /) -> int:
    require(isinstance(k, int))
    require_that(k >= 0, "number of bits must be non-negative")
    if k > 64:
        raise OverflowError("getrandbits() is limited to 64 bits")
    if k <= 32:
        return bits32(PYTHON) >> uint64(32 - k) if k > 0 else uint64(0)
    return bits32(PYTHON) | (bits32(PYTHON) >> uint64(64 - k) << 32)


def below(count: int) -> int:
    """`count` is not zero, and may be a uint64 in an int64's bits."""
    limit = uint64(count)
    if not is_twister():
        return int64(up_to(limit - 1, PYTHON))
    while True:
        if (value := random_bits(64 - int64(leading_zeros(limit)))) < limit:
            return int64(value)


@overload("random.randrange")
def randrange(start: int, stop: int | None = None, step: int = 1) -> int:
    if stop is None:
        return randrange(0, start, step)
    require(isinstance(start, int) and isinstance(stop, int) and isinstance(step, int))
    require_that(step != 0, "zero step for randrange()")
    count = range_length(int64(start), int64(stop), int64(step))
    require_that(count != 0, "empty range for randrange()")
    return int64(start) + int64(step) * below(count)


@overload("random.randint")
def randint(a: int, b: int) -> int:
    require(isinstance(a, int) and isinstance(b, int))
    require_that(a <= b, "empty range for randint()")
    count = int64(b) - int64(a) + 1
    return int64(a) + (below(count) if count != 0 else int64(random_bits(64)))


@overload("random.choice")
def choice(seq: Any) -> Any:
    if len(seq) == 0:
        raise IndexError("Cannot choose from an empty sequence")
    return seq[below(len(seq))]


@overload("random.shuffle")
def shuffle(x: Any) -> None:
    for i in range(len(x) - 1, 0, -1):
        swap(x, i, below(i + 1))


@overload("random.uniform")
def uniform(a: float, b: float) -> float:
    return a + (float64(b) - a) * random()


@overload("random.triangular")
def triangular(low: float = 0.0, high: float = 1.0, mode: float | None = None) -> float:
    u, low, high = random(), float64(low), float64(high)
    peak = 0.5 if mode is None or high == low else (mode - low) / (high - low)
    if u > peak:
        u, peak, low, high = 1.0 - u, 1.0 - peak, high, low
    return low + (high - low) * math.sqrt(u * peak)


@overload("random.gauss")
def gauss(mu: float = 0.0, sigma: float = 1.0) -> Any:
    return mu + box_muller(PYTHON) * sigma


@overload("random.normalvariate")
def normal(mu: float = 0.0, sigma: float = 1.0) -> Any:
    if not is_twister():
        return gauss(mu, sigma)
    # Kinderman and Monahan's ratio of uniforms. The factor is the square root of 8 / e.
    while True:
        u, v = random(), 1.0 - random()
        z = 1.7155277699214135 * (u - 0.5) / v
        if z * z / 4.0 <= -math.log(v):
            return mu + z * sigma


@overload("random.lognormvariate")
def lognormal(mu: float, sigma: float) -> float:
    return math.exp(normal(mu, sigma))


@overload("random.expovariate")
def exponential(lambd: float = 1.0) -> float:
    if lambd == 0:
        raise ZeroDivisionError("float division by zero")
    return -math.log(1.0 - random()) / lambd


@overload("random.gammavariate")
def gamma(alpha: float, beta: float) -> float:
    require_that(alpha > 0 and beta > 0, "gammavariate: alpha and beta must be > 0.0")
    alpha = float64(alpha)
    return beta * (large_gamma(alpha) if alpha > 1 else exponential() if alpha == 1 else small_gamma(alpha))


def large_gamma(alpha: float) -> float:
    """Cheng's method."""
    root = math.sqrt(2.0 * alpha - 1.0)
    while True:
        if 1e-7 < (u := random()) < 0.9999999:
            z, v = u * u * (1.0 - random()), math.log(u / (1.0 - u)) / root
            x = alpha * math.exp(v)
            bound = alpha - math.log(4.0) + (alpha + root) * v - x
            if not bound < math.log(z):
                return x


def small_gamma(alpha: float) -> float:
    """Ahrens and Dieter's method."""
    b = (math.e + alpha) / math.e
    while True:
        p = b * random()
        x = math.pow(p, 1.0 / alpha) if p <= 1.0 else -math.log((b - p) / alpha)
        if random() <= (math.exp(-x) if p <= 1.0 else math.pow(x, alpha - 1.0)):
            return x


@overload("random.betavariate")
def beta(alpha: float, beta: float) -> float:
    x = gamma(alpha, 1.0)
    return x / (x + gamma(beta, 1.0)) if x != 0 else x


@overload("random.paretovariate")
def pareto(alpha: float) -> float:
    return math.pow(1.0 - random(), -1.0 / float64(alpha))


@overload("random.weibullvariate")
def weibull(alpha: float, beta: float) -> float:
    return alpha * math.pow(exponential(), 1.0 / float64(beta))


@overload("random.vonmisesvariate")
def vonmises(mu: float, kappa: float) -> float:
    if not kappa > 1e-6:
        return math.tau * random()
    s = 0.5 / float64(kappa)
    r = s + math.sqrt(1.0 + s * s)
    while True:
        z = math.cos(math.pi * random())
        d, u = z / (r + z), random()
        if u < 1.0 - d * d or u <= (1.0 - d) * math.exp(d):
            turn = math.acos((1.0 / r + z) / (1.0 + z / r))
            return (mu + turn if random() > 0.5 else mu - turn) % math.tau
