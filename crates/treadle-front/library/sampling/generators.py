"""The methods of `np.random.Generator`, which arrives as a record of addresses. NumPy's own code draws."""

from typing import Any

import numpy as np

from ..intrinsics import float64, independent, int64, native, overload_method, require, uint64, unchecked
from .choices import swap, width
from .discrete import LARGEST_RATE
from .sizes import require_that, sample

# The runtime's numbers for the signatures of functions that take memory.
BINOMIAL = 0
FILL = 1
FILL_BOUNDED = 2


def call(addresses: tuple[int, int], result: Any, *arguments: Any) -> Any:
    state, function = addresses
    return native("by_address", result, function, state, arguments)


def call_with_memory(addresses: tuple[int, int], signature: int, *arguments: Any) -> Any:
    state, function = addresses
    return native("draw", np.int64, int64(signature), function, state, arguments)


def as_floats(parameters: tuple[Any, ...]) -> tuple[float, ...]:
    floats: tuple[float, ...] = ()
    for parameter in parameters:
        floats = (*floats, float64(parameter))
    return floats


def draws(rng: Any, function: int, dtype: Any, size: Any, parameters: tuple[Any, ...]) -> Any:
    return sample(call, dtype, size, (rng.numpy_bit_generator, function), dtype, *as_floats(parameters))


def reals(rng: Any, function: int, size: Any, *parameters: Any) -> Any:
    return draws(rng, function, np.float64, size, parameters)


def counts(rng: Any, function: int, size: Any, *parameters: Any) -> Any:
    return draws(rng, function, np.int64, size, parameters)


def standard(rng: Any, double: int, single: int, fill: int, size: Any, dtype: Any) -> Any:
    if np.dtype(dtype) == np.float32:
        return draws(rng, single, np.float32, size, ())
    require(np.dtype(dtype) == np.float64)
    if size is None:
        return reals(rng, double, None)
    out = np.empty(size)
    call_with_memory((rng.numpy_bit_generator, fill), FILL, int64(out.size), out)
    return out


@unchecked
def scaled(standards: Any, shift: float, scale: float) -> Any:
    """As NumPy's functions would give, but with one call fewer for each draw."""
    if not isinstance(standards, np.ndarray):
        return float64(shift) + float64(scale) * standards
    flat = standards.reshape(standards.size)
    for i in independent(len(flat)):
        flat[i] = scaled(flat[i], shift, scale)
    return standards


@overload_method("random")
def random(rng: Any, size: Any = None, dtype: Any = np.float64) -> Any:
    return standard(
        rng,
        rng.random_standard_uniform,
        rng.random_standard_uniform_f,
        rng.random_standard_uniform_fill,
        size,
        dtype,
    )


@overload_method("standard_normal")
def standard_normal(rng: Any, size: Any = None, dtype: Any = np.float64) -> Any:
    return standard(
        rng,
        rng.random_standard_normal,
        rng.random_standard_normal_f,
        rng.random_standard_normal_fill,
        size,
        dtype,
    )


@overload_method("standard_exponential")
def standard_exponential(rng: Any, size: Any = None, dtype: Any = np.float64) -> Any:
    return standard(
        rng,
        rng.random_standard_exponential,
        rng.random_standard_exponential_f,
        rng.random_standard_exponential_fill,
        size,
        dtype,
    )


@overload_method("integers")
def integers(
    rng: Any, low: int, high: Any = None, size: Any = None, dtype: Any = np.int64, endpoint: bool = False
) -> Any:
    if high is None:
        return integers(rng, 0, low, size, dtype, endpoint)
    # NumPy cuts its words up for narrower types.
    require(np.dtype(dtype).kind in "iu" and np.dtype(dtype).itemsize >= 4)
    limits = np.iinfo(dtype)
    require_that(not endpoint or limits.min <= high <= limits.max, "high is out of bounds for the dtype")
    most = uint64(0) if endpoint and low == high else width(low, high, limits) + uint64(endpoint)
    if size is None:
        addresses = rng.numpy_bit_generator, rng.random_bounded_uint64
        return np.dtype(dtype).type(call(addresses, np.int64, int64(low), most, uint64(0), uint64(0)))
    addresses, out = (rng.numpy_bit_generator, rng.random_bounded_uint64_fill), np.empty(size, np.int64)
    call_with_memory(addresses, FILL_BOUNDED, int64(low), most, int64(out.size), out)
    return np.asarray(out, dtype)


@overload_method("shuffle")
def shuffle(rng: Any, x: Any, axis: int = 0) -> None:
    addresses = rng.numpy_bit_generator, rng.random_interval
    items = x if isinstance(x, list) else np.swapaxes(x, 0, axis)
    for i in range(len(items) - 1, 0, -1):
        swap(items, i, call(addresses, np.int64, int64(i)))


@overload_method("permutation")
def permutation(rng: Any, x: Any, axis: int = 0) -> Any:
    out = np.arange(int64(x)) if isinstance(x, int) else np.array(x)
    shuffle(rng, out, axis)
    return out


@overload_method("binomial")
def binomial(rng: Any, n: int, p: float, size: Any = None) -> Any:
    require_that(0 <= n <= 2**53, "n < 0, or n is too large")
    require_that(0 <= p <= 1, "p < 0, p > 1 or p is NaN")
    addresses = rng.numpy_bit_generator, rng.random_binomial
    return sample(call_with_memory, np.int64, size, addresses, BINOMIAL, *as_floats((n, p)))


@overload_method("uniform")
def uniform(rng: Any, low: float = 0.0, high: float = 1.0, size: Any = None) -> Any:
    require_that(0 <= high - low < np.inf, "high - low is negative or not finite")
    return scaled(random(rng, size), low, high - low)


@overload_method("normal")
def normal(rng: Any, loc: float = 0.0, scale: float = 1.0, size: Any = None) -> Any:
    require_that(not scale < 0, "scale < 0")
    return scaled(standard_normal(rng, size), loc, scale)


@overload_method("lognormal")
def lognormal(rng: Any, mean: float = 0.0, sigma: float = 1.0, size: Any = None) -> Any:
    require_that(not sigma < 0, "sigma < 0")
    return reals(rng, rng.random_lognormal, size, mean, sigma)


@overload_method("exponential")
def exponential(rng: Any, scale: float = 1.0, size: Any = None) -> Any:
    require_that(not scale < 0, "scale < 0")
    return scaled(standard_exponential(rng, size), -0.0, scale)


@overload_method("standard_gamma")
def standard_gamma(rng: Any, shape: float, size: Any = None) -> Any:
    require_that(not shape < 0, "shape < 0")
    return reals(rng, rng.random_standard_gamma, size, shape)


@overload_method("gamma")
def gamma(rng: Any, shape: float, scale: float = 1.0, size: Any = None) -> Any:
    require_that(not shape < 0, "shape < 0")
    require_that(not scale < 0, "scale < 0")
    return reals(rng, rng.random_gamma, size, shape, scale)


@overload_method("beta")
def beta(rng: Any, a: float, b: float, size: Any = None) -> Any:
    require_that(not a <= 0, "a <= 0")
    require_that(not b <= 0, "b <= 0")
    return reals(rng, rng.random_beta, size, a, b)


@overload_method("chisquare")
def chisquare(rng: Any, df: float, size: Any = None) -> Any:
    require_that(not df <= 0, "df <= 0")
    return reals(rng, rng.random_chisquare, size, df)


@overload_method("f")
def f(rng: Any, dfnum: float, dfden: float, size: Any = None) -> Any:
    require_that(not dfnum <= 0, "dfnum <= 0")
    require_that(not dfden <= 0, "dfden <= 0")
    return reals(rng, rng.random_f, size, dfnum, dfden)


@overload_method("noncentral_chisquare")
def noncentral_chisquare(rng: Any, df: float, nonc: float, size: Any = None) -> Any:
    require_that(not df <= 0, "df <= 0")
    require_that(not nonc < 0, "nonc < 0")
    return reals(rng, rng.random_noncentral_chisquare, size, df, nonc)


@overload_method("noncentral_f")
def noncentral_f(rng: Any, dfnum: float, dfden: float, nonc: float, size: Any = None) -> Any:
    require_that(not dfnum <= 0, "dfnum <= 0")
    require_that(not dfden <= 0, "dfden <= 0")
    require_that(not nonc < 0, "nonc < 0")
    return reals(rng, rng.random_noncentral_f, size, dfnum, dfden, nonc)


@overload_method("standard_cauchy")
def standard_cauchy(rng: Any, size: Any = None) -> Any:
    return reals(rng, rng.random_standard_cauchy, size)


@overload_method("standard_t")
def standard_t(rng: Any, df: float, size: Any = None) -> Any:
    require_that(not df <= 0, "df <= 0")
    return reals(rng, rng.random_standard_t, size, df)


@overload_method("pareto")
def pareto(rng: Any, a: float, size: Any = None) -> Any:
    require_that(not a <= 0, "a <= 0")
    return reals(rng, rng.random_pareto, size, a)


@overload_method("weibull")
def weibull(rng: Any, a: float, size: Any = None) -> Any:
    require_that(not a < 0, "a < 0")
    return reals(rng, rng.random_weibull, size, a)


@overload_method("power")
def power(rng: Any, a: float, size: Any = None) -> Any:
    require_that(not a <= 0, "a <= 0")
    return reals(rng, rng.random_power, size, a)


@overload_method("laplace")
def laplace(rng: Any, loc: float = 0.0, scale: float = 1.0, size: Any = None) -> Any:
    require_that(not scale < 0, "scale < 0")
    return reals(rng, rng.random_laplace, size, loc, scale)


@overload_method("gumbel")
def gumbel(rng: Any, loc: float = 0.0, scale: float = 1.0, size: Any = None) -> Any:
    require_that(not scale < 0, "scale < 0")
    return reals(rng, rng.random_gumbel, size, loc, scale)


@overload_method("logistic")
def logistic(rng: Any, loc: float = 0.0, scale: float = 1.0, size: Any = None) -> Any:
    require_that(not scale < 0, "scale < 0")
    return reals(rng, rng.random_logistic, size, loc, scale)


@overload_method("rayleigh")
def rayleigh(rng: Any, scale: float = 1.0, size: Any = None) -> Any:
    require_that(not scale < 0, "scale < 0")
    return reals(rng, rng.random_rayleigh, size, scale)


@overload_method("wald")
def wald(rng: Any, mean: float, scale: float, size: Any = None) -> Any:
    require_that(not mean <= 0, "mean <= 0")
    require_that(not scale <= 0, "scale <= 0")
    return reals(rng, rng.random_wald, size, mean, scale)


@overload_method("vonmises")
def vonmises(rng: Any, mu: float, kappa: float, size: Any = None) -> Any:
    require_that(not kappa < 0, "kappa < 0")
    return reals(rng, rng.random_vonmises, size, mu, kappa)


@overload_method("triangular")
def triangular(rng: Any, left: float, mode: float, right: float, size: Any = None) -> Any:
    require_that(left <= mode <= right and left < right, "left, mode and right are not in order")
    return reals(rng, rng.random_triangular, size, left, mode, right)


@overload_method("poisson")
def poisson(rng: Any, lam: float = 1.0, size: Any = None) -> Any:
    require_that(0 <= lam <= LARGEST_RATE, "lam < 0, lam is NaN or lam is too large")
    return counts(rng, rng.random_poisson, size, lam)


@overload_method("geometric")
def geometric(rng: Any, p: float, size: Any = None) -> Any:
    require_that(0 < p <= 1, "p <= 0, p > 1 or p is NaN")
    return counts(rng, rng.random_geometric, size, p)


@overload_method("zipf")
def zipf(rng: Any, a: float, size: Any = None) -> Any:
    require_that(a > 1, "a <= 1 or a is NaN")
    return counts(rng, rng.random_zipf, size, a)


@overload_method("logseries")
def logseries(rng: Any, p: float, size: Any = None) -> Any:
    require_that(0 <= p < 1, "p < 0, p >= 1 or p is NaN")
    return counts(rng, rng.random_logseries, size, p)


@overload_method("negative_binomial")
def negative_binomial(rng: Any, n: float, p: float, size: Any = None) -> Any:
    require_that(n > 0 and 0 < p <= 1, "n <= 0, p <= 0, p > 1, or one of them is NaN")
    require_that((1 - p) / p * (n + 10 * np.sqrt(n)) <= LARGEST_RATE, "n too large or p too small")
    return counts(rng, rng.random_negative_binomial, size, n, p)
