"""`portable`."""

from collections.abc import Callable
from functools import update_wrapper
from types import FunctionType
from typing import Any, Generic, ParamSpec, TypeVar

from ._source import remember_file

_P = ParamSpec("_P")
_R = TypeVar("_R")


class portable(Generic[_P, _R]):
    """A plain Python function that is pickled as a compiled one is: with its source and overloads.

    A worker that lacks the source can then compile the lambdas and functions that it defines or refers to.
    """

    __qualname__: str
    __wrapped__: Callable[_P, _R]

    def __init__(self, function: Callable[_P, _R], /) -> None:
        if not isinstance(function, FunctionType):
            raise TypeError(f"`portable` takes a `def` or a lambda, not {type(function).__name__}")
        remember_file(function)
        update_wrapper(self, function)

    def __call__(self, /, *args: _P.args, **kwargs: _P.kwargs) -> _R:
        return self.__wrapped__(*args, **kwargs)

    def __reduce__(self) -> str | tuple[Any, ...]:
        from ._pickling import Snapshot
        from ._pickling.names import is_importable

        return self.__qualname__ if is_importable(self) else (portable, (Snapshot(self.__wrapped__),))
