"""`size=`, and parameters that are arrays."""

from typing import Any

import numpy as np

from ..intrinsics import independent, unchecked


def shape_of(size: Any, parameters: tuple[Any, ...]) -> Any:
    """None if one number is wanted."""
    shape = size
    for parameter in parameters:
        if size is None and isinstance(parameter, np.ndarray):
            shape = parameter.shape if shape is None else np.broadcast_shapes(shape, parameter.shape)
    return shape


def spread(parameters: tuple[Any, ...], shape: tuple[int, ...]) -> tuple[Any, ...]:
    """Each array becomes a vector with an element for each of `shape`."""
    flat: tuple[Any, ...] = ()
    for parameter in parameters:
        is_array = isinstance(parameter, np.ndarray)
        flat = (*flat, np.broadcast_to(parameter, shape).flatten() if is_array else parameter)
    return flat


@unchecked
def at(parameters: tuple[Any, ...], position: int) -> tuple[Any, ...]:
    values: tuple[Any, ...] = ()
    for parameter in parameters:
        values = (*values, parameter[position] if isinstance(parameter, np.ndarray) else parameter)
    return values


@unchecked
def sample(draw: Any, dtype: Any, size: Any, *parameters: Any) -> Any:
    """`draw(*parameters)`, once or for each element in order."""
    shape = shape_of(size, parameters)
    if shape is None:
        return dtype(draw(*parameters))
    out = np.empty(shape, dtype)
    flat, parameters = out.reshape(out.size), spread(parameters, out.shape)
    for i in range(len(flat)):
        flat[i] = draw(*at(parameters, i))
    return out


@unchecked
def transform(function: Any, base: tuple[Any, Any], size: Any, *parameters: Any) -> Any:
    """As `sample`, for a function of one draw. `base` can make one of those, and fill a vector with them."""
    draw, fill = base
    shape = shape_of(size, parameters)
    if shape is None:
        return function(draw(), *parameters)
    out = np.empty(shape)
    flat, parameters = out.reshape(out.size), spread(parameters, out.shape)
    fill(flat)
    if function is not unchanged:
        for i in independent(len(flat)):
            flat[i] = function(flat[i], *at(parameters, i))
    return out


def unchanged(x: float) -> float:
    return x


def require_that(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def leading_axes(size: Any) -> Any:
    """For a distribution of vectors."""
    return () if size is None else size if isinstance(size, tuple) else (size,)
