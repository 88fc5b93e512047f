"""`np.random.Generator` as an argument, against the same calls in NumPy."""

import numpy as np
import pytest

from functions.against_numpy import each
from treadle import njit, prange


@each(
    lambda g: (g.random(), g.random(3), g.random(2, np.float32), g.standard_normal((2, 2))),
    lambda g: (g.standard_normal(dtype=np.float32), g.standard_exponential(2), g.standard_cauchy()),
    lambda g: (
        g.integers(5),
        g.integers(-3, 3, 9),
        g.integers(2**40, size=2),
        g.integers(1, 2, 9, endpoint=True),
    ),
    lambda g: (g.integers(0, 9, 5, np.int32), g.permutation(7), g.permutation(np.eye(3), 1)),
    lambda g: (g.uniform(2, 5, 3), g.normal(1, 2), g.lognormal(), g.exponential(3), g.gamma(2, 3, 2)),
    lambda g: (g.beta(1, 2), g.chisquare(3), g.f(2, 3), g.standard_t(3), g.standard_gamma(0.5), g.pareto(2)),
    lambda g: (g.weibull(2), g.power(2), g.laplace(), g.gumbel(), g.logistic(), g.rayleigh(), g.wald(1, 2)),
    lambda g: (
        g.vonmises(0, 1),
        g.triangular(0, 1, 3),
        g.noncentral_chisquare(2, 1),
        g.noncentral_f(2, 3, 1),
    ),
    lambda g: (g.poisson(40, 3), g.binomial(900, 0.3, 3), g.geometric(0.1), g.zipf(2), g.logseries(0.5)),
    lambda g: (g.negative_binomial(3, 0.5, 4), g.uniform(-1, 3), g.normal(3, 7, (2, 9)), g.exponential(3, 9)),
    lambda g: (g.integers(2**32), g.integers(-(2**50), 9), g.integers(7, 8), g.integers(9, dtype=np.int32)),
)
@pytest.mark.parametrize("kind", [np.random.PCG64, np.random.MT19937])
def test_the_numbers_and_the_state_are_numpys(function, kind):
    ours, theirs = [np.random.Generator(kind(1)) for _ in range(2)]
    for actual, expected in zip(njit(function)(ours), function(theirs), strict=True):
        np.testing.assert_array_equal(actual, expected, strict=np.ndim(expected) > 0)
    assert ours.random() == theirs.random()


def test_a_parallel_loop_draws_in_order():
    @njit(parallel=True)
    def fill(generator, out):
        for i in prange(len(out)):
            out[i] = generator.random()
        return out

    expected = np.random.default_rng(2).random(100_000)
    np.testing.assert_array_equal(fill(np.random.default_rng(2), np.empty(100_000)), expected)


@each(lambda g: g.normal(0, -1), lambda g: g.zipf(1), lambda g: g.integers(3, 3), lambda g: g.poisson(np.nan))
def test_a_bad_parameter_raises(function):
    for run in function, njit(function):
        with pytest.raises(ValueError, match=r"\w"):
            run(np.random.default_rng(0))
