"""The operators of sets, which take only other sets."""

from typing import Any

from ..intrinsics import overload, require
from . import sets


def other_set(x: Any, y: Any) -> Any:
    require(isinstance(x, set) and isinstance(y, set))
    return y


@overload("operator.or_")
def union(x: Any, y: Any) -> Any:
    return sets.union(x, other_set(x, y))


@overload("operator.and_")
def intersection(x: Any, y: Any) -> Any:
    return sets.intersection(x, other_set(x, y))


@overload("operator.sub")
def difference(x: Any, y: Any) -> Any:
    return sets.difference(x, other_set(x, y))


@overload("operator.xor")
def symmetric_difference(x: Any, y: Any) -> Any:
    return sets.symmetric_difference(x, other_set(x, y))


@overload("operator.le")
def is_subset(x: Any, y: Any) -> Any:
    return sets.is_subset(x, other_set(x, y))


@overload("operator.ge")
def is_superset(x: Any, y: Any) -> Any:
    return sets.is_superset(x, other_set(x, y))


@overload("operator.ior")
def update(x: Any, y: Any) -> Any:
    sets.update(x, other_set(x, y))
    return x


@overload("operator.iand")
def keep_only(x: Any, y: Any) -> Any:
    sets.keep_only(x, other_set(x, y))
    return x


@overload("operator.isub")
def remove_all(x: Any, y: Any) -> Any:
    sets.remove_all(x, other_set(x, y))
    return x


@overload("operator.ixor")
def toggle_all(x: Any, y: Any) -> Any:
    sets.toggle_all(x, other_set(x, y))
    return x


@overload("operator.lt")
def is_proper_subset(x: Any, y: Any) -> Any:
    return is_subset(x, y) and len(x) < len(y)


@overload("operator.gt")
def is_proper_superset(x: Any, y: Any) -> Any:
    return is_proper_subset(y, x)


@overload("operator.eq")
def are_equal(x: Any, y: Any) -> Any:
    return len(other_set(x, y)) == len(x) and is_subset(x, y)


@overload("operator.ne")
def are_different(x: Any, y: Any) -> Any:
    return not are_equal(x, y)
