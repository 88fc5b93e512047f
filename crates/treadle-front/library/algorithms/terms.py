"""What the algorithms give to compiled code.

A closure is a tuple of a function and its first arguments. A source gives an element for an index, and a sink
takes one. Each is an array, a closure, or a tuple of others, for elements that are tuples. None is the sink
that keeps nothing.
"""

from typing import Any

import numpy as np

from ..intrinsics import close, int64, invoke, like, private, promote, refuse, result_of, unchecked
from ..routines import searching


def is_closure(term: Any) -> bool:
    if not isinstance(term, tuple) or len(term) == 0:
        return False
    return term[0] is not None and not isinstance(term[0], (tuple, np.ndarray, np.generic))


def call(closure: Any, *arguments: Any) -> Any:
    return invoke(closure[0], *closure[1:], *arguments)


def lifted(function: Any, names: Any, values: Any, *arguments: Any) -> Any:
    """Calls a user's function, whose defaults and closure variables of these names are passed with it."""
    return invoke(close(function, names, revived(values)), *arguments)


def revived(values: Any) -> Any:
    """Each is alone in a tuple, or else is a function with names and values of its own."""
    if len(values) == 0:
        return ()
    first = values[0]
    value = first[0] if len(first) == 1 else close(first[1], first[2], revived(first[3]))
    return (value, *revived(values[1:]))


@unchecked
def at(source: Any, i: int) -> Any:
    if isinstance(source, np.ndarray):
        return source[i]
    return call(source, i) if is_closure(source) else each_at(source, i)


def each_at(sources: Any, i: int) -> Any:
    return () if len(sources) == 0 else (at(sources[0], i), *each_at(sources[1:], i))


@unchecked
def put(sink: Any, i: int, value: Any) -> None:
    if isinstance(sink, np.ndarray):
        sink[i] = value
    elif is_closure(sink):
        call(sink, i, value)
    elif sink is not None and len(sink) > 0:
        put_each(sink, i, value)


def put_each(sinks: Any, i: int, values: Any) -> None:
    if len(sinks) > 0:
        put(sinks[0], i, values[0])
        put_each(sinks[1:], i, values[1:])


def move(source: Any, sink: Any, i: int) -> None:
    put(sink, i, at(source, i))


def move_if(flags: Any, source: Any, sink: Any, i: int) -> None:
    if at(flags, i):
        move(source, sink, i)


def for_item(item: Any, body: Any) -> None:
    call(body, item.get_id(0))


def blank(source: Any) -> Any:
    """Zeros in the type of an element."""
    return result_of(at, source, int64(0))


def zeros(dtypes: Any) -> Any:
    if not isinstance(dtypes, tuple):
        return dtypes.type(0)
    return () if len(dtypes) == 0 else (zeros(dtypes[0]), *zeros(dtypes[1:]))


def converted(value: Any, model: Any) -> Any:
    if not isinstance(model, tuple):
        return like(model, value)
    return () if len(model) == 0 else (converted(value[0], model[0]), *converted(value[1:], model[1:]))


def have_one_shape(x: Any, y: Any) -> bool:
    if not isinstance(x, tuple) or not isinstance(y, tuple):
        return isinstance(x, np.generic) and isinstance(y, np.generic)
    return len(x) == len(y) and (len(x) == 0 or (have_one_shape(x[0], y[0]) and have_one_shape(x[1:], y[1:])))


def common(x: Any, y: Any) -> Any:
    """`x` in a type that can hold `y` too."""
    if not have_one_shape(x, y):
        refuse(f"the elements must have a common type, but they are {(x, y)}")
    if isinstance(x, tuple):
        return () if len(x) == 0 else (common(x[0], y[0]), *common(x[1:], y[1:]))
    return x if x.dtype == y.dtype else promote(x, y)[0]


def common_blank(one: Any, other: Any) -> Any:
    return common(blank(one), blank(other))


def new_columns(model: Any, length: int) -> Any:
    if not isinstance(model, tuple):
        return np.empty(length, model.dtype)
    return () if len(model) == 0 else (new_columns(model[0], length), *new_columns(model[1:], length))


def private_columns(model: Any, length: int) -> Any:
    if not isinstance(model, tuple):
        return private(length, model.dtype)
    return () if len(model) == 0 else (private_columns(model[0], length), *private_columns(model[1:], length))


def holds(test: Any, *arguments: Any) -> bool:
    """The answer of a user's test or comparison."""
    answer = call(test, *arguments)
    if not isinstance(answer, np.generic):
        refuse(f"a test or a comparison must give a bool, not {answer}")
    return bool(answer)


def precedes(x: Any, y: Any) -> Any:
    """NumPy's order, in which NaN is last. Tuples go by their first items that differ."""
    if not have_one_shape(x, y):
        refuse(f"cannot compare {x} with {y}")
    if not isinstance(x, tuple):
        return searching.precedes(x, y)
    if len(x) <= 1:
        return len(x) == 1 and precedes(x[0], y[0])
    return precedes(x[0], y[0]) | (not precedes(y[0], x[0])) & precedes(x[1:], y[1:])


def flipped(less: Any, x: Any, y: Any) -> bool:
    return holds(less, y, x)


def by_key(less: Any, x: Any, y: Any) -> bool:
    return holds(less, x[0], y[0])


def spread(function: Any, pair: Any) -> Any:
    return call(function, pair[0], pair[1])
