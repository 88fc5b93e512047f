"""The methods of a work-item."""

from .intrinsics import Item, is_constant, item_ids, item_sizes, overload_method, refuse, require


def along(values: tuple[int, ...], dimension: int) -> int:
    require(isinstance(dimension, int))
    if is_constant(dimension) and not 0 <= dimension < len(values):
        refuse(f"there is no dimension {dimension} in a {len(values)}-dimensional launch")
    if not 0 <= dimension < len(values):
        raise IndexError(f"there is no dimension {dimension} in a {len(values)}-dimensional launch")
    return values[dimension]


@overload_method("get_id")
def get_id(item: Item, dim: int) -> int:
    return along(item_ids(item), dim)


@overload_method("get_range")
def get_range(item: Item, dim: int) -> int:
    return along(item_sizes(item), dim)


@overload_method("get_linear_id")
def get_linear_id(item: Item) -> int:
    linear = 0
    for index, size in zip(item_ids(item), item_sizes(item), strict=False):
        linear = linear * size + index
    return linear


@overload_method("get_linear_range")
def get_linear_range(item: Item) -> int:
    count = 1
    for size in item_sizes(item):
        count *= size
    return count
