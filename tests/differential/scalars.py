"""The oracle's numbers: CPython's own, with a type that says how results wrap and round.

Comparisons, truth and indexing are Python's.
"""

import math
import operator
from ctypes import c_float
from functools import cache

import numpy as np

from . import rules


class Options:
    """Those of the program that is running."""

    promotion = "numba"
    error_model = "python"


class Number:
    __slots__ = ()


class Integer(Number, int):
    __slots__ = ()

    def __new__(cls, value):
        return int.__new__(cls, (int(value) - cls.least & cls.mask) + cls.least)

    def __neg__(self):
        return _result(rules.arithmetic, self, self)(-int(self))

    def __invert__(self):
        return _result(rules.arithmetic, self, self)(~int(self))

    def __abs__(self):
        return type(self)(abs(int(self)))


class Float(Number, float):
    __slots__ = ()

    def __neg__(self):
        return type(self)(-float(self))

    def __abs__(self):
        return type(self)(abs(float(self)))


class Float64(Float):
    __slots__ = ()
    name = "float64"


class Float32(Float):
    __slots__ = ()
    name = "float32"

    def __new__(cls, value):
        if isinstance(value, int) and abs(int(value)) > 2**53:  # Going through a float64 would round twice.
            value = np.array(int(value)).astype(np.float32).item()
        return float.__new__(cls, c_float(value).value)


class Float16(Float):
    __slots__ = ()
    name = "float16"

    def __new__(cls, value):
        return float.__new__(cls, np.float16(float(value)))


def _integer_class(name):
    info = np.iinfo(name)
    return type(
        name, (Integer,), {"__slots__": (), "name": name, "least": info.min, "mask": 2**info.bits - 1}
    )


CLASSES = {kind.name: kind for kind in (Float64, Float32, Float16, *map(_integer_class, rules.INTEGERS))}
Int64 = CLASSES["int64"]


def name_of(kind):
    return kind.name if issubclass(kind, Number) else kind.__name__


@cache
def _class(rule, x, y, promotion):
    return CLASSES[rule(name_of(x), name_of(y), promotion)]


def _result(rule, x, y):
    return _class(rule, type(x), type(y), Options.promotion)


def _define(name, apply):
    def forward(x, y):
        return apply(x, y) if isinstance(y, (int, float)) else NotImplemented

    setattr(Number, f"__{name}__", forward)
    setattr(Number, f"__r{name}__", lambda y, x: apply(x, y))


def _arithmetic(on_integers, on_floats=None, rule=rules.arithmetic):
    """Integers are combined exactly, and then wrap."""

    def apply(x, y):
        kind = _class(rule, type(x), type(y), Options.promotion)
        if issubclass(kind, Float):
            return kind(on_floats(kind(x), kind(y)))
        return kind(on_integers(x, y))

    return apply


def _dividing(ufunc):
    def divide(x, y):
        if y == 0 and Options.error_model == "python":
            raise ZeroDivisionError
        scalar = getattr(np, x.name)
        return float(ufunc(scalar(x), scalar(y)))

    return divide


_divide = _arithmetic(None, _dividing(operator.truediv), rules.quotient)


def _true_divide(x, y):
    if y == 0 and isinstance(x, int) and isinstance(y, int) and Options.error_model != "numpy":
        raise ZeroDivisionError
    return _divide(x, y)


def _comparing(compare):
    """CPython would negate a large integer, with the operator that wraps."""
    return lambda x, y: compare(x, int(y) if isinstance(y, Integer) else y)


for _name in "lt", "le", "eq", "ne", "gt", "ge":
    setattr(Float, f"__{_name}__", _comparing(getattr(float, f"__{_name}__")))
for _name in "add", "sub", "mul", "and", "or", "xor", "pow":
    _define(_name, _arithmetic(getattr(int, f"__{_name}__"), getattr(float, f"__{_name}__", None)))
_define("floordiv", _arithmetic(int.__floordiv__, _dividing(operator.floordiv)))
_define("mod", _arithmetic(int.__mod__, _dividing(operator.mod)))
_define("truediv", _true_divide)
_define("lshift", _arithmetic(lambda x, count: int(x) << min(int(count), 64), rule=rules.shifted))
_define("rshift", _arithmetic(lambda x, count: int(x) >> min(int(count), 64), rule=rules.shifted))


def extreme(choose):
    return lambda x, y: _result(rules.common, x, y)(choose(x, y))


def to_integer(x):
    if isinstance(x, float) and not (math.isnan(x) or -(2**63) <= x < 2**63):
        raise OverflowError
    return x if type(x) is CLASSES["uint64"] else Int64(x)


def to_float(x):
    return x if isinstance(x, Float) else Float64(x)


def real_function(ufunc):
    """With more digits than the result has, so that it is rounded once."""

    def apply(x):
        x = to_float(x)
        return type(x)(float(ufunc(np.float64(x) if ufunc is np.sqrt else np.longdouble(float(x)))))

    return apply
