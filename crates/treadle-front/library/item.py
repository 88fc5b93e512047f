"""The methods of work-items and groups."""

import math

from .intrinsics import (
    Group,
    Item,
    NdItem,
    global_ids,
    global_sizes,
    group_counts,
    group_ids,
    is_constant,
    local_ids,
    local_sizes,
    overload_attribute,
    overload_method,
    refuse,
    require,
    work_group,
)


def along(values: tuple[int, ...], dimension: int) -> int:
    require(isinstance(dimension, int))
    if is_constant(dimension) and not 0 <= dimension < len(values):
        refuse(f"there is no dimension {dimension} in a {len(values)}-dimensional launch")
    if not 0 <= dimension < len(values):
        raise IndexError(f"there is no dimension {dimension} in a {len(values)}-dimensional launch")
    return values[dimension]


def linear(ids: tuple[int, ...], sizes: tuple[int, ...]) -> int:
    position = 0
    for index, size in zip(ids, sizes, strict=False):
        position = position * size + index
    return position


@overload_method("get_id")
def get_id(item: Item, dim: int) -> int:
    require(isinstance(item, Item))
    return along(global_ids(), dim)


@overload_method("get_range")
def get_range(item: Item, dim: int) -> int:
    require(isinstance(item, Item))
    return along(global_sizes(), dim)


@overload_method("get_linear_id")
def get_linear_id(item: Item) -> int:
    require(isinstance(item, Item))
    return linear(global_ids(), global_sizes())


@overload_method("get_linear_range")
def get_linear_range(item: Item) -> int:
    require(isinstance(item, Item))
    return math.prod(global_sizes())


@overload_method("get_global_id")
def get_global_id(item: NdItem, dim: int) -> int:
    require(isinstance(item, NdItem))
    return along(global_ids(), dim)


@overload_method("get_global_range")
def get_global_range(item: NdItem, dim: int) -> int:
    require(isinstance(item, NdItem))
    return along(global_sizes(), dim)


@overload_method("get_global_linear_id")
def get_global_linear_id(item: NdItem) -> int:
    require(isinstance(item, NdItem))
    return linear(global_ids(), global_sizes())


@overload_method("get_global_linear_range")
def get_global_linear_range(item: NdItem) -> int:
    require(isinstance(item, NdItem))
    return math.prod(global_sizes())


@overload_method("get_local_id")
def get_local_id(item: NdItem, dim: int) -> int:
    require(isinstance(item, NdItem))
    return along(local_ids(), dim)


@overload_method("get_local_linear_id")
def get_local_linear_id(item: NdItem) -> int:
    require(isinstance(item, NdItem))
    return linear(local_ids(), local_sizes())


@overload_method("get_local_range")
def get_local_range(owner: NdItem | Group, dim: int) -> int:
    require(isinstance(owner, NdItem | Group))
    return along(local_sizes(), dim)


@overload_method("get_local_linear_range")
def get_local_linear_range(owner: NdItem | Group) -> int:
    require(isinstance(owner, NdItem | Group))
    return math.prod(local_sizes())


@overload_method("get_group")
def get_group(item: NdItem) -> Group:
    require(isinstance(item, NdItem))
    return work_group()


@overload_method("get_group_id")
def get_group_id(group: Group, dim: int) -> int:
    require(isinstance(group, Group))
    return along(group_ids(), dim)


@overload_method("get_group_range")
def get_group_range(group: Group, dim: int) -> int:
    require(isinstance(group, Group))
    return along(group_counts(), dim)


@overload_method("get_group_linear_id")
def get_group_linear_id(group: Group) -> int:
    require(isinstance(group, Group))
    return linear(group_ids(), group_counts())


@overload_method("get_group_linear_range")
def get_group_linear_range(group: Group) -> int:
    require(isinstance(group, Group))
    return math.prod(group_counts())


@overload_attribute("leader")
def is_leader(group: Group) -> bool:
    require(isinstance(group, Group))
    return linear(local_ids(), local_sizes()) == 0
