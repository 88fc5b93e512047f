"""What stands for every function that Python makes from one `def` or `lambda`."""

from types import CellType, FunctionType

from .._functions import DeviceFunction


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
