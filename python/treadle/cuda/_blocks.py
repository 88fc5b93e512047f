"""Where a thread is, the memory that it has, and waiting for the rest of its block or grid."""

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._interpreter import fence, group_array, in_kernel, private_array
from .._scheduler import Index, WorkItem, current, site
from ..errors import TypingError
from ..types import as_dtype


class Dim3:
    """Three numbers that depend on the thread that asks."""

    def __init__(self, name: str, read: Callable[[WorkItem], Index], missing: int) -> None:
        self.__qualname__ = name
        self._read = read
        self._missing = missing

    def __reduce__(self) -> str:
        return self.__qualname__

    @property
    def x(self) -> int:
        return _axes(self._read(current()), self._missing)[0]

    @property
    def y(self) -> int:
        return _axes(self._read(current()), self._missing)[1]

    @property
    def z(self) -> int:
        return _axes(self._read(current()), self._missing)[2]

    def __repr__(self) -> str:
        return f"<cuda.{self.__qualname__}>"


def _axes(index: Index, missing: int) -> Index:
    """CUDA's x is the last dimension of a launch, and an `NdRange` may have no others."""
    return (*index[::-1], missing, missing)


threadIdx = Dim3("threadIdx", lambda thread: thread.index, 0)
blockIdx = Dim3("blockIdx", lambda thread: thread.group.index, 0)
blockDim = Dim3("blockDim", lambda thread: thread.launch.group_shape, 1)
gridDim = Dim3("gridDim", lambda thread: thread.launch.group_count, 1)


def grid(ndim: int) -> Any:
    """The thread's position in the whole grid: x, or a tuple from x on."""
    return _leading(_axes(current().global_index, 0), ndim)


def gridsize(ndim: int) -> Any:
    """The number of threads in the grid, in the same form."""
    launch = current().launch
    sizes = tuple(map(prod, zip(launch.group_count, launch.group_shape, strict=True)))
    return _leading(_axes(sizes, 1), ndim)


def _leading(axes: Index, count: int) -> int | Index:
    if count not in (1, 2, 3):
        raise TypingError(f"the number of dimensions must be 1, 2 or 3, not {count}")
    return axes[0] if count == 1 else axes[:count]


class shared:
    @staticmethod
    def array(shape: int | tuple[int, ...], dtype: object) -> NDArray[Any]:
        """An array of constant shape that the threads of a block share. Its first contents are unspecified.

        Every array of shape 0 views the dynamic shared memory, whose size the launch gives.
        """
        element = as_dtype(dtype)
        if shape not in (0, (0,)):
            return group_array((site()[-1], shape, element), shape, element)
        memory = group_array("dynamic", current().launch.dynamic_bytes, np.uint8)
        array: NDArray[Any] = in_kernel(np.frombuffer(memory, element, memory.size // element.itemsize))
        return array


class local:
    @staticmethod
    def array(shape: int | tuple[int, ...], dtype: object) -> NDArray[Any]:
        """An array of constant shape that belongs to one thread. Its first contents are unspecified."""
        return private_array(shape, dtype)


class const:
    @staticmethod
    def array_like(ndarray: NDArray[Any]) -> NDArray[Any]:
        """A global or closure array, read-only."""
        view: NDArray[Any] = in_kernel(ndarray).view()
        view.flags.writeable = False
        return view


def syncthreads() -> None:
    """Waits for the threads of the block that have not ended, and then sees what they wrote."""
    current().meet("group")


def syncthreads_count(predicate: object) -> int:
    """`syncthreads`, giving the number of threads for which `predicate` is true."""
    return sum(current().meet("group", bool(predicate)).values())


def syncthreads_and(predicate: object) -> int:
    """`syncthreads`, giving 1 if `predicate` is true for every thread, or else 0."""
    return int(syncthreads_count(not predicate) == 0)


def syncthreads_or(predicate: object) -> int:
    """`syncthreads`, giving 1 if `predicate` is true for some thread, or else 0."""
    return int(syncthreads_count(predicate) > 0)


def threadfence_block() -> None:
    """Keeps this thread's accesses in order, as its block sees them."""
    fence()


def threadfence() -> None:
    """Keeps this thread's accesses in order, as the device sees them."""
    fence()


def threadfence_system() -> None:
    """Keeps this thread's accesses in order, as the host and every device see them."""
    fence()


def nanosleep(ns: int) -> None:
    """Pauses for at most about `ns` nanoseconds, and perhaps not at all."""
    fence()


class cg:
    """Cooperative groups."""

    class GridGroup:
        def sync(self) -> None:
            """Waits for all the threads of the grid that have not ended, and then sees what they wrote."""
            current().meet("grid")

    @staticmethod
    def this_grid() -> "cg.GridGroup":
        return cg.GridGroup()
