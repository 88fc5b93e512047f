import numpy as np
import pytest
from numpy.testing import assert_array_equal

import treadle
from treadle import njit, stencil
from treadle.errors import TypingError

GRID = np.arange(42).reshape(6, 7) ** 2 % 13


@stencil
def lopsided(a):
    up = -2
    return 0.5 * (a[up, 0] + a[0, 1])


def expected(a, border=0.0):
    out = np.full(a.shape, border)
    out[2:, :-1] = 0.5 * (a[:-2, :-1] + a[2:, 1:])
    return out


@pytest.mark.parametrize("a", [GRID, GRID.T[::-1], GRID[:2], GRID[:, :0]], ids=lambda a: str(a.shape))
def test_the_neighborhood_comes_from_the_kernel(a):
    assert_array_equal(lopsided(a), expected(a), strict=True)


def test_borders():
    assert_array_equal(stencil(lopsided.__wrapped__, cval=np.nan)(GRID), expected(GRID, np.nan))
    out = np.full(GRID.shape, 9.0)
    assert lopsided(GRID, out=out) is out
    assert_array_equal(out, expected(GRID, 9.0))
    with pytest.raises(ValueError, match="shape"):
        lopsided(GRID, out=out[1:])


def test_the_output_may_be_the_input():
    a = GRID.astype(float)
    lopsided(a, out=a)
    assert_array_equal(a[2:, :-1], expected(GRID)[2:, :-1])


def test_loops_slices_and_other_arguments():
    @stencil(neighborhood=((-2, 1),), standard_indexing=("weights",))
    def weighted(a, b, weights, scale):
        total = 0
        for i in range(-2, 2):
            total += a[i] * weights[i + 2]
        return scale * total + b[-1:2].sum()

    a, b, weights = GRID[0], GRID[1], np.array([1, 2, 3, 4])
    middle = [10 * a[i - 2 : i + 2] @ weights + b[i - 1 : i + 2].sum() for i in range(2, 6)]
    assert_array_equal(weighted(a, b, weights, 10), [0, 0, *middle, 0], strict=True)


@pytest.mark.parametrize("parallel", [False, True])
def test_compiled_code_calls_and_makes_stencils(parallel):
    @njit(parallel=parallel)
    def twice(a, width):
        spread = treadle.stencil(lambda a: a[0, -width] + 1, neighborhood=((0, 0), (-width, 0)))
        return lopsided(lopsided(a) + 1), spread(a)

    a = np.tile(GRID, (40, 40))
    smooth, moved = twice(a, 2)
    assert_array_equal(smooth, expected(expected(a) + 1))
    assert_array_equal(moved, np.pad(a[:, :-2] + 1, ((0, 0), (2, 0))))


@pytest.mark.parametrize(
    ("kernel", "words"),
    [
        (lambda a: a[a[0, 0], 0], "`neighborhood` option is required"),
        (lambda a: a[0], "over 2 dimensions cannot index"),
        (lambda a: (a[0, 0], 1), "must return a number"),
    ],
)
def test_kernels_that_are_refused(kernel, words):
    with pytest.raises(TypingError, match=words):
        stencil(kernel)(GRID)
