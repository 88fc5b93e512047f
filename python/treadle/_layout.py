"""Shapes and strides, by NumPy's rules."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any, Literal, Protocol, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

Shape = SupportsIndex | Sequence[SupportsIndex]
Order = Literal["C", "F", "A", "K"]
Numbers = tuple[int, ...]
Layout = tuple[np.dtype[Any], Numbers, Numbers]


class Model(Protocol):
    """An array of ours or of NumPy's."""

    @property
    def dtype(self) -> np.dtype[Any]: ...
    @property
    def shape(self) -> Numbers: ...
    @property
    def strides(self) -> Numbers: ...


def new_layout(shape: Shape, dtype: DTypeLike | None, strides: Shape | None, order: Order) -> Layout:
    extents, element = _integers("shape", shape), np.dtype(dtype)
    if order not in ("C", "F"):
        raise ValueError(f"the order of a new array is 'C' or 'F', not {order!r}")
    if strides is None:
        return expanded(element, extents, dense_strides(element, extents, _axes(len(extents), order)))
    steps = _integers("strides", strides)
    if len(steps) != len(extents):
        raise ValueError(f"the strides {steps} do not match the shape {extents}")
    return expanded(element, extents, steps)


def layout_like(
    model: Model, dtype: DTypeLike | None = None, order: Order = "K", shape: Shape | None = None
) -> Layout:
    """With no gaps, and by default with the axes of `model` in the same order in memory."""
    extents = model.shape if shape is None else _integers("shape", shape)
    element = model.dtype if dtype is None else np.dtype(dtype)
    if order == "K" and len(extents) == len(model.shape):
        return expanded(element, extents, dense_strides(element, extents, axes_in_memory(model)))
    return new_layout(extents, element, None, nearest_order(model, order))


def expanded(dtype: np.dtype[Any], shape: Numbers, strides: Numbers) -> Layout:
    """Checks the dtype, and makes axes of any subarray."""
    if dtype.hasobject:
        raise TypeError("a device array cannot hold Python objects")
    if not dtype.subdtype:
        return dtype, shape, strides
    base, inner = dtype.subdtype
    return expanded(base, shape + inner, strides + dense_strides(base, inner, range(len(inner))))


def has_gaps(dtype: np.dtype[Any]) -> bool:
    """Whether some bytes of a record are in none of its fields."""
    if not dtype.names:
        return False
    parts = [dtype[name] for name in dtype.names]
    return sum(part.itemsize for part in parts) != dtype.itemsize or any(
        has_gaps(part.base) for part in parts
    )


def reinterpreted(model: Model, dtype: np.dtype[Any]) -> Layout:
    """That of `model.view(dtype)`."""
    old, new, shape, strides = model.dtype.itemsize, dtype.itemsize, model.shape, model.strides
    if old == new:
        return expanded(dtype, shape, strides)
    if not shape or (strides[-1] != old and shape[-1] != 1 and 0 not in shape):
        raise ValueError("to change to a dtype of another size, the last axis must be contiguous")
    if not new or shape[-1] * old % new:
        raise ValueError(f"the {shape[-1] * old} bytes of the last axis are no whole number of {dtype}")
    return expanded(dtype, (*shape[:-1], shape[-1] * old // new), (*strides[:-1], new))


def dense_strides(dtype: np.dtype[Any], shape: Numbers, axes: Sequence[int]) -> Numbers:
    """`axes` are in their order in memory, from the outermost."""
    strides, step = [0] * len(shape), dtype.itemsize
    for axis in reversed(axes):
        strides[axis] = step
        step *= shape[axis] or 1
    if step >= 2**63:
        raise ValueError(f"an array of shape {shape} is too big: it would have over 2**63 - 1 bytes")
    return tuple(strides)


def axes_in_memory(model: Model) -> Sequence[int]:
    """From the outermost."""
    rank = len(model.shape)
    if 0 in model.strides or is_dense(model, "C") or is_dense(model, "F"):
        return _axes(rank, nearest_order(model, "K"))
    return sorted(range(rank), key=lambda axis: -abs(model.strides[axis]))


def nearest_order(model: Model, order: Order) -> Order:
    """Makes "A" and "K" into "C" or "F"."""
    if order not in ("A", "K"):
        return order
    return "F" if not is_dense(model, "C") and is_dense(model, "F") else "C"


def is_dense(model: Model, order: Order, skipping: Iterable[int] = ()) -> bool:
    shape, strides, step = model.shape, model.strides, model.dtype.itemsize
    for axis in reversed(_axes(len(shape), order)):
        if shape[axis] != 1 and axis not in skipping:
            if strides[axis] != step:
                return 0 in shape
            step *= shape[axis]
    return True


def require_contiguous(model: Model, role: str) -> None:
    """Refuses what numba.cuda could not copy as one block. An axis that is broadcast takes no room."""
    broadcast = [axis for axis, stride in enumerate(model.strides) if not stride]
    if not is_dense(model, "C", broadcast) and not is_dense(model, "F", broadcast):
        raise ValueError(f"{role} is non-contiguous, with strides {model.strides}: copy one block of memory")


def _axes(rank: int, order: Order) -> range:
    return range(rank)[::-1] if order == "F" else range(rank)


def _integers(role: str, given: Any) -> Numbers:
    try:
        numbers = tuple(map(operator.index, given if np.iterable(given) else [given]))
    except TypeError:
        raise TypeError(f"the {role} of an array must be integers, not {given!r}") from None
    if any(number < 0 for number in numbers):
        raise ValueError(f"the {role} of an array cannot be negative: {numbers}")
    return numbers
