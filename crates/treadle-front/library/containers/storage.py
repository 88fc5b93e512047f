"""What lists and sets share."""

from typing import Any

from ..intrinsics import header, require

LENGTH = 0
CAPACITY = 1


def set_length(container: Any, length: int) -> None:
    """The compiler knows this function by name: loops find out from it that they change a container."""
    header(container)[LENGTH] = length


def capacity(container: Any) -> Any:
    return header(container)[CAPACITY]


def require_list(items: object) -> None:
    require(isinstance(items, list))


def require_set(members: object) -> None:
    require(isinstance(members, set))
