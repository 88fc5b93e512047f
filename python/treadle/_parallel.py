"""Loops and hints of compiled functions, as they behave in plain Python."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import SupportsIndex, TypeVar

import numpy as np

_T = TypeVar("_T")


def prange(*bounds: SupportsIndex) -> range:
    """A `range` whose iterations may run on several threads, in a function with `parallel=True`."""
    return range(*bounds)


def pndindex(*shape: int | tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    """As `prange`, for `np.ndindex`."""
    return np.ndindex(*shape)  # type: ignore[arg-type]


def literal_unroll(container: _T) -> _T:
    """Gives `container`: any loop over a tuple of mixed types is unrolled."""
    return container


def literally(value: _T) -> _T:
    """Gives `value`: a callee is compiled for a constant argument wherever a type depends on it."""
    return value


def set_parallel_chunksize(n: int) -> int:
    """Has no effect, and gives zero: threads always take work from one another."""
    return 0


def get_parallel_chunksize() -> int:
    """Zero, which stands for the default."""
    return 0


@contextmanager
def parallel_chunksize(n: int) -> Iterator[None]:
    """Has no effect, as `set_parallel_chunksize` has none."""
    yield
