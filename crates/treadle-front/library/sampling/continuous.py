"""NumPy's legacy distributions of floats. Each takes from the stream what NumPy's does."""

import math
from typing import Any

import numpy as np

from ..intrinsics import float64, independent, is_twister, overload, select, unchecked
from .sizes import leading_axes, require_that, sample, transform, unchanged
from .streams import NUMPY, fill_fractions, fraction, has_gaussian, keep_gaussian, take_gaussian

FRACTIONS = (fraction, fill_fractions)


def in_disc() -> tuple[float, float]:
    while True:
        x, y = 2.0 * fraction() - 1.0, 2.0 * fraction() - 1.0
        if 0.0 < x * x + y * y < 1.0:
            return x, y


def gaussian_pair(x: float, y: float) -> tuple[float, float]:
    square = x * x + y * y
    factor = math.sqrt(-2.0 * math.log(square) / square)
    return factor * y, factor * x


def box_muller(source: int) -> Any:
    if has_gaussian(source):
        return take_gaussian(source)
    angle, radius = fraction(source) * math.tau, math.sqrt(-2.0 * math.log(1.0 - fraction(source)))
    keep_gaussian(source, math.sin(angle) * radius)
    return math.cos(angle) * radius


def gaussian() -> Any:
    if not is_twister():
        # With no rejection, every lane of a gang takes the same path.
        return box_muller(NUMPY)
    if has_gaussian(NUMPY):
        return take_gaussian(NUMPY)
    first, second = gaussian_pair(*in_disc())
    keep_gaussian(NUMPY, second)
    return first


@unchecked
def fill_gaussians(out: Any) -> None:
    """The points are found first, so that their logarithms can be taken in gangs."""
    if not is_twister():
        for i in range(len(out)):
            out[i] = gaussian()
        return
    if len(out) > 0 and has_gaussian(NUMPY):
        out[0] = take_gaussian(NUMPY)
        out = out[1:]
    found = 0
    while found < len(out) - 1:
        x, y = 2.0 * fraction() - 1.0, 2.0 * fraction() - 1.0
        out[found], out[found + 1] = x, y
        found += 2 * ((x * x + y * y > 0.0) & (x * x + y * y < 1.0))
    for i in independent(found // 2):
        out[2 * i], out[2 * i + 1] = gaussian_pair(out[2 * i], out[2 * i + 1])
    if found < len(out):
        out[found] = gaussian()


GAUSSIANS = (gaussian, fill_gaussians)


def exponential_of(u: float, scale: float = 1.0) -> float:
    require_that(not scale < 0, "scale < 0")
    return scale * -math.log(1.0 - u)


def one_gamma(shape: float, scale: float = 1.0) -> float:
    require_that(not shape < 0, "shape < 0")
    require_that(not scale < 0, "scale < 0")
    shape = float64(shape)
    if shape > 1:
        return scale * large_gamma(shape)
    if shape == 1:
        return scale * exponential_of(fraction())
    return scale * (small_gamma(shape) if shape > 0 else shape)


def small_gamma(shape: float) -> float:
    while True:
        u, v = fraction(), exponential_of(fraction())
        y = 0.0 if u <= 1.0 - shape else -math.log((1.0 - u) / shape)
        x = math.pow(u if u <= 1.0 - shape else 1.0 - shape + shape * y, 1.0 / shape)
        if x <= v + y:
            return x


def large_gamma(shape: float) -> float:
    """Marsaglia and Tsang's method."""
    b = shape - 1.0 / 3.0
    c = 1.0 / math.sqrt(9.0 * b)
    while True:
        x = float64(gaussian())
        v = 1.0 + c * x
        if v > 0.0:
            v, u = v * v * v, fraction()
            if u < 1.0 - 0.0331 * (x * x) * (x * x) or math.log(u) < 0.5 * x * x + b * (
                1.0 - v + math.log(v)
            ):
                return b * v


def one_beta(a: float, b: float) -> float:
    require_that(not a <= 0, "a <= 0")
    require_that(not b <= 0, "b <= 0")
    if not (a <= 1 and b <= 1):
        x = one_gamma(a)
        return x / (x + one_gamma(b))
    # Jöhnk's method.
    while True:
        u, v = fraction(), fraction()
        x, y = math.pow(u, 1.0 / float64(a)), math.pow(v, 1.0 / float64(b))
        if x + y == 0:
            return 1.0 / (1.0 + math.exp(math.log(v) / b - math.log(u) / a))
        if x + y <= 1.0:
            return x / (x + y)


def one_chisquare(df: float) -> float:
    require_that(not df <= 0, "df <= 0")
    return 2.0 * one_gamma(df / 2.0)


def one_f(dfnum: float, dfden: float) -> float:
    return (one_chisquare(dfnum) * dfden) / (one_chisquare(dfden) * dfnum)


def one_t(df: float) -> float:
    x = float64(gaussian())
    return math.sqrt(df / 2.0) * x / math.sqrt(one_chisquare(df) / 2.0)


def one_cauchy() -> Any:
    return gaussian() / gaussian()


def one_wald(mean: float, scale: float) -> float:
    require_that(not mean <= 0, "mean <= 0")
    require_that(not scale <= 0, "scale <= 0")
    y = gaussian()
    y = mean * y * y
    x = float64(mean + mean / (2.0 * float64(scale)) * (y - math.sqrt(4.0 * scale * y + y * y)))
    return x if fraction() <= mean / (mean + x) else float64(mean) * mean / x


def positive_fraction() -> float:
    while True:
        if (u := fraction()) > 0.0:
            return u


def located(x: float, loc: float, scale: float) -> float:
    require_that(not scale < 0, "scale < 0")
    return loc + scale * x


def one_laplace(loc: float, scale: float) -> float:
    u = positive_fraction()
    return located(select(u >= 0.5, -1.0, 1.0) * math.log(select(u >= 0.5, 2.0 - u - u, u + u)), loc, scale)


def one_gumbel(loc: float, scale: float) -> float:
    return located(-math.log(-math.log(1.0 - positive_fraction())), loc, scale)


def one_logistic(loc: float, scale: float) -> float:
    u = positive_fraction()
    return located(math.log(u / (1.0 - u)), loc, scale)


def uniform_of(u: float, low: float, high: float) -> float:
    return low + (float64(high) - low) * u


def lognormal_of(x: float, mean: float, sigma: float) -> float:
    require_that(not sigma < 0, "sigma < 0")
    return math.exp(mean + sigma * x)


def pareto_of(u: float, a: float) -> float:
    require_that(not a <= 0, "a <= 0")
    return math.exp(exponential_of(u) / a) - 1.0


def power_of(u: float, a: float) -> float:
    require_that(not a <= 0, "a <= 0")
    return math.pow(1.0 - math.exp(-exponential_of(u)), 1.0 / float64(a))


def one_weibull(a: float) -> float:
    require_that(not a < 0, "a < 0")
    return 0.0 if a == 0 else math.pow(exponential_of(fraction()), 1.0 / float64(a))


def rayleigh_of(u: float, scale: float) -> float:
    return located(math.sqrt(-2.0 * math.log1p(-u)), 0.0, scale)


def triangular_of(u: float, left: float, mode: float, right: float) -> float:
    require_that(not left > mode, "left > mode")
    require_that(not mode > right, "mode > right")
    require_that(left != right, "left == right")
    base, below, above = float64(right) - left, float64(mode) - left, float64(right) - mode
    if u <= below / base:
        return left + math.sqrt(u * (below * base))
    return right - math.sqrt((1.0 - u) * (above * base))


@overload("numpy.random.random", "numpy.random.random_sample", "numpy.random.ranf", "numpy.random.sample")
def random(size: Any = None) -> Any:
    return transform(unchanged, FRACTIONS, size)


@overload("numpy.random.rand")
def rand(*shape: int) -> Any:
    return random(shape if shape else None)


@overload("numpy.random.standard_normal")
def standard_normal(size: Any = None) -> Any:
    return transform(unchanged, GAUSSIANS, size)


@overload("numpy.random.randn")
def randn(*shape: int) -> Any:
    return standard_normal(shape if shape else None)


@overload("numpy.random.uniform")
def uniform(low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
    return transform(uniform_of, FRACTIONS, size, low, high)


@overload("numpy.random.normal")
def normal(loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
    return transform(located, GAUSSIANS, size, loc, scale)


@overload("numpy.random.lognormal")
def lognormal(mean: Any = 0.0, sigma: Any = 1.0, size: Any = None) -> Any:
    return transform(lognormal_of, GAUSSIANS, size, mean, sigma)


@overload("numpy.random.standard_exponential")
def standard_exponential(size: Any = None) -> Any:
    return transform(exponential_of, FRACTIONS, size)


@overload("numpy.random.exponential")
def exponential(scale: Any = 1.0, size: Any = None) -> Any:
    return transform(exponential_of, FRACTIONS, size, scale)


@overload("numpy.random.pareto")
def pareto(a: Any, size: Any = None) -> Any:
    return transform(pareto_of, FRACTIONS, size, a)


@overload("numpy.random.power")
def power(a: Any, size: Any = None) -> Any:
    return transform(power_of, FRACTIONS, size, a)


@overload("numpy.random.rayleigh")
def rayleigh(scale: Any = 1.0, size: Any = None) -> Any:
    return transform(rayleigh_of, FRACTIONS, size, scale)


@overload("numpy.random.triangular")
def triangular(left: Any, mode: Any, right: Any, size: Any = None) -> Any:
    return transform(triangular_of, FRACTIONS, size, left, mode, right)


@overload("numpy.random.standard_gamma")
def standard_gamma(shape: Any, size: Any = None) -> Any:
    return sample(one_gamma, np.float64, size, shape)


@overload("numpy.random.gamma")
def gamma(shape: Any, scale: Any = 1.0, size: Any = None) -> Any:
    return sample(one_gamma, np.float64, size, shape, scale)


@overload("numpy.random.beta")
def beta(a: Any, b: Any, size: Any = None) -> Any:
    return sample(one_beta, np.float64, size, a, b)


@overload("numpy.random.chisquare")
def chisquare(df: Any, size: Any = None) -> Any:
    return sample(one_chisquare, np.float64, size, df)


@overload("numpy.random.f")
def f(dfnum: Any, dfden: Any, size: Any = None) -> Any:
    return sample(one_f, np.float64, size, dfnum, dfden)


@overload("numpy.random.standard_t")
def standard_t(df: Any, size: Any = None) -> Any:
    return sample(one_t, np.float64, size, df)


@overload("numpy.random.standard_cauchy")
def standard_cauchy(size: Any = None) -> Any:
    return sample(one_cauchy, np.float64, size)


@overload("numpy.random.wald")
def wald(mean: Any, scale: Any, size: Any = None) -> Any:
    return sample(one_wald, np.float64, size, mean, scale)


@overload("numpy.random.weibull")
def weibull(a: Any, size: Any = None) -> Any:
    return sample(one_weibull, np.float64, size, a)


@overload("numpy.random.laplace")
def laplace(loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
    return sample(one_laplace, np.float64, size, loc, scale)


@overload("numpy.random.gumbel")
def gumbel(loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
    return sample(one_gumbel, np.float64, size, loc, scale)


@overload("numpy.random.logistic")
def logistic(loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
    return sample(one_logistic, np.float64, size, loc, scale)


@overload("numpy.random.dirichlet")
def dirichlet(alpha: Any, size: Any = None) -> Any:
    alpha = np.asarray(alpha)
    out = np.empty((*leading_axes(size), len(alpha)))
    for row in out.reshape(-1, len(alpha)):
        for i in range(len(row)):
            require_that(alpha[i] > 0, "alpha <= 0")
            row[i] = one_gamma(alpha[i])
        row *= 1.0 / sum(row)
    return out
