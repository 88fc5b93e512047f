"""What can be found by name: objects in modules, and the variables that a function reads."""

import dis
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

# The second is what `multiprocessing` calls the script in the processes that it spawns.
SCRIPTS = ("__main__", "__mp_main__")


def find(module: str, qualname: str) -> Any:
    """None if there is no such thing. It imports nothing."""
    found: Any = sys.modules.get(module)
    for part in qualname.split("."):
        found = getattr(found, part, None)
    return found


def is_importable(named: Any) -> bool:
    """Whether another process is to get a function or a class by importing its module."""
    module = getattr(named, "__module__", None) or ""
    by_value = (f"{package}." for package in cloudpickle.list_registry_pickle_by_value())
    return (
        module not in SCRIPTS
        and getattr(sys.modules.get(module), "__spec__", None) is not None
        and not f"{module}.".startswith(tuple(by_value))
        and find(module, getattr(named, "__qualname__", "")) is named
    )


@lru_cache(1024)
def names_in(code: CodeType) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The globals, and all the names, that `code` and the code inside it use."""
    loads = ("LOAD_GLOBAL", "LOAD_NAME", "DELETE_GLOBAL")
    variables, names = (
        {it.argval for it in dis.get_instructions(code) if it.opname in loads},
        {*code.co_names},
    )
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            variables.update(names_in(inner)[0])
            names.update(names_in(inner)[1])
    return tuple(sorted(variables)), tuple(sorted(names))


def globals_of(function: FunctionType) -> dict[str, Any]:
    namespace = function.__globals__
    return {name: namespace[name] for name in names_in(function.__code__)[0] if name in namespace}


def cells_of(function: FunctionType) -> dict[int, Any]:
    """The closure variables that have values, by position."""
    contents = {}
    for position, cell in enumerate(function.__closure__ or ()):
        with suppress(ValueError):
            contents[position] = cell.cell_contents
    return contents


def reach(function: FunctionType) -> Iterator[Any]:
    """What `function` may refer to: its variables, the builtins, and what is in those that are namespaces."""
    names, seen = names_in(function.__code__)[1], set()
    pending = [
        function,
        sys.modules["builtins"],
        *globals_of(function).values(),
        *cells_of(function).values(),
    ]
    pending += [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    for found in pending:
        if id(found) not in seen:
            seen.add(id(found))
            yield found
            if isinstance(found, ModuleType | type):
                pending += [vars(found)[name] for name in names if name in vars(found)]
            elif isinstance(found, tuple):
                pending += found
