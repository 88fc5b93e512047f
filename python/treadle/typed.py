"""Numba's typed containers, of which Treadle has the list."""

from typing import Any

from . import types

__all__ = ["List"]


class List(list[Any]):
    """A list that can say what its items are, so that a compiled function can fill one that is empty."""

    _item_type: types.Type | None = None

    @staticmethod
    def empty_list(item_type: types.Type, allocated: int = 0) -> "List":
        """A list whose items are converted to `item_type` when a compiled function is given it."""
        items = List()
        items._item_type = item_type
        return items
