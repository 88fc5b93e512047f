"""Random numbers: NumPy's and CPython's streams, and independent ones in parallel loops."""

import random
import threading

import numpy as np
import pytest

import treadle
from treadle import njit, prange
from treadle.errors import UnsupportedError

TEMPLATE = """
import random
import numpy as np
from treadle import njit

@njit
def draw(seed, count):
    {module}.seed(seed)
    return [{module}.{call} for _ in range(count)], {module}.random()
"""


def both(module, call, seed=12, count=700):
    draw = treadle.from_source(TEMPLATE.format(module=module, call=call)).draw
    return draw(seed, count), draw.py_func(seed, count)


@pytest.mark.parametrize(
    ("module", "call"),
    [
        *[
            ("np.random", call)
            for call in (
                "rand(3, 2) + np.random.randint(7)",
                "uniform(-1, np.arange(3.0))",
                "randint(-5, 2**40, size=2) + np.random.randint(1) + np.random.randint(2**32)",
                "randint(-3, 7, (2, 3), np.int32) + np.random.randint(4, 5, 3)",
                "permutation(np.arange(8).reshape(4, 2))",
                "choice(np.arange(5) * 2, 3) + np.random.choice(9, 3, replace=False)",
                "choice(4, p=np.array([0.1, 0.2, 0.0, 0.7]))",
                "choice(5, (3,), False, [0.1, 0.6, 0.1, 0.1, 0.1])",
                "poisson(np.array([0, 0.5, 9, 10, 1e4]))",
                "binomial(np.array([0, 5, 90, 1000, 10**6]), np.array([0.5, 0.9, 0.5, 0.7, 0.01]))",
                "geometric(np.array([0.05, 0.5]))",
                "negative_binomial(3, 0.2) + np.random.zipf(2.5)",
                "multinomial(20, [0.2, 0.3, 0.5], 2)",
            )
        ],
        *[
            ("random", call)
            for call in (
                "uniform(2, 5) + random.triangular(0, 4, 1)",
                "randint(-3, 4) + random.randrange(2**40) + random.randrange(50, 2, -3)",
                "getrandbits(64) ^ random.getrandbits(5) ^ random.getrandbits(0)",
                "choice((3, 5, 8))",
            )
        ],
    ],
)
def test_the_same_bits(module, call):
    np.testing.assert_equal(*both(module, call))


@pytest.mark.parametrize(
    ("module", "call"),
    [
        *[
            ("np.random", call)
            for call in (
                "normal(1, 2, 3) + np.random.randn(2, 1) + np.random.standard_normal()",
                "exponential(2.0, 2) + np.random.lognormal(0, 0.5) + np.random.rayleigh()",
                "gamma(np.array([0, 0.3, 1, 4]), 2)",
                "vonmises(2, np.array([0, 0.5, 30])) + np.random.logseries(0.9, 3)",
                "noncentral_chisquare(np.array([0.5, 3, 3]), np.array([2, 0, 1]))",
                "hypergeometric(np.array([5, 90, 30, 400]), 40, np.array([3, 9, 60, 25]))",
                "beta(np.array([0.5, 2.0]), 0.7)",
                "f(3, 4) + np.random.standard_t(5) + np.random.standard_cauchy() + np.random.wald(1, 2)",
                "pareto(3) + np.random.power(2) + np.random.weibull(1.5) + np.random.triangular(0, 1, 3)",
                "laplace(1, 2) + np.random.gumbel() + np.random.logistic()",
                "dirichlet((1.0, 2.0, 0.5))",
            )
        ],
        *[
            ("random", call)
            for call in (
                "gauss(1, 2) + random.lognormvariate(0, 1) + random.expovariate(3)",
                "vonmisesvariate(1, 3) + random.vonmisesvariate(0, 0)",
                "gammavariate(0.5, 2) + random.betavariate(1, 3)",
                "paretovariate(3) + random.weibullvariate(1, 2)",
            )
        ],
    ],
)
def test_the_same_values_but_for_rounding(module, call):
    (ours, our_next), (theirs, their_next) = both(module, call)
    np.testing.assert_allclose(ours, theirs, rtol=1e-10, atol=1e-12)
    assert our_next == their_next


def test_shuffles_and_wide_seeds():
    def shuffled(seed):
        random.seed(seed)
        np.random.seed(abs(seed) % 2**32)
        items, array = list(range(20)), np.arange(20)
        random.shuffle(items)
        np.random.shuffle(array)
        return items, list(array), np.random.random(2001)[-1]

    compiled = njit(shuffled)
    for seed in 0, -7, 2**32 - 1, 2**50:
        assert compiled(seed) == shuffled(seed)


@pytest.mark.parametrize(
    "call", ["seed(-1)", "randint(3, 3)", "normal(0, -1)", "choice(2, 3, False)", "choice(2, p=[0.5, 0.6])"]
)
def test_bad_parameters(call):
    with pytest.raises(ValueError, match=r"\w"):
        treadle.from_source(TEMPLATE.format(module="np.random", call=call)).draw(1, 1)


@njit
def seed(value):
    np.random.seed(value)
    random.seed(value)


def test_each_thread_has_its_own_stream():
    draw, others = njit(lambda: np.random.random()), []
    seed(3)
    for _ in range(2):
        thread = threading.Thread(target=lambda: others.append(draw()))
        thread.start()
        thread.join()
    assert draw() == np.random.RandomState(3).random()
    assert others[0] != others[1]


@njit
def step():
    return np.random.randn()


def test_parallel_streams_repeat_and_are_independent():
    @njit(parallel=True)
    def draw(n):
        out = np.empty((n, 6))
        for i in prange(n):
            out[i] = (
                np.random.random(),
                np.random.rand(),
                random.random(),
                step(),
                step(),
                np.random.randint(6),
            )
        return out

    n, most, runs = 100_000, treadle.get_num_threads(), []
    for threads in 1, most:
        treadle.set_num_threads(threads)
        seed(5)
        runs.append(draw(n))
    out, again = runs[0], draw(n)
    assert np.array_equal(*runs)
    assert len(np.unique([out[:, :3], again[:, :3]])) == 6 * n
    np.testing.assert_allclose(out.mean(axis=0), [0.5, 0.5, 0.5, 0, 0, 2.5], atol=0.02)
    np.testing.assert_allclose(out.var(axis=0), [1 / 12, 1 / 12, 1 / 12, 1, 1, 35 / 12], rtol=0.02)
    correlations = np.corrcoef(np.hstack([out[1:], out[:-1], again[1:]]).T)
    np.testing.assert_allclose(correlations, np.eye(18), atol=0.015)


def test_seeding_in_an_iteration_gives_the_serial_numbers():
    def draw(n):
        out, total = np.empty(n), 0
        for i in prange(n):
            np.random.seed(i)
            out[i] = np.random.random()
            total += np.random.randint(100)
        return list(out), total, np.random.random()

    assert njit(parallel=True)(draw)(300) == draw(300)


def test_iterations_that_do_not_seed_still_differ():
    @njit(parallel=True)
    def draw(n):
        out = np.empty(n)
        for i in prange(n):
            if i == 0:
                np.random.seed(1)
            out[i] = np.random.random()
        return out

    assert len(set(draw(100))) == 100


def test_a_recursive_function_draws():
    @njit
    def walk(n):
        return 0.0 if n == 0 else np.random.random() + walk(n - 1)

    seed(4)
    assert walk(50) == pytest.approx(np.random.RandomState(4).random(50).sum())


def test_a_kernel_has_no_stream():
    @treadle.kernel
    def draw(item, out):
        out[0] = np.random.random()

    with pytest.raises(UnsupportedError, match="in a kernel"):
        treadle.call_kernel(draw, treadle.Range(1), np.zeros(1))
