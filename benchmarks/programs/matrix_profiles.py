"""Three of stumpy's functions, as problems."""

from typing import Any

import numpy as np
import stumpy

from benchmarks.case import Array, Tolerance

TOLERANCE = Tolerance(relative=1e-6, absolute=1e-5)
WINDOW = 50


def _profile(series: Array) -> Array:
    return np.asarray(stumpy.stump(series, WINDOW), float)


def stump(random: np.random.Generator) -> tuple[Any, ...]:
    return _profile, random.standard_normal(8000).cumsum()


def mstump(random: np.random.Generator) -> tuple[Any, ...]:
    return stumpy.mstump, random.standard_normal((3, 1000)).cumsum(axis=1), WINDOW


def mass(random: np.random.Generator) -> tuple[Any, ...]:
    return stumpy.mass, random.standard_normal(WINDOW).cumsum(), random.standard_normal(200_000).cumsum()
