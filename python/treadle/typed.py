"""Numba's typed containers, of which Treadle has the list."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from . import types
from ._native import typeof

__all__ = ["List"]


class List(list[Any]):
    """A list that can say what its items are, so that a compiled function can fill one that is empty.

    If it does not, and starts with a number or a tuple of them, the other items are converted to that type.
    """

    def __init__(
        self, items: Iterable[Any] = (), /, *, lsttype: types.List | None = None, allocated: int = 0
    ) -> None:
        super().__init__(items)
        self._declared = None if lsttype is None else lsttype.dtype

    @staticmethod
    def empty_list(item_type: types.Type, allocated: int = 0) -> "List":
        """A list whose items are converted to `item_type` when a compiled function is given it."""
        return List(lsttype=types.List(item_type))

    @property
    def _item_type(self) -> types.Type | None:
        if self._declared is not None or not self:
            return self._declared
        parts = self[0] if type(self[0]) is tuple else self[:1]
        is_numeric = all(isinstance(part, int | float | complex | np.number) for part in parts)
        return typeof(self[0]) if is_numeric else None
