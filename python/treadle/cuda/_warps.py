"""What the 32 threads of a warp do together. A mask has a bit for each lane that takes part."""

from collections.abc import Iterable
from operator import index
from typing import Any

import numpy as np

from .._interpreter import cast
from .._scheduler import WARP_SIZE, current

warpsize = WARP_SIZE


class Lane:
    """Acts as the integer position in its warp of the thread that uses it."""

    def __init__(self) -> None:
        self.__qualname__ = "laneid"

    def __reduce__(self) -> str:
        return self.__qualname__

    def __repr__(self) -> str:
        return "<cuda.laneid>"


def _forward(method: str) -> None:
    def call(self: Lane, *args: object) -> object:
        lane = current().lane
        return getattr(lane, method)(*(lane if argument is self else argument for argument in args))

    setattr(Lane, method, call)


_OPERATORS = ("add", "and", "divmod", "floordiv", "lshift", "mod", "mul", "or", "pow", "rshift", "sub", "xor")
for _name in (
    *(side + operator for side in ("", "r") for operator in (*_OPERATORS, "truediv")),
    *("abs", "bool", "eq", "float", "format", "ge", "gt", "index", "int", "invert", "le", "lt", "ne", "neg"),
):
    _forward(f"__{_name}__")

laneid: Any = Lane()


def _exchange(mask: int, value: Any) -> dict[int, Any]:
    """The value of each lane of `mask` that comes."""
    thread, mask = current(), index(mask) % (1 << WARP_SIZE)
    offers = thread.meet("warp", thread.lane if value is laneid else value, mask)
    return {lane: offer for lane, offer in offers.items() if mask >> lane & 1}


def _signed(mask: int) -> int:
    """Numba gives these masks as int32."""
    return int(cast(mask, np.dtype(np.int32)))


def _mask(lanes: Iterable[int]) -> int:
    return _signed(sum(1 << lane for lane in lanes))


def syncwarp(mask: int = 0xFFFFFFFF) -> None:
    """Waits for the lanes of `mask`, and then sees what they wrote."""
    _exchange(mask, None)


def activemask() -> int:
    """The lanes that have come this way together."""
    return sum(1 << lane for lane in current().meet("warp"))


def lanemask_lt() -> int:
    """The lanes below this one."""
    return (1 << current().lane) - 1


def ballot_sync(mask: int, predicate: object) -> int:
    """The lanes for which `predicate` is true, as an int32."""
    return _mask(lane for lane, vote in _exchange(mask, predicate).items() if vote)


def all_sync(mask: int, predicate: object) -> bool:
    return all(_exchange(mask, predicate).values())


def any_sync(mask: int, predicate: object) -> bool:
    return any(_exchange(mask, predicate).values())


def eq_sync(mask: int, predicate: object) -> bool:
    """Whether `predicate` is true for all the lanes or for none."""
    return len(set(_exchange(mask, bool(predicate)).values())) == 1


def _value_at(mask: int, value: Any, lane: int) -> Any:
    return _exchange(mask, value).get(lane, value)


def shfl_sync(mask: int, value: Any, src_lane: int) -> Any:
    """The `value` of lane `src_lane`. Here and below, only the last five bits of the operand count."""
    return _value_at(mask, value, index(src_lane) % WARP_SIZE)


def shfl_up_sync(mask: int, value: Any, delta: int) -> Any:
    """The `value` of the lane `delta` below, or its own if there is none."""
    return _value_at(mask, value, current().lane - index(delta) % WARP_SIZE)


def shfl_down_sync(mask: int, value: Any, delta: int) -> Any:
    """The `value` of the lane `delta` above, or its own if there is none."""
    return _value_at(mask, value, current().lane + index(delta) % WARP_SIZE)


def shfl_xor_sync(mask: int, value: Any, lane_mask: int) -> Any:
    """The `value` of the lane whose number differs in the bits of `lane_mask`."""
    return _value_at(mask, value, current().lane ^ index(lane_mask) % WARP_SIZE)


def _bits(value: Any) -> object:
    return np.float64(value).tobytes() if isinstance(value, float | np.floating) else index(value)


def match_any_sync(mask: int, value: Any) -> int:
    """The lanes whose `value` has the same bits as this one's."""
    bits = _bits(value)
    return _mask(lane for lane, other in _exchange(mask, bits).items() if other == bits)


def match_all_sync(mask: int, value: Any) -> tuple[int, bool]:
    """The lanes that take part and True if their `value`s have the same bits, or else `(0, False)`."""
    values = _exchange(mask, _bits(value))
    agree = len(set(values.values())) == 1
    return _mask(values) if agree else 0, agree
