"""The loop of a generalised ufunc. An operand's last axes are its *core*, and the others are broadcast."""

from typing import Any

import numpy as np

import treadle

from .axes import picked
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


@overload("treadle._gufuncs.new_outputs")
def new_outputs(inputs: Any, plan: Any) -> Any:
    outers, extents = split(inputs, plan.ranks)
    shape, firsts = common_shape(outers), plan.firsts[len(extents) :]
    return allocated(shape, picked(extents, firsts), plan.ranks[len(inputs) :], plan.dtypes[len(inputs) :])


def allocated(shape: Any, extents: Any, ranks: Any, dtypes: Any) -> Any:
    if len(ranks) == 0:
        return ()
    first = np.empty((*shape, *extents[: ranks[0]]), dtypes[0])
    return (first, *allocated(shape, extents[ranks[0] :], ranks[1:], dtypes[1:]))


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
    function(*cores(operands, plan, shape, index))


@unchecked
def cores(operands: Any, plan: Any, shape: Any, index: Any) -> Any:
    last = len(operands) - 1
    if last < 0:
        return ()
    core, rank = operands[last], plan.ranks[last]
    if not isinstance(core, np.ndarray):
        core = private((), plan.dtypes[last])
        core[()] = operands[last]
    core = broadcast(core, (*shape, *core.shape[core.ndim - rank :]))[(*index, ...)]
    if rank == 0:
        core = core[None] if plan.are_boxed[last] else core[()]
    return (*cores(operands[:last], plan, shape, index), core)
