"""Teaches kernels new functions, methods and attributes.

An overload is a Python function that takes the types of a call's arguments (see `treadle.types`) and
gives the function to compile. It declines by giving None or raising `TypingError`.

Targets form a tree: "generic" has "cpu" and "gpu" under it, and "gpu" has "cuda", "hip" and "opencl".
The target nearest to the device wins, and then the first registered.
"""

import typing
from collections.abc import Callable, Mapping
from types import FunctionType
from typing import Any, TypeVar

from ._native import Function
from ._njit import Dispatcher, check_function_options
from ._overloads import Overload, Receiver
from ._source import remember_file

__all__ = ["is_jitted", "overload", "overload_attribute", "overload_method", "register_jitable"]

_F = TypeVar("_F", bound=Callable[..., Any])


def overload(
    func: object,
    jit_options: Mapping[str, object] | None = None,
    strict: bool = True,
    inline: object = "never",
    prefer_literal: bool = False,
    *,
    target: str = "generic",
) -> Callable[[_F], _F]:
    """Implements calls of `func`. `strict`, `inline` and `prefer_literal` have no effect."""
    return _registrar("function", func, None, target, jit_options)


def overload_method(
    typ: Receiver,
    attr: str,
    *,
    jit_options: Mapping[str, object] | None = None,
    inline: object = "never",
    prefer_literal: bool = False,
    target: str = "generic",
) -> Callable[[_F], _F]:
    """Implements the method `attr` of a type, or of a class of types such as `types.Array`."""
    return _registrar("method", attr, typ, target, jit_options)


def overload_attribute(
    typ: Receiver,
    attr: str,
    *,
    jit_options: Mapping[str, object] | None = None,
    inline: object = "never",
    prefer_literal: bool = False,
    target: str = "generic",
) -> Callable[[_F], _F]:
    """Implements the attribute `attr` of a type, or of a class of types such as `types.Array`."""
    return _registrar("attribute", attr, typ, target, jit_options)


@typing.overload
def register_jitable(function: _F, /, *, target: str = "generic", **options: object) -> _F: ...
@typing.overload
def register_jitable(*, target: str = "generic", **options: object) -> Callable[[_F], _F]: ...
def register_jitable(function: Any = None, /, *, target: str = "generic", **options: object) -> Any:
    """Lets kernels call a function, which stays a plain Python function. It may be used bare."""

    def register(function: _F) -> _F:
        Overload("function", function, target, Dispatcher(function, None, options)).register()
        return function

    return register if function is None else register(function)


def is_jitted(function: object) -> bool:
    """Whether `function` came from one of Treadle's decorators."""
    return isinstance(function, Function)


def _registrar(
    kind: str, subject: object, receiver: Receiver | None, target: str, options: Mapping[str, object] | None
) -> Callable[[_F], _F]:
    options = dict(options or {})
    check_function_options(options)

    def register(choose: _F) -> _F:
        if not callable(choose):
            raise TypeError(f"an overload must be a function of types, not {type(choose).__name__}")
        if isinstance(choose, FunctionType):
            # The functions that it will give are in its file, which may be edited before it is asked.
            remember_file(choose)
        Overload(kind, subject, target, choose, receiver, options).register()
        return choose

    return register
