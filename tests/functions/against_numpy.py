"""Compares compiled functions of arrays with the same functions run by NumPy."""

import warnings

import numpy as np
import pytest

import treadle


def numbers(*shape, dtype=np.float64, seed=0):
    """Whole numbers from -9 to 9, whose sums are exact in any order."""
    return np.random.default_rng(seed).integers(-9, 10, shape).astype(dtype)


def layouts(array):
    """The same elements in C order, in Fortran order, and strided backwards."""
    backwards = (slice(None, None, -2),) * array.ndim
    wide = np.zeros([2 * extent for extent in array.shape], array.dtype)
    wide[backwards] = array
    return [array.copy(), np.array(array, order="F"), wide[backwards]]


def duplicate(argument):
    """A copy with the same strides."""
    if not isinstance(argument, np.ndarray):
        return argument
    if argument.flags.forc:
        return argument.copy("K")
    return layouts(argument)[2]


def assert_same(actual, expected, check_types):
    # NumPy 1.26 gives a list of arrays where NumPy 2 gives a tuple.
    if isinstance(expected, tuple) or (isinstance(actual, tuple) and isinstance(expected, list)):
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair, check_types)
        return
    assert np.shape(actual) == np.shape(expected)
    if check_types and isinstance(expected, np.ndarray):
        assert actual.dtype == expected.dtype
    dtype = np.asarray(expected).dtype
    if dtype.kind in "fc":
        np.testing.assert_allclose(actual, expected, rtol=50 * np.finfo(dtype).eps, atol=np.finfo(dtype).eps)
    else:
        np.testing.assert_array_equal(actual, expected)


def agree(function, *calls, check_types=True, **options):
    """For each tuple of arguments, the result and what is left in the arguments are NumPy's."""
    compiled = treadle.njit(function, **options)
    for call in calls:
        ours, theirs = [tuple(map(duplicate, call)) for _ in range(2)]
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            expected = function(*theirs)
        assert_same((compiled(*ours), ours), (expected, theirs), check_types)


def fail_alike(function, error, words, *arguments):
    """Both raise, and leave the same in the arguments."""
    ours, theirs = [tuple(map(duplicate, arguments)) for _ in range(2)]
    with pytest.raises(error):
        function(*theirs)
    with pytest.raises(error, match=words):
        treadle.njit(function)(*ours)
    assert_same(ours, theirs, check_types=True)


def each(*functions):
    """Runs a test for each function, which is named by its line."""
    names = [f"line{function.__code__.co_firstlineno}" for function in functions]
    return pytest.mark.parametrize("function", functions, ids=names)
