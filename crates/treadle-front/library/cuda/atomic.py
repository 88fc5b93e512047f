"""`cuda.atomic`. Each converts its operands to the array's type, and gives the old value."""

from typing import Any

from ..atomics import locate, of_integers, subtract
from ..intrinsics import atomic, overload, refuse


def of_unsigned(place: Any) -> Any:
    if place.dtype.kind != "u":
        refuse(f"this atomic operation takes uint32 or uint64, not {place.dtype}")
    return place


def keep_extreme(operation: str, place: Any, value: Any) -> Any:
    """As Python's `min` and `max`, which keep a NaN that comes first and pass over one that comes second."""
    if place.dtype.kind == "f":
        old, new = atomic("load", place), place.dtype.type(value)
        if not (new < old if operation == "min" else new > old):
            return old
    return atomic(operation, place, value)


@overload("treadle.cuda.atomic.add")
def add(ary: Any, idx: Any, val: Any) -> Any:
    return atomic("add", locate(ary, idx), val)


@overload("treadle.cuda.atomic.sub")
def sub(ary: Any, idx: Any, val: Any) -> Any:
    return subtract(locate(ary, idx), val)


@overload("treadle.cuda.atomic.min")
def minimum(ary: Any, idx: Any, val: Any) -> Any:
    return keep_extreme("min", locate(ary, idx), val)


@overload("treadle.cuda.atomic.max")
def maximum(ary: Any, idx: Any, val: Any) -> Any:
    return keep_extreme("max", locate(ary, idx), val)


@overload("treadle.cuda.atomic.nanmin")
def nanmin(ary: Any, idx: Any, val: Any) -> Any:
    return atomic("min", locate(ary, idx), val)


@overload("treadle.cuda.atomic.nanmax")
def nanmax(ary: Any, idx: Any, val: Any) -> Any:
    return atomic("max", locate(ary, idx), val)


@overload("treadle.cuda.atomic.and_")
def and_(ary: Any, idx: Any, val: Any) -> Any:
    return atomic("and", of_integers(locate(ary, idx)), val)


@overload("treadle.cuda.atomic.or_")
def or_(ary: Any, idx: Any, val: Any) -> Any:
    return atomic("or", of_integers(locate(ary, idx)), val)


@overload("treadle.cuda.atomic.xor")
def xor(ary: Any, idx: Any, val: Any) -> Any:
    return atomic("xor", of_integers(locate(ary, idx)), val)


@overload("treadle.cuda.atomic.inc")
def inc(ary: Any, idx: Any, val: Any) -> Any:
    return atomic("increment", of_unsigned(locate(ary, idx)), val)


@overload("treadle.cuda.atomic.dec")
def dec(ary: Any, idx: Any, val: Any) -> Any:
    return atomic("decrement", of_unsigned(locate(ary, idx)), val)


@overload("treadle.cuda.atomic.exch")
def exch(ary: Any, idx: Any, val: Any) -> Any:
    return atomic("exchange", locate(ary, idx), val)


@overload("treadle.cuda.atomic.cas")
def cas(ary: Any, idx: Any, old: Any, val: Any) -> Any:
    return atomic("compare_exchange", of_integers(locate(ary, idx)), old, val)


@overload("treadle.cuda.atomic.compare_and_swap")
def compare_and_swap(ary: Any, old: Any, val: Any) -> Any:
    return cas(ary, 0, old, val)
