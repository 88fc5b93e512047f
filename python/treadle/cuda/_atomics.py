"""`cuda.atomic`."""

from typing import Any

from .._interpreter import atomic as update


class atomic:
    """Indivisible updates of `ary[idx]`, a 32-bit or 64-bit number. Each gives the old value."""

    @staticmethod
    def add(ary: Any, idx: Any, val: Any) -> Any:
        return update("add", ary, idx, val)

    @staticmethod
    def sub(ary: Any, idx: Any, val: Any) -> Any:
        return update("subtract", ary, idx, val)

    @staticmethod
    def and_(ary: Any, idx: Any, val: Any) -> Any:
        return update("and", ary, idx, val)

    @staticmethod
    def or_(ary: Any, idx: Any, val: Any) -> Any:
        return update("or", ary, idx, val)

    @staticmethod
    def xor(ary: Any, idx: Any, val: Any) -> Any:
        return update("xor", ary, idx, val)

    @staticmethod
    def inc(ary: Any, idx: Any, val: Any) -> Any:
        """Counts up, and from `val` back to 0. For unsigned integers."""
        return update("increment", ary, idx, val)

    @staticmethod
    def dec(ary: Any, idx: Any, val: Any) -> Any:
        """Counts down, and from 0 back to `val`. For unsigned integers."""
        return update("decrement", ary, idx, val)

    @staticmethod
    def exch(ary: Any, idx: Any, val: Any) -> Any:
        return update("exchange", ary, idx, val)

    @staticmethod
    def min(ary: Any, idx: Any, val: Any) -> Any:
        """A NaN in the array stays, and a NaN in `val` is passed over."""
        return update("min that keeps NaN", ary, idx, val)

    @staticmethod
    def max(ary: Any, idx: Any, val: Any) -> Any:
        """A NaN in the array stays, and a NaN in `val` is passed over."""
        return update("max that keeps NaN", ary, idx, val)

    @staticmethod
    def nanmin(ary: Any, idx: Any, val: Any) -> Any:
        """A NaN on either side is passed over."""
        return update("min", ary, idx, val)

    @staticmethod
    def nanmax(ary: Any, idx: Any, val: Any) -> Any:
        """A NaN on either side is passed over."""
        return update("max", ary, idx, val)

    @staticmethod
    def cas(ary: Any, idx: Any, old: Any, val: Any) -> Any:
        """Stores `val` if the element is `old`."""
        return update("compare and swap", ary, idx, old, val)

    @staticmethod
    def compare_and_swap(ary: Any, old: Any, val: Any) -> Any:
        """`cas` on the first element."""
        return atomic.cas(ary, 0, old, val)
