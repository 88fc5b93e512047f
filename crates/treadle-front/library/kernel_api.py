"""Barriers, fences and `AtomicRef`, as numba-dpex spells them."""

from typing import Any

import numpy as np

from .atomics import locate, of_integers, subtract
from .conversions import bits_of
from .intrinsics import (
    Group,
    atomic,
    fence,
    fence_in_system,
    is_constant,
    overload,
    overload_attribute,
    overload_method,
    pack,
    refuse,
    require,
    unpack,
    wait_for_group,
)

# Members of MemoryOrder, MemoryScope and AddressSpace.
RELAXED = 0
RELEASE = 3
WORK_GROUP = 2
DEVICE = 3
PRIVATE = 0


def fence_for(scope: int) -> None:
    if scope > DEVICE:
        fence_in_system()
    else:
        fence()


@overload("treadle.kernel_api.group_barrier")
def group_barrier(group: Group, fence_scope: int = WORK_GROUP) -> None:
    require(isinstance(group, Group) and isinstance(fence_scope, int))
    if fence_scope > WORK_GROUP:
        fence_for(fence_scope)
    wait_for_group()
    if fence_scope > WORK_GROUP:
        fence_for(fence_scope)


@overload("treadle.kernel_api.atomic_fence")
def atomic_fence(memory_order: int, memory_scope: int) -> None:
    require(isinstance(memory_order, int) and isinstance(memory_scope, int))
    if memory_order != RELAXED:
        fence_for(memory_scope)


@overload("treadle.kernel_api.AtomicRef")
def atomic_ref(
    ref: Any,
    index: Any,
    memory_order: int = RELAXED,
    memory_scope: int = DEVICE,
    address_space: int | None = None,
) -> Any:
    require(isinstance(memory_order, int) and isinstance(memory_scope, int))
    if is_constant(address_space) and address_space == PRIVATE:
        refuse("an AtomicRef's address space must be GLOBAL, LOCAL or GENERIC, not PRIVATE")
    return pack("AtomicRef", locate(ref, index), memory_order, memory_scope, address_space)


@overload_attribute("ref")
def referent(reference: Any) -> Any:
    return load(reference)


@overload_attribute("memory_order")
def order_of(reference: Any) -> Any:
    return unpack("AtomicRef", reference)[1]


@overload_attribute("memory_scope")
def scope_of(reference: Any) -> Any:
    return unpack("AtomicRef", reference)[2]


@overload_attribute("address_space")
def space_of(reference: Any) -> Any:
    return unpack("AtomicRef", reference)[3]


def update(reference: Any, operation: str, *operands: Any) -> Any:
    """The relaxed operation, between the fences that the reference's order asks for."""
    place, order, scope, _ = unpack("AtomicRef", reference)
    for operand in operands:
        require(isinstance(operand, (int, np.floating)))
        if not isinstance(operand, int) and place.dtype.kind != "f":
            refuse(f"an AtomicRef to {place.dtype} takes an integer, not {operand}")
    if operation in ("and", "or", "xor"):
        of_integers(place)
    if order >= RELEASE:
        fence_for(scope)
    old = subtract(place, *operands) if operation == "subtract" else atomic(operation, place, *operands)
    if order not in (RELAXED, RELEASE):
        fence_for(scope)
    return old


@overload_method("fetch_add")
def fetch_add(reference: Any, val: Any) -> Any:
    return update(reference, "add", val)


@overload_method("fetch_sub")
def fetch_sub(reference: Any, val: Any) -> Any:
    return update(reference, "subtract", val)


@overload_method("fetch_min")
def fetch_min(reference: Any, val: Any) -> Any:
    return update(reference, "min", val)


@overload_method("fetch_max")
def fetch_max(reference: Any, val: Any) -> Any:
    return update(reference, "max", val)


@overload_method("fetch_and")
def fetch_and(reference: Any, val: Any) -> Any:
    return update(reference, "and", val)


@overload_method("fetch_or")
def fetch_or(reference: Any, val: Any) -> Any:
    return update(reference, "or", val)


@overload_method("fetch_xor")
def fetch_xor(reference: Any, val: Any) -> Any:
    return update(reference, "xor", val)


@overload_method("exchange")
def exchange(reference: Any, val: Any) -> Any:
    return update(reference, "exchange", val)


@overload_method("load")
def load(reference: Any) -> Any:
    return update(reference, "load")


@overload_method("store")
def store(reference: Any, val: Any) -> None:
    update(reference, "exchange", val)


@overload_method("compare_exchange")
def compare_exchange(reference: Any, expected: Any, desired: Any, expected_idx: Any = 0) -> Any:
    """Compares bits, so that a NaN equals itself."""
    dtype = unpack("AtomicRef", reference)[0].dtype
    if not isinstance(expected, np.ndarray) or expected.dtype != dtype:
        refuse(f"`expected` must be an array of {dtype}, not {expected}")
    wanted = expected[expected_idx]
    old = update(reference, "compare_exchange", wanted, desired)
    was_swapped = bits_of(old) == bits_of(wanted)
    if not was_swapped:
        expected[expected_idx] = old
    return was_swapped
