"""NumPy's functions that make an array."""

import math
from typing import Any

import numpy as np

from treadle import prange

from .arrays import write
from .intrinsics import (
    Lazy,
    allocate,
    elementwise,
    float64,
    int64,
    is_c_order,
    is_fortran_order,
    overload,
    overload_method,
    promote,
    refuse,
    require,
    result_of,
    unchecked,
    unify,
    with_shape,
)
from .shapes import as_shape, is_contiguous

MOST_BYTES = 2**62


def new(shape: Any, dtype: Any, order: str, is_zeroed: bool) -> Any:
    extents, element = as_shape(shape), np.dtype(np.float64 if dtype is None else dtype)
    # A float cannot wrap around.
    size, signs = float64(element.itemsize), int64(0)
    for extent in extents:
        size, signs = size * float64(max(extent, 1)), signs | extent
    if signs < 0:
        raise ValueError("negative dimensions are not allowed")
    if (extents[0] > MOST_BYTES // max(element.itemsize, 1)) if len(extents) == 1 else (size > MOST_BYTES):
        raise ValueError("array is too big: its size in bytes does not fit in an integer")
    if order == "F":
        return allocate(extents[::-1], element, is_zeroed).T
    if order != "C":
        refuse(f"a new array's order must be 'C' or 'F', not '{order}'")
    return allocate(extents, element, is_zeroed)


@overload("numpy.empty")
def empty(shape: Any, dtype: Any = None, order: str = "C") -> Any:
    return new(shape, dtype, order, False)


@overload("numpy.zeros")
def zeros(shape: Any, dtype: Any = None, order: str = "C") -> Any:
    return new(shape, dtype, order, True)


@overload("numpy.ones")
def ones(shape: Any, dtype: Any = None, order: str = "C") -> Any:
    return full(shape, 1.0, dtype, order)


@overload("numpy.full")
def full(shape: Any, fill_value: Any, dtype: Any = None, order: str = "C") -> Any:
    result = empty(shape, dtype_of(fill_value) if dtype is None else dtype, order)
    result[...] = fill_value
    return result


def order_of(model: Any, order: str) -> str:
    if order not in ("K", "A"):
        return order
    return "F" if isinstance(model, np.ndarray) and is_fortran_order(model) else "C"


def new_like(model: Any, dtype: Any, order: str, shape: Any, is_zeroed: bool) -> Any:
    extents = shape_of(model) if shape is None else shape
    return new(extents, dtype_of(model) if dtype is None else dtype, order_of(model, order), is_zeroed)


@overload("numpy.empty_like")
def empty_like(a: Lazy, dtype: Any = None, order: str = "K", *, shape: Any = None) -> Any:
    return new_like(a, dtype, order, shape, False)


@overload("numpy.zeros_like")
def zeros_like(a: Lazy, dtype: Any = None, order: str = "K", *, shape: Any = None) -> Any:
    return new_like(a, dtype, order, shape, True)


@overload("numpy.ones_like")
def ones_like(a: Lazy, dtype: Any = None, order: str = "K", *, shape: Any = None) -> Any:
    return full_like(a, 1, dtype, order, shape=shape)


@overload("numpy.full_like")
def full_like(a: Lazy, fill_value: Any, dtype: Any = None, order: str = "K", *, shape: Any = None) -> Any:
    result = new_like(a, dtype, order, shape, False)
    result[...] = fill_value
    return result


def is_sequence(x: object) -> bool:
    return isinstance(x, (tuple, list, range))


def shape_of(x: Any) -> tuple[int, ...]:
    """The shape of a number, of an array, or of nested sequences if they are like their first items."""
    if not is_sequence(x):
        return x.shape if isinstance(x, np.ndarray) else ()
    if isinstance(x, tuple) and len(x) == 0:
        return (0,)
    return (len(x), *(shape_of_item(x) if len(x) > 0 else result_of(shape_of_item, x)))


def shape_of_item(items: Any) -> tuple[int, ...]:
    return shape_of(items[0])


def dtype_of(x: Any) -> Any:
    return x.dtype if isinstance(x, np.ndarray) else result_of(sample, x).dtype


def sample(x: Any) -> Any:
    """A number of a type that holds all of those in `x`."""
    if isinstance(x, np.ndarray):
        return x[(0,) * x.ndim]
    if isinstance(x, (list, range)):
        return sample(x[0])
    if not isinstance(x, tuple):
        require(isinstance(x, np.generic))
        return x.dtype.type(x)
    if len(x) == 0:
        return float64(0)
    found = sample(x[0])
    for item in x[1:]:
        found = found if isinstance(item, type(found)) else unify(found, sample(item))[0]
    return found


@unchecked
def put_nested(target: Any, source: Any) -> None:
    if shape_of(source) != target.shape:
        raise ValueError("cannot make an array of sequences that have different lengths")
    if isinstance(source, np.ndarray):
        return write(target, source)
    require(is_sequence(source))
    for position, item in enumerate(source):
        if target.ndim == 1 and isinstance(item, np.generic):
            target[position] = item
        else:
            put_nested(target[position, ...], item)


@overload("numpy.array")
def array(object: Lazy, dtype: Any = None, *, order: str = "K") -> Any:
    result = new_like(object, dtype, order, None, False)
    if is_sequence(object):
        put_nested(result, object)
    elif result.ndim == 0:
        result[()] = object
    elif is_fortran_order(result):
        write(result.T, object.T)
    else:
        write(result, object)
    return result


@overload("numpy.copy")
def copy(a: Lazy, order: str = "K") -> Any:
    return array(a, order=order)


@overload_method("copy")
def copy_method(a: Lazy, order: str = "C") -> Any:
    require(isinstance(a, np.ndarray))
    return array(a, order=order)


@overload_method("flatten")
def flatten(a: Lazy, order: str = "C") -> Any:
    require(isinstance(a, np.ndarray))
    return with_shape(array(a.T if order_of(a, order) == "F" else a, order="C"), (a.size,))


def needs_copy(a: Any, dtype: Any) -> bool:
    return not isinstance(a, np.ndarray) or (dtype is not None and a.dtype != dtype)


@overload("numpy.asarray", "numpy.asanyarray")
def asarray(a: Any, dtype: Any = None) -> Any:
    return array(a, dtype) if needs_copy(a, dtype) else a


@overload("numpy.ascontiguousarray")
def ascontiguousarray(a: Any, dtype: Any = None) -> Any:
    if needs_copy(a, dtype):
        return np.atleast_1d(array(a, dtype, order="C"))
    if is_c_order(a):
        return np.atleast_1d(a)
    return np.atleast_1d(with_shape(a, a.shape) if is_contiguous(a) else array(a, order="C"))


@overload("numpy.asfortranarray")
def asfortranarray(a: Any, dtype: Any = None) -> Any:
    return ascontiguousarray(asarray(a).T, dtype).T


@overload("numpy.arange")
@unchecked
def arange(start: Any, stop: Any = None, step: Any = None, dtype: Any = None) -> Any:
    if stop is None:
        return arange(0, start, step, dtype)
    if step is None:
        return arange(start, stop, 1, dtype)
    if step == 0:
        raise ZeroDivisionError("the step of arange cannot be zero")
    if isinstance(start, int) and isinstance(stop, int) and isinstance(step, int):
        start, step = int64(start), int64(step)
        count = len(range(start, stop, step))
    else:
        start, step = float64(start), float64(step)
        count = math.ceil(max((float64(stop) - start) / step, 0.0))
    result = empty(count, start.dtype if dtype is None else dtype)
    # As in NumPy, the first two numbers in the result's type decide the rest.
    first = result.dtype.type(start)
    rise = result.dtype.type(start + step) - first
    for i in prange(len(result)):
        result[i] = first + result.dtype.type(i) * rise
    return result


@overload("numpy.linspace")
@unchecked
def linspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True, *, dtype: Any = None) -> Any:
    require(isinstance(num, int))
    if num < 0:
        raise ValueError(f"the number of samples, {num}, must not be negative")
    start, stop = promote(start * float64(1), stop * float64(1))
    result = empty(num, start.dtype)
    step = (stop - start) / float64(max(int64(num) - bool(endpoint), 1))
    for i in prange(len(result)):
        result[i] = float64(i) * step + start
    if endpoint and num > 1:
        result[len(result) - 1] = stop
    if dtype is not None and np.dtype(dtype).kind in "iu":
        return np.floor(result).astype(dtype)
    return asarray(result, dtype)


@overload("numpy.logspace")
def logspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True, base: Any = 10.0) -> Any:
    result = linspace(start, stop, num, endpoint)
    write(result, elementwise(np.power, base, result))
    return result


@overload("numpy.eye")
def eye(N: int, M: Any = None, k: int = 0, dtype: Any = None) -> Any:
    require(isinstance(k, int))
    result = zeros((N, N if M is None else M), dtype)
    corner = result[-max(int64(k), -len(result)) :] if k < 0 else result[:, k:]
    for i in range(min(corner.shape)):
        corner[i, i] = 1
    return result


@overload("numpy.identity")
def identity(n: int, dtype: Any = None) -> Any:
    return eye(n, dtype=dtype)
