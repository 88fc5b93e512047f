"""What a file in `benchmarks.cases` declares, and how a result is judged."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Item: TypeAlias = Any
Library: TypeAlias = Any
"""The module that a form is written for: `treadle` or `numba_dpex`, `numba`, `taichi`."""
Compiled: TypeAlias = Any


class Suite(IntEnum):
    """The sets of cases that targets are stated over."""

    CLASSIC = 1
    """The usual kernels of the field, in every tool."""
    VARIED = 2
    """Other kinds of work, chosen before Treadle was tuned."""
    CLASSIC_GROUPS = 3
    """The usual kernels with barriers. Their ISPC is cut at the barriers by hand."""
    CONTENDED = 4
    """Nothing but global atomics, which the hand-tuned ISPC avoids."""
    VARIED_GROUPS = 5
    """Other uses of work-groups, chosen before Treadle had them."""


class Local(NamedTuple):
    """An array in each group's local memory: a `LocalAccessor`, or a `local` pointer in OpenCL C."""

    shape: tuple[int, ...]
    dtype: str


@dataclass(frozen=True)
class Problem:
    """The data of one launch."""

    space: tuple[int, ...]
    """The range. Its last dimension varies fastest, and is dimension 0 in OpenCL C."""
    arguments: list[Any]
    """Arrays and NumPy scalars. The first is the result."""
    extents: tuple[int, ...] = ()
    """Further `int` arguments for the forms in C, whose arrays have no shape."""
    group: tuple[int, ...] = ()
    """The local size of an `NdRange`, or nothing for a `Range`."""
    local: tuple[Local, ...] = ()
    """Passed after the arguments and before the extents, except to ISPC, which declares its own."""


@dataclass(frozen=True)
class Tolerance:
    """How far a right result may be from the reference. The default is equality."""

    relative: float = 0.0
    absolute: float = 0.0
    outliers: float = 0.0
    """The share of elements that may be further off."""

    def fault(self, result: Array, expected: Array) -> str:
        """What is wrong with a result, or nothing."""
        wrong = ~np.isclose(result, expected, rtol=self.relative, atol=self.absolute)
        count = np.count_nonzero(wrong)
        if count <= self.outliers * wrong.size:
            return ""
        first = tuple(int(i) for i in np.unravel_index(wrong.argmax(), wrong.shape))
        return (
            f"{count} of {wrong.size} elements differ; "
            f"{list(first)} is {result[first]}, not {expected[first]}"
        )


@dataclass(frozen=True)
class Case:
    """One computation in the form that each tool takes. All have the same arguments and layout."""

    title: str
    suite: Suite
    problem: Callable[[np.random.Generator], Problem]
    reference: Callable[..., Array]
    """The result of one launch, by NumPy, from the problem's arguments."""
    kernel: Callable[[Library], Compiled]
    """Given `treadle` or `numba_dpex`."""
    opencl: str
    """OpenCL C with one kernel."""
    numba: Callable[[Library], Compiled] | None = None
    taichi: Callable[[Library], Compiled] | None = None
    """Its kernel has no return annotation, because Taichi refuses `-> None`."""
    ispc: str | None = None
    """Exports `run(begin, end, arguments...)`, for some items or groups of the first dimension."""
    cuda: Callable[[Library], Compiled] | None = None
    """Given `treadle.cuda` or `numba.cuda`. It declares its local arrays, and x is the last dimension."""
    memory: str | None = None
    """For a streaming kernel, a `run` in C that only makes the same reads and writes."""
    bytes_moved: int = 0
    """What those reads and writes come to."""
    tolerance: Tolerance = Tolerance()


def unwritten(shape: int | tuple[int, ...], dtype: type[np.generic]) -> Array:
    """An array for a result, filled so that an element left out shows as wrong."""
    return np.full(shape, np.nan if issubclass(dtype, np.floating) else 99, dtype)
