"""The names that kernels use, as plain Python for debuggers and type checkers."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from math import prod
from typing import Any

from ._interpreter import atomic, cast, fence, interpret, private_array
from ._native import Function, LocalAccessor, NdRange, Range
from ._scheduler import Index, Launch, WorkItem, current
from .errors import TypingError

__all__ = [
    "AddressSpace",
    "AtomicRef",
    "Group",
    "Item",
    "LocalAccessor",
    "MemoryOrder",
    "MemoryScope",
    "NdItem",
    "NdRange",
    "PrivateArray",
    "Range",
    "atomic_fence",
    "call_kernel",
    "group_barrier",
]


class MemoryOrder(IntEnum):
    """How an atomic operation or a fence is ordered with other accesses, as in C++."""

    RELAXED = 0
    ACQUIRE = 1
    CONSUME_UNSUPPORTED = 2
    RELEASE = 3
    ACQ_REL = 4
    SEQ_CST = 5


class MemoryScope(IntEnum):
    """The work-items for which that order holds."""

    WORK_ITEM = 0
    SUB_GROUP = 1
    WORK_GROUP = 2
    DEVICE = 3
    SYSTEM = 4


class AddressSpace(IntEnum):
    """The kind of memory that an array is in."""

    PRIVATE = 0
    GLOBAL = 1
    CONSTANT = 2
    LOCAL = 3
    GENERIC = 4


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
        return prod(self._extent)

    @property
    def dimensions(self) -> int:
        """The number of dimensions of the range."""
        return len(self._extent)

    ndim = dimensions


class Group:
    """The group of an `NdItem`."""

    def __init__(self, among_groups: Item, local_item: Item) -> None:
        self._among_groups = among_groups
        self._local_item = local_item

    def get_group_id(self, dim: int) -> int:
        """The group's position in one dimension."""
        return self._among_groups.get_id(dim)

    def get_group_linear_id(self) -> int:
        """The group's position among all, with the last dimension varying fastest."""
        return self._among_groups.get_linear_id()

    def get_group_range(self, dim: int) -> int:
        """The number of groups in one dimension."""
        return self._among_groups.get_range(dim)

    def get_group_linear_range(self) -> int:
        """The number of groups."""
        return self._among_groups.get_linear_range()

    def get_local_range(self, dim: int) -> int:
        """The group's size in one dimension."""
        return self._local_item.get_range(dim)

    def get_local_linear_range(self) -> int:
        """The number of work-items in the group."""
        return self._local_item.get_linear_range()

    @property
    def leader(self) -> bool:
        """Whether the work-item that asks is the group's first."""
        return self._local_item.get_linear_id() == 0

    @property
    def dimensions(self) -> int:
        """The number of dimensions of the launch."""
        return self._local_item.dimensions


class NdItem:
    """One work-item of an `NdRange`: the first argument of a kernel."""

    def __init__(self, global_item: Item, local_item: Item, group: Group) -> None:
        self._global_item = global_item
        self._local_item = local_item
        self._group = group

    def get_global_id(self, idx: int) -> int:
        """The work-item's position in the launch, in one dimension."""
        return self._global_item.get_id(idx)

    def get_global_linear_id(self) -> int:
        """Its position in the launch, with the last dimension varying fastest."""
        return self._global_item.get_linear_id()

    def get_global_range(self, idx: int) -> int:
        """The size of the launch in one dimension."""
        return self._global_item.get_range(idx)

    def get_global_linear_range(self) -> int:
        """The number of work-items in the launch."""
        return self._global_item.get_linear_range()

    def get_local_id(self, idx: int) -> int:
        """The work-item's position in its group, in one dimension."""
        return self._local_item.get_id(idx)

    def get_local_linear_id(self) -> int:
        """Its position in its group, with the last dimension varying fastest."""
        return self._local_item.get_linear_id()

    def get_local_range(self, idx: int) -> int:
        """The size of a group in one dimension."""
        return self._local_item.get_range(idx)

    def get_local_linear_range(self) -> int:
        """The number of work-items in a group."""
        return self._local_item.get_linear_range()

    def get_group(self) -> Group:
        return self._group

    @property
    def dimensions(self) -> int:
        """The number of dimensions of the launch."""
        return self._global_item.dimensions


class PrivateArray:
    """Gives an array of constant shape that belongs to one work-item.

    Its first contents are unspecified unless `fill_zeros` is set.
    """

    def __new__(cls, shape: int | tuple[int, ...], dtype: object, fill_zeros: bool = False) -> Any:
        return private_array(shape, dtype)


class AtomicRef:
    """Indivisible operations on `ref[index]`, a 32-bit or 64-bit integer or float.

    Each `fetch_` method, and `exchange`, gives the value from before its update.
    """

    def __init__(
        self,
        ref: Any,
        index: int | tuple[int, ...],
        memory_order: MemoryOrder = MemoryOrder.RELAXED,
        memory_scope: MemoryScope = MemoryScope.DEVICE,
        address_space: AddressSpace | None = None,
    ) -> None:
        if not hasattr(ref, "dtype") or not hasattr(ref, "__setitem__"):
            raise TypingError(f"an AtomicRef needs an array, not {type(ref).__name__}")
        self._element = (ref, index)
        self.memory_order = memory_order
        self.memory_scope = memory_scope
        self.address_space = address_space

    def load(self) -> Any:
        return atomic("load", *self._element)

    ref = property(load)

    def store(self, val: object) -> None:
        self.exchange(val)

    def exchange(self, val: object) -> Any:
        return atomic("exchange", *self._element, val)

    def compare_exchange(self, expected: Any, desired: object, expected_idx: int = 0) -> bool:
        """Stores `desired` if the element is `expected[expected_idx]`, or else copies the element there."""
        wanted = expected[expected_idx]
        found = atomic("compare and swap", *self._element, wanted, desired)
        if found.tobytes() == cast(wanted, found.dtype).tobytes():
            return True
        expected[expected_idx] = found
        return False

    def fetch_add(self, val: object) -> Any:
        return atomic("add", *self._element, val)

    def fetch_sub(self, val: object) -> Any:
        return atomic("subtract", *self._element, val)

    def fetch_min(self, val: object) -> Any:
        return atomic("min", *self._element, val)

    def fetch_max(self, val: object) -> Any:
        return atomic("max", *self._element, val)

    def fetch_and(self, val: object) -> Any:
        return atomic("and", *self._element, val)

    def fetch_or(self, val: object) -> Any:
        return atomic("or", *self._element, val)

    def fetch_xor(self, val: object) -> Any:
        return atomic("xor", *self._element, val)


def group_barrier(group: Group, fence_scope: MemoryScope = MemoryScope.WORK_GROUP) -> None:
    """Waits for the work-items of `group` that have not ended, and then sees what they wrote."""
    if not isinstance(group, Group):
        raise TypingError(f"group_barrier needs a Group, not {type(group).__name__}")
    current().meet("group")


def atomic_fence(memory_order: MemoryOrder, memory_scope: MemoryScope) -> None:
    """Keeps this work-item's accesses in order, as others see them."""
    fence()


def call_kernel(kernel: Function | Callable[..., object], space: Range | NdRange, /, *args: object) -> None:
    """Runs a kernel in the interpreter, where a debugger can follow it.

    Work-items run one at a time, each until it ends or must wait.
    """
    function = kernel.py_func if isinstance(kernel, Function) else kernel
    if isinstance(space, NdRange):
        _call_in_groups(function, space.global_range, space.local_range, args)
    elif not isinstance(space, Range):
        raise TypeError(
            f"call_kernel needs a Range or an NdRange after the kernel, not {type(space).__name__}"
        )
    elif _has_local(args):
        raise TypingError(
            "cannot pass a LocalAccessor over a Range, whose Items have no group; use an NdRange"
        )
    else:
        interpret(
            Launch(tuple(space), (1,) * space.ndim),
            function,
            lambda item: (Item(space, item.group.index), *args),
            lambda item: f"work-item {_ids(item.group.index)}",
        )


def _call_in_groups(
    function: Callable[..., object], whole: Range, local: Range, args: Sequence[object]
) -> None:
    groups = Range(*(size // part for size, part in zip(whole, local, strict=True)))

    def arguments(item: WorkItem) -> tuple[object, ...]:
        local_item = Item(local, item.index)
        group = Group(Item(groups, item.group.index), local_item)
        return NdItem(Item(whole, item.global_index), local_item, group), *args

    def describe(item: WorkItem) -> str:
        return (
            f"work-item {_ids(item.global_index)} (item {_ids(item.index)} of group {_ids(item.group.index)})"
        )

    interpret(Launch(tuple(groups), tuple(local)), function, arguments, describe)


def _has_local(argument: object) -> bool:
    return (
        any(map(_has_local, argument)) if isinstance(argument, tuple) else isinstance(argument, LocalAccessor)
    )


def _ids(index: Index) -> object:
    return index[0] if len(index) == 1 else index
