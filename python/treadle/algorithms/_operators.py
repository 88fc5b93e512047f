"""What stands for every function that Python makes from one `def` or `lambda`."""

from dataclasses import dataclass, field
from functools import lru_cache
from types import CellType, CodeType, FunctionType
from typing import Any

import numpy as np

from .._functions import DeviceFunction
from .._native import Strided


def prototype(function: FunctionType, are_passed: list[bool]) -> tuple[DeviceFunction, str]:
    """A copy without the defaults and closure variables that each call passes, and the names of those."""
    code, cells, names = function.__code__, [], []
    for name, cell, is_passed in zip(code.co_freevars, function.__closure__ or (), are_passed, strict=True):
        names += [name] * is_passed
        cells.append(CellType() if is_passed or cell == CellType() else CellType(cell.cell_contents))
    names += code.co_varnames[code.co_argcount - len(function.__defaults__ or ()) : code.co_argcount]
    names += function.__kwdefaults__ or ()
    copy = FunctionType(code, function.__globals__, closure=tuple(cells))
    return DeviceFunction(copy, None, {}), " ".join(names)


def shared(function: FunctionType) -> FunctionType:
    """For a function that cloudpickle has loaded, one with the same code and globals as its earlier copies.

    The globals that each load makes anew become defaults, so that they are passed.
    """
    from .._pickling.names import globals_of, is_importable

    def is_passed(value: object) -> bool:
        if isinstance(value, FunctionType):
            return not is_importable(value)
        return isinstance(value, int | float | complex | str | tuple | np.generic | np.ndarray | Strided)

    code, variables = function.__code__, globals_of(function)
    file = function.__globals__.get("__file__", code.co_filename)
    passed = {name: variables.pop(name) for name in [*variables] if is_passed(variables[name])}
    identities = tuple((name, id(value)) for name, value in variables.items())
    first = _first(_Source(code, file, identities, tuple(passed), {"__file__": file, **variables}))
    copy = FunctionType(first.code, first.namespace, None, function.__defaults__, function.__closure__)
    copy.__kwdefaults__ = (function.__kwdefaults__ or {}) | passed
    return copy


@dataclass(frozen=True)
class _Source:
    code: CodeType
    file: str
    identities: tuple[tuple[str, int], ...]
    passed: tuple[str, ...]
    namespace: dict[str, Any] = field(compare=False)


@lru_cache(256)
def _first(source: _Source) -> _Source:
    """Of those that are equal."""
    return source
