"""Names that Treadle lacks.

They can be imported and used in declarations, so that a program runs if it needs only the rest of a
library. They fail by name when a function that uses them is compiled, and when they are called for a result.
"""

import linecache
import sys
from collections.abc import Callable
from functools import cache, partial, update_wrapper, wraps
from traceback import walk_stack
from types import FunctionType
from typing import Any, NoReturn, Self

from .. import types
from .._native import register_overload
from ..errors import NumbaWarning, TypingError, UnsupportedError

# Wherever these are called, they give a decorator or a type.
_DECLARING = {"cfunc", "deferred_type", "jitclass"}


@cache
def lacking(path: str) -> Any:
    """The object for a dotted name. `except` and warning filters need real classes."""
    module, _, name = path.rpartition(".")
    if name.endswith(("Error", "Warning")):
        return type(name, (TypingError if name.endswith("Error") else NumbaWarning,), {"__module__": module})
    return Lacking(path)


class Lacking(types.Type):
    """Whatever is derived from one in a declaration is lacking too. It is a type, to fit in signatures."""

    def __init__(self, path: str, user: str | None = None) -> None:
        super().__init__(path)
        self.__name__ = self.__qualname__ = path.rpartition(".")[2]
        self._message = _message(path, user)
        register_overload("function", self, "generic", self._refuse)

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise UnsupportedError(self._message)

    __array__ = __enter__ = __exit__ = __float__ = __index__ = __iter__ = __len__ = __setitem__ = _refuse
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = _refuse
    __lt__ = __le__ = __gt__ = __ge__ = _refuse

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        function = getattr(args[0], "py_func", args[0]) if args else None
        if isinstance(function, FunctionType):
            return _LackingFunction(self.name, function)
        if not (self.__name__ in _DECLARING or ".types." in self.name or _is_declaring()):
            self._refuse()
        if callable(function) and not isinstance(function, types.Type):
            # Under a new name, since a call of a decorated class is no declaration.
            return lacking(f"{self.name}({getattr(function, '__name__', '...')})")
        return self

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return lacking(f"{self.name}.{name}")

    def __getitem__(self, key: object) -> Self:
        return self

    def __or__(self, other: object) -> Self:
        return self

    __ror__ = __or__

    def __bool__(self) -> bool:
        return True

    def __instancecheck__(self, instance: object) -> bool:
        return False

    __subclasscheck__ = __instancecheck__

    def __mro_entries__(self, bases: object) -> tuple[type]:
        def construct(cls: type, /, *args: object, **kwargs: object) -> object:
            return self()

        return (type(self.__name__, (), {"__new__": construct}),)

    def __reduce__(self) -> Any:
        return lacking, (self.name,)


class _LackingFunction(Lacking):
    """What a lacking decorator makes of a function. No call of it is a declaration."""

    def __init__(self, path: str, function: FunctionType) -> None:
        super().__init__(path, function.__qualname__)
        update_wrapper(self, function, updated=())
        self.py_func = function

    __call__ = Lacking._refuse

    def __reduce__(self) -> str:
        return self.__qualname__


def deferring(path: str, decorator: Callable[..., Any]) -> Callable[..., Any]:
    """`decorator`, except that a function which Treadle refuses fails only when it is used."""

    def attempt(decorate: Callable[..., Any], function: Any) -> Any:
        try:
            return decorate(function)
        except (TypingError, UnsupportedError) as error:
            if isinstance(error, TypingError) and not _is_importing():
                raise
            refused = _LackingFunction(path, getattr(function, "py_func", function))
            refused._message = str(error)
            return refused

    @wraps(decorator)
    def declare(*args: Any, **options: Any) -> Any:
        if args and callable(args[0]) and not isinstance(args[0], types.Type):
            return attempt(partial(decorator, **options), *args)
        return partial(attempt, decorator(*args, **options))

    return declare


def _message(path: str, user: str | None) -> str:
    return f"Treadle does not have `{path}`" + (f", which `{user}` needs" if user else "")


def _is_declaring() -> bool:
    """Whether the program is in a decorator's line, or importing a module."""
    frames = (frame for frame, _ in walk_stack(sys._getframe()))
    caller = next(frame for frame in frames if frame.f_globals.get("__package__") != __package__)
    return (
        linecache.getline(caller.f_code.co_filename, caller.f_lineno).lstrip().startswith("@")
        or _is_importing()
    )


def _is_importing() -> bool:
    files = (frame.f_code.co_filename for frame, _ in walk_stack(sys._getframe()))
    return "<frozen importlib._bootstrap>" in files
