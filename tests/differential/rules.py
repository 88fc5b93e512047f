"""The types of results, as docs/language.md and docs/arrays.md give them.

A type is the name of a dtype, or else "int" or "float" for a literal.
"""

from functools import cache

import numpy as np

INTEGERS = ("int64", "int32", "int16", "int8", "uint64", "uint32", "uint16", "uint8")
FLOATS = ("float64", "float32", "float16")
LITERALS = {"int": "int64", "float": "float64"}


def is_integer(name):
    return "int" in name


@cache
def common(x, y, promotion):
    """Where paths join, and of `min` and `max`."""
    if promotion == "numpy" and (x in LITERALS) != (y in LITERALS):
        literal, other = (x, y) if x in LITERALS else (y, x)
        return "float64" if literal == "float" and is_integer(other) else other
    name = np.promote_types(LITERALS.get(x, x), LITERALS.get(y, y)).name
    return "int64" if is_integer(x) and is_integer(y) and not is_integer(name) else name


@cache
def arithmetic(x, y, promotion):
    if promotion == "numba" and is_integer(x) and is_integer(y):
        return "uint64" if x.startswith("u") and y.startswith("u") else "int64"
    return common(x, y, promotion)


def shifted(x, count, promotion):
    return arithmetic(x, x if promotion == "numba" else count, promotion)


def quotient(x, y, promotion):
    return "float64" if is_integer(x) and is_integer(y) else common(x, y, promotion)


def elementwise(x, y, promotion):
    """Of an operator on arrays."""
    if promotion == "numba" and is_integer(x) != is_integer(y):
        floating = y if is_integer(x) else x
        return LITERALS.get(floating, floating)
    return common(x, y, promotion)
