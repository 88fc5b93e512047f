"""Comparing whole arrays, testing values and choosing among them."""

from typing import Any

import numpy as np

from ..intrinsics import Lazy, elementwise, is_constant, is_expression, overload, refuse, require, select
from .support import common_type

LARGEST_HALF = 65504.0


def as_operand(x: Any) -> Any:
    return x if isinstance(x, np.generic) else np.asarray(x)


@overload("numpy.allclose")
def allclose(a: Lazy, b: Lazy, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Any:
    return np.all(np.isclose(as_operand(a), as_operand(b), rtol, atol, equal_nan))


@overload("numpy.array_equal")
def array_equal(a1: Lazy, a2: Lazy, equal_nan: bool = False) -> Any:
    x, y = as_operand(a1), as_operand(a2)
    if np.ndim(x) != np.ndim(y):
        return False
    return np.shape(x) == np.shape(y) and np.all((x == y) | (bool(equal_nan) & (x != x) & (y != y)))


def finite(x: Any, nan: Any, posinf: Any, neginf: Any) -> Any:
    if isinstance(x, int):
        return x
    if isinstance(x, complex):
        return complex(finite(x.real, nan, posinf, neginf), finite(x.imag, nan, posinf, neginf))
    if isinstance(x, np.float16):
        ends = (LARGEST_HALF if posinf is None else posinf), (-LARGEST_HALF if neginf is None else neginf)
        return np.float16(finite(np.float64(x), nan, *ends))
    most = x.dtype.type(np.finfo(x.dtype).max if posinf is None else posinf)
    least = x.dtype.type(np.finfo(x.dtype).min if neginf is None else neginf)
    return select(x != x, x.dtype.type(nan), select(x == np.inf, most, select(x == -np.inf, least, x)))


@overload("numpy.nan_to_num")
def nan_to_num(x: Lazy, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    result = elementwise(finite, as_operand(x), nan, posinf, neginf)
    if not is_constant(copy):
        refuse("`copy` must be known at compile time")
    if copy or is_expression(x) or not isinstance(x, np.ndarray):
        return result
    x[...] = result
    return x


def chosen_type(choices: Any, default: Any) -> Any:
    first = choices[0] if isinstance(choices[0], np.generic) else choices[0].dtype.type(0)
    is_last = not isinstance(choices, tuple) or len(choices) == 1
    if is_last:
        return np.where(True, first, default).dtype
    return common_type(first.dtype, chosen_type(choices[1:], default))


@overload("numpy.select")
def select_first(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    require(isinstance(condlist, (tuple, list)) and isinstance(choicelist, (tuple, list)))
    if len(condlist) != len(choicelist) or len(condlist) == 0:
        raise ValueError("select needs as many choices as conditions, and at least one")
    shape = np.broadcast_shapes(np.shape(default), np.shape(condlist[0]), np.shape(choicelist[0]))
    for condition, choice in zip(condlist, choicelist, strict=False):
        shape = np.broadcast_shapes(shape, np.shape(condition), np.shape(choice))
    result = np.full(shape, default, chosen_type(choicelist, default))
    for condition, choice in zip(condlist[::-1], choicelist[::-1], strict=False):
        require(condition.dtype.kind == "b")
        result[...] = np.where(condition, choice, result)
    return result


@overload("numpy.putmask")
def putmask(a: Any, /, mask: Any, values: Any) -> None:
    require(isinstance(a, np.ndarray))
    chosen = np.asarray(mask)
    if chosen.size != a.size:
        raise ValueError("putmask: mask and data must be the same size")
    new = values if isinstance(values, np.generic) else np.resize(values, a.shape)
    if isinstance(values, np.generic) or np.asarray(values).size > 0:
        a[...] = np.where(chosen.reshape(a.shape), np.asarray(new, a.dtype), a)


@overload("numpy.iscomplexobj")
def iscomplexobj(x: Lazy) -> bool:
    return bool(as_operand(x).dtype.kind == "c")


@overload("numpy.isrealobj")
def isrealobj(x: Lazy) -> bool:
    return not iscomplexobj(x)


def has_imaginary_part(x: Any) -> Any:
    return isinstance(x, complex) and x.imag != 0


@overload("numpy.iscomplex")
def iscomplex(x: Lazy) -> Any:
    return elementwise(has_imaginary_part, as_operand(x))


@overload("numpy.isreal")
def isreal(x: Lazy) -> Any:
    return np.logical_not(elementwise(has_imaginary_part, as_operand(x)))


@overload("numpy.asarray_chkfinite")
def asarray_chkfinite(a: Any, dtype: Any = None) -> Any:
    array = np.asarray(a, dtype)
    if not np.all(np.isfinite(array)):
        raise ValueError("array must not contain infs or NaNs")
    return array
