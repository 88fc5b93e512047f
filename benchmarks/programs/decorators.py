"""Numba's decorators, with `fastmath` set for every function of a run or for none."""

import os
from functools import partial

import numba

_FASTMATH = os.environ.get("BENCHMARK_FASTMATH") == "1"

njit = partial(numba.njit, fastmath=_FASTMATH)
vectorize = partial(numba.vectorize, fastmath=_FASTMATH)
