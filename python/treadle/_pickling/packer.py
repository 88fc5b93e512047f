"""Writes a parcel. Cloudpickle does classes and modules; functions need their source and overloads too."""

import pickle
import sys
from collections.abc import Callable
from enum import Enum
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from .._functions import Decorated, Picklable
from .._native import Compiled, Function
from .._overloads import REGISTERED, Overload
from .._portable import portable
from .._source import CARRIED_OVERLOADS, Definition, carry_text, text_of
from .names import SCRIPTS, cells_of, find, globals_of, is_importable, names_in, reach


class Packer(cloudpickle.Pickler):  # type: ignore[misc]
    """A function is made bare and then filled, so that functions can refer to each other in circles."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        # Those that compile for their signatures, once all that they call is there.
        self.kernels: list[Decorated] = []
        # By the identity of some globals, the dictionary that is to take their place.
        self._namespaces: dict[int, dict[str, Any]] = {}

    def persistent_id(self, value: object) -> object:
        """The order of a set of strings differs between processes, and a digest must not."""
        if isinstance(value, set | frozenset) and all(type(item) is str for item in value):
            return type(value), sorted(value)
        return None

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Picklable) and not is_importable(value):
            return self._compiled(value)
        if isinstance(value, FunctionType) and not is_importable(value):
            return self._function(value)
        if isinstance(value, portable) and not is_importable(value):
            return portable, (value.__wrapped__,)
        if isinstance(value, tuple) and hasattr(value, "_fields") and not is_importable(type(value)):
            # A method of its class may reach it, and then the class has no `__new__` yet.
            return _bare_tuple, (type(value), tuple(value)), getattr(value, "__dict__", None) or None
        reduced = super().reducer_override(value)
        if reduced is not NotImplemented and isinstance(value, type) and _is_described(value):
            make, arguments, state, _, _, fill = reduced
            bare = (value.__qualname__, _description(value), make, arguments)
            return _bare_class, bare, (fill, state), None, None, _fill_class
        return reduced

    def _compiled(self, compiled: Any) -> tuple[Any, ...]:
        if isinstance(compiled, Decorated) and compiled._is_kernel and compiled not in self.kernels:
            self.kernels.append(compiled)
        return _bare_compiled, (type(compiled), compiled.py_func, compiled._settings), compiled._state()

    def _function(self, function: FunctionType) -> tuple[Any, ...]:
        module = {"__name__": function.__globals__.get("__name__")}
        namespace = self._namespaces.setdefault(id(function.__globals__), module)
        code, reached = function.__code__, [*reach(function)]
        attributes = {name: getattr(function, name) for name in _ATTRIBUTES}
        variables = (globals_of(function), cells_of(function))
        state = (attributes, *variables, _overloads(function, reached), _submodules(reached))
        bare = (code, code.co_filename, text_of(function), function.__name__, namespace)
        return _bare_function, bare, state, None, None, _fill_function


class Unpacker(pickle.Unpickler):
    def persistent_load(self, pid: Any) -> object:
        kind, items = pid
        return kind(items)


def _bare_tuple(cls: type[tuple[Any, ...]], items: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple.__new__(cls, items)


def _bare_compiled(cls: type[Any], function: FunctionType, settings: dict[str, Any]) -> Any:
    native: Any = Compiled if issubclass(cls, Compiled) else Function
    return native.__new__(cls, Definition(function), **settings)


_ATTRIBUTES = ("__qualname__", "__module__", "__doc__", "__defaults__", "__kwdefaults__", "__dict__")


def _bare_function(
    code: CodeType, file: str, text: str | None, name: str, namespace: dict[str, Any]
) -> FunctionType:
    if text is not None:
        carry_text(namespace, file, text)
    namespace.setdefault("__builtins__", vars(sys.modules["builtins"]))
    return FunctionType(
        _in_file(code, file), namespace, name, None, tuple(CellType() for _ in code.co_freevars)
    )


def _in_file(code: CodeType, file: str) -> CodeType:
    """Cloudpickle drops the name, which messages need."""
    constants = tuple(_in_file(it, file) if isinstance(it, CodeType) else it for it in code.co_consts)
    return code.replace(co_filename=file, co_consts=constants)


def _fill_function(function: FunctionType, state: tuple[Any, ...]) -> None:
    attributes, variables, cells, overloads, _ = state
    for name, value in attributes.items():
        setattr(function, name, value)
    function.__globals__.update(variables)
    for position, value in cells.items():
        (function.__closure__ or ())[position].cell_contents = value
    carried = function.__globals__.setdefault(CARRIED_OVERLOADS, [])
    carried += [overload for overload in overloads if overload not in carried]


def _submodules(reached: list[Any]) -> list[ModuleType]:
    """Loading these imports them, as `import scipy.special` did here."""
    return [it for it in reached if isinstance(it, ModuleType) and "." in it.__name__]


def _overloads(function: FunctionType, reached: list[Any]) -> list[Overload]:
    """Those that `function` may need, less those that come with importing their subject."""
    names, identities = names_in(function.__code__)[1], {*map(id, reached)}

    def is_needed(overload: Overload) -> bool:
        if overload.kind != "function":
            return overload.subject in names
        module = getattr(overload.subject, "__module__", None)
        if id(overload.subject) not in identities:
            return module == "_operator"
        return module != overload.choose.__module__ or not is_importable(overload.subject)

    return [*filter(is_needed, function.__globals__.get(CARRIED_OVERLOADS, REGISTERED))]


def _is_described(cls: type) -> bool:
    """Whether a process whose script has the like of this class is to use its own.

    Under `multiprocessing` the arguments are of that one, and so must the results and exceptions be.
    """
    return cls.__module__ in SCRIPTS and issubclass(cls, tuple | Enum | BaseException)


def _description(cls: type) -> str:
    members = {name: it.value for name, it in getattr(cls, "__members__", {}).items()}
    fields = getattr(cls, "_fields", None), getattr(cls, "_field_defaults", None)
    return repr(([base.__name__ for base in cls.__mro__], fields, members))


def _bare_class(name: str, description: str, make: Callable[..., type], arguments: tuple[Any, ...]) -> type:
    own = find("__main__", name)
    return own if isinstance(own, type) and _description(own) == description else make(*arguments)


def _fill_class(cls: type, filling: tuple[Callable[[type, object], object], object]) -> None:
    fill, state = filling
    if cls is not find("__main__", cls.__qualname__):
        fill(cls, state)
