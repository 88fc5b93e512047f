"""Compares a compiled function with CPython: its result or exception, and what it leaves in its arguments."""

import copy

import numpy as np

import treadle


def outcome(function, args):
    args = copy.deepcopy(args)
    try:
        return function(*args), args
    except (IndexError, ValueError) as error:
        return type(error).__name__, args


def agree(function, *args):
    np.testing.assert_equal(outcome(treadle.njit(function), args), outcome(function, args))
