"""Names that Treadle lacks.

They can be imported and used in declarations, so that a program runs if it needs only the rest of a
library. They fail by name when a kernel that uses them is compiled, and when they are called for a result.
"""

import linecache
import sys
from collections.abc import Mapping
from functools import cache, partial, update_wrapper
from traceback import walk_stack
from types import FunctionType
from typing import Any, NoReturn, Self

from .. import types
from .._functions import DeviceFunction
from .._native import register_overload
from .._scheduler import is_in_kernel
from ..errors import NumbaWarning, TypingError, UnsupportedError

_JIT = {"dpjit", "jit", "njit"}
# Wherever these are called, they give a decorator or a type.
_DECLARING = _JIT | {"cfunc", "deferred_type", "guvectorize", "jitclass", "optional", "stencil", "vectorize"}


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
            return self._decorate(function, kwargs)
        if not (self.__name__ in _DECLARING or ".types." in self.name or _is_declaring()):
            self._refuse()
        if callable(function) and not isinstance(function, types.Type):
            # Under a new name, since a call of a decorated class is no declaration.
            return lacking(f"{self.name}({getattr(function, '__name__', '...')})")
        return partial(self, **kwargs) if self.__name__ in _JIT else self

    def _decorate(self, function: FunctionType, options: Mapping[str, object]) -> object:
        if self.__name__ in _JIT:
            return Dispatcher.of(self.name, function, options)
        return _LackingFunction(self.name, function)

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


class Dispatcher(DeviceFunction):
    """What `njit` makes of a function. Kernels can call it, and ignore its options as numba.cuda's do."""

    targetoptions: dict[str, object]
    locals: object
    _message: str

    @classmethod
    def of(cls, path: str, function: FunctionType, options: Mapping[str, object]) -> Self:
        self = cls(function, None, {})
        self.targetoptions = {"nopython": True, **options}
        self.locals = self.targetoptions.pop("locals", {})
        self._message = _message(path, function.__qualname__)
        return self

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if is_in_kernel():
            return self.py_func(*args, **kwargs)
        raise UnsupportedError(f"{self._message}: only kernels can call that function")

    @property
    def nopython_signatures(self) -> list[types.Signature]:
        return []

    @property
    def overloads(self) -> dict[object, object]:
        return {}

    def recompile(self) -> None:
        """It has no code of its own: the kernels that call it hold that."""

    enable_caching = recompile

    def disable_compile(self, val: bool = True) -> None:
        """It is compiled only into kernels."""

    def __getattr__(self, name: str) -> Any:
        if name in ("compile", "parallel_diagnostics", "stats") or name.startswith(("inspect_", "get_")):
            return lacking(f"numba.core.dispatcher.Dispatcher.{name}")
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")


CPUDispatcher = Dispatcher


def _message(path: str, user: str | None) -> str:
    return f"Treadle does not have `{path}`" + (f", which `{user}` needs" if user else "")


def _is_declaring() -> bool:
    """Whether the program is in a decorator's line, or importing a module."""
    frames = [frame for frame, _ in walk_stack(sys._getframe())]
    caller = next(frame for frame in frames if frame.f_globals.get("__package__") != __package__)
    if linecache.getline(caller.f_code.co_filename, caller.f_lineno).lstrip().startswith("@"):
        return True
    return any(frame.f_code.co_filename == "<frozen importlib._bootstrap>" for frame in frames)
