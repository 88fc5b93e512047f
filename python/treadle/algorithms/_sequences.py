"""Lazy sequences. They have no memory: the algorithm that reads one computes its elements."""

from collections.abc import Callable
from types import FunctionType
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .._native import run_algorithm

if TYPE_CHECKING:
    from .._native import Device

Place: TypeAlias = "Device | str | None"
Out: TypeAlias = ArrayLike | tuple[Any, ...]
Operator: TypeAlias = Callable[..., Any]
# A lazy sequence is one of these too.
Items: TypeAlias = ArrayLike
Value: TypeAlias = complex | np.generic | tuple[Any, ...]


class Lazy:
    """A sequence that is computed as it is read. `np.asarray` reads all of it."""

    __slots__ = ("_kind", "_length", "_operands")

    def __init__(self, kind: str, *operands: object) -> None:
        self._kind, self._operands = kind, operands
        self._length: int = run_algorithm("length", "s", None, None, self)

    def __len__(self) -> int:
        return self._length

    def __repr__(self) -> str:
        return f"{self._kind}({', '.join(map(repr, self._operands))})"

    def __reduce__(self) -> tuple[Any, ...]:
        from .._pickling import Snapshot

        operands = (Snapshot(it) if isinstance(it, FunctionType) else it for it in self._operands)
        return Lazy, (self._kind, *operands)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a lazy sequence has no memory to share")
        columns = run_algorithm("copy", "s", None, None, self)
        return (
            np.stack(columns, -1, dtype=dtype) if isinstance(columns, tuple) else np.asarray(columns, dtype)
        )


def counting(n: int, start: Value = 0, step: Value = 1) -> Lazy:
    """`start`, `start + step` and so on."""
    return Lazy("counting", n, start, step)


def constant(value: Value, n: int) -> Lazy:
    return Lazy("constant", value, n)


def transformed(x: Items, f: Operator) -> Lazy:
    """`f(x[i])`, which an algorithm may compute more than once."""
    return Lazy("transformed", x, f)


def zipped(*sequences: Items) -> Lazy:
    """Tuples with an element of each. An operator takes one as a single argument."""
    return Lazy("zipped", *sequences)


def permuted(x: Items, index: Items) -> Lazy:
    """`x[index[i]]`."""
    return Lazy("permuted", x, index)


def reversed(x: Items) -> Lazy:
    return Lazy("reversed", x)
