"""`+=` and its like on arrays, with the arithmetic of NumPy's functions."""

from typing import Any

import numpy as np

from .arrays import assign
from .intrinsics import overload, require


def update(array: Any, operand: Any, merge: Any) -> Any:
    require(isinstance(array, np.ndarray))
    assign(array, operand, merge)
    return array


@overload("operator.iadd")
def add(array: Any, operand: Any) -> Any:
    return update(array, operand, np.add)


@overload("operator.isub")
def subtract(array: Any, operand: Any) -> Any:
    return update(array, operand, np.subtract)


@overload("operator.imul")
def multiply(array: Any, operand: Any) -> Any:
    return update(array, operand, np.multiply)


@overload("operator.itruediv")
def divide(array: Any, operand: Any) -> Any:
    return update(array, operand, np.divide)


@overload("operator.ifloordiv")
def floor_divide(array: Any, operand: Any) -> Any:
    return update(array, operand, np.floor_divide)


@overload("operator.imod")
def remainder(array: Any, operand: Any) -> Any:
    return update(array, operand, np.remainder)


@overload("operator.ipow")
def power(array: Any, operand: Any) -> Any:
    return update(array, operand, np.power)


@overload("operator.ilshift")
def left_shift(array: Any, operand: Any) -> Any:
    return update(array, operand, np.left_shift)


@overload("operator.irshift")
def right_shift(array: Any, operand: Any) -> Any:
    return update(array, operand, np.right_shift)


@overload("operator.iand")
def bitwise_and(array: Any, operand: Any) -> Any:
    return update(array, operand, np.bitwise_and)


@overload("operator.ior")
def bitwise_or(array: Any, operand: Any) -> Any:
    return update(array, operand, np.bitwise_or)


@overload("operator.ixor")
def bitwise_xor(array: Any, operand: Any) -> Any:
    return update(array, operand, np.bitwise_xor)
