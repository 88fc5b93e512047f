"""The closures behind lazy sequences. Each takes the index last."""

from typing import Any

from ..intrinsics import int64, like, position, promote, refuse
from .terms import at, blank, call, common, converted, holds, put, zeros


def same(i: int) -> int:
    return i


def counting(start: Any, step: Any, i: int) -> Any:
    first, gap = promote(start, step)
    return first + gap * like(gap, i) if isinstance(first, int) else like(first, first + gap * i)


def constant(value: Any, i: int) -> Any:
    return value


def blank_at(source: Any, i: int) -> Any:
    return blank(source)


def transformed(source: Any, function: Any, i: int) -> Any:
    return call(function, at(source, i))


def checked_index(index: Any, length: int, i: int) -> int:
    place = at(index, i)
    if not isinstance(place, int) or isinstance(place, bool):
        refuse(f"an index must be an integer, not {place}")
    return int64(position(place, length, 0))


def permuted(source: Any, length: int, index: Any, i: int) -> Any:
    return at(source, checked_index(index, length, i))


def scattered(sink: Any, length: int, index: Any, i: int, value: Any) -> None:
    put(sink, checked_index(index, length, i), value)


def shifted(source: Any, first: int, i: int) -> Any:
    return at(source, first + i)


def mirrored(source: Any, last: int, i: int) -> Any:
    return at(source, last - i)


def cast_at(source: Any, dtypes: Any, i: int) -> Any:
    return converted(at(source, i), zeros(dtypes))


def tested(source: Any, test: Any, i: int) -> bool:
    return bool(at(source, i)) if test is None else holds(test, at(source, i))


def negated(flags: Any, i: int) -> bool:
    return not at(flags, i)


def is_head(keys: Any, equal: Any, i: int) -> bool:
    return i == 0 or not holds(equal, at(keys, i - 1), at(keys, i))


def chosen(flags: Any, if_true: Any, if_false: Any, i: int) -> Any:
    model = common(blank(if_true), blank(if_false))
    return converted(at(if_true, i), model) if at(flags, i) else converted(at(if_false, i), model)


def after_previous(source: Any, op: Any, i: int) -> Any:
    return call(op, at(source, i), at(source, i - 1))


def is_positive(i: int) -> bool:
    return i > 0


def difference(source: Any, op: Any, i: int) -> Any:
    return chosen((is_positive,), (after_previous, source, op), source, i)
