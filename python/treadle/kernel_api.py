"""The names that kernels use, as plain Python for debuggers and type checkers."""

from collections.abc import Callable, Sequence
from itertools import product

from ._native import Function, Range

__all__ = ["Item", "Range", "call_kernel"]


class Item:
    """One work-item of a `Range`: the first argument of a kernel."""

    def __init__(self, extent: Range, index: Sequence[int]) -> None:
        self._extent = extent
        self._index = index

    def get_id(self, idx: int) -> int:
        """The work-item's position in one dimension."""
        return self._index[idx]

    def get_range(self, idx: int) -> int:
        """The size of the range in one dimension."""
        return self._extent[idx]

    def get_linear_id(self) -> int:
        """The work-item's position in the whole range, with the last dimension varying fastest."""
        position = 0
        for index, size in zip(self._index, self._extent, strict=True):
            position = position * size + index
        return position

    def get_linear_range(self) -> int:
        """The number of work-items."""
        return self._extent.size()

    @property
    def dimensions(self) -> int:
        """The number of dimensions of the range."""
        return self._extent.ndim

    ndim = dimensions


def call_kernel(kernel: Function | Callable[..., None], space: Range, /, *args: object) -> None:
    """Runs a kernel in the interpreter, one work-item after another."""
    if not isinstance(space, Range):
        raise TypeError(f"call_kernel needs a Range after the kernel, not {type(space).__name__}")
    function = kernel.py_func if isinstance(kernel, Function) else kernel
    for index in product(*map(range, space)):
        function(Item(space, index), *args)
