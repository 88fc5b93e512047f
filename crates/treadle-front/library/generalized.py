"""The loop of a generalised ufunc. An operand's last axes are its *core*, and the others are broadcast."""

from typing import Any

import numpy as np
import treadle

from .intrinsics import broadcast, common_shape, is_parallel, overload, private, refuse, strided, unchecked


@overload("treadle._gufuncs.apply_generalized")
def apply_generalized(function: Any, operands: Any, plan: Any, thread: Any = None) -> None:
    """Runs the whole loop, or the trip of one thread. `plan` is a `treadle._gufuncs.Plan`."""
    shape = loop_shape(operands, plan)
    if thread is not None:
        index, rest = unravel(thread, shape)
        if rest == 0:
            call(function, operands, plan, shape, index)
    elif len(shape) == 0:
        call(function, operands, plan, shape, ())
    elif is_parallel():
        for index in treadle.pndindex(shape):
            call(function, operands, plan, shape, index)
    else:
        for index in np.ndindex(shape):
            call(function, operands, plan, shape, index)


def loop_shape(operands: Any, plan: Any) -> Any:
    outers, extents = split(operands, plan.ranks)
    for position, first in enumerate(plan.firsts):
        if extents[position] != extents[first]:
            raise ValueError(
                f"mismatch in a core dimension: size {extents[position]} is not {extents[first]}"
            )
    shape = common_shape(outers)
    for out in outers[len(outers) - plan.output_count :]:
        if out.shape != shape:
            raise ValueError(f"an output whose loop has shape {out.shape} cannot take one of shape {shape}")
    return shape


def split(operands: Any, ranks: Any) -> Any:
    """The views of the arrays with no cores, and the extents of all the cores."""
    if len(operands) == 0:
        return (), ()
    first = operands[0]
    outers, extents = split(operands[1:], ranks[1:])
    count = first.ndim - ranks[0]
    if count < 0:
        refuse(f"{first} does not have enough dimensions for a core of {ranks[0]}")
    if not isinstance(first, np.ndarray):
        return outers, extents
    return (strided(first, first.shape[:count], first.strides[:count]), *outers), (
        *first.shape[count:],
        *extents,
    )


def unravel(number: int, shape: Any) -> Any:
    """The index with this number in C order, and what is left over, which is zero if there is one."""
    if len(shape) == 0:
        return (), number
    if len(shape) == 1:
        return (number,), number >= shape[0]
    index, rest = unravel(number // shape[-1], shape[:-1])
    return (*index, number % shape[-1]), rest


def call(function: Any, operands: Any, plan: Any, shape: Any, index: Any) -> None:
    function(*cores(operands, plan.ranks, plan.are_boxed, shape, index))


@unchecked
def cores(operands: Any, ranks: Any, are_boxed: Any, shape: Any, index: Any) -> Any:
    if len(operands) == 0:
        return ()
    core = operands[0]
    if isinstance(core, np.ndarray):
        core = broadcast(core, (*shape, *core.shape[core.ndim - ranks[0] :]))[(*index, ...)]
        if ranks[0] == 0:
            core = core[None] if are_boxed[0] else core[()]
    elif are_boxed[0]:
        core = private(1, core.dtype)
        core[0] = operands[0]
    return (core, *cores(operands[1:], ranks[1:], are_boxed[1:], shape, index))
