"""The oracle's arrays: NumPy's, whose elements are the oracle's numbers."""

import operator

import numpy as np

from . import rules
from .scalars import CLASSES, Float16, Int64, Options, name_of

_ELEMENTS = {np.dtype(name): kind for name, kind in (CLASSES | {"bool": bool, "complex128": complex}).items()}


def typed(value):
    """What the oracle holds for something of NumPy's."""
    return Array(value) if type(value) is np.ndarray else _ELEMENTS[value.dtype](value.item())


def plain(value):
    if type(value) is Array:
        return value.data
    if type(value) is Float16:
        return np.float16(value)
    return tuple(map(plain, value)) if type(value) is tuple else value


def _key(key):
    for index in key if type(key) is tuple else (key,):
        if type(index) is CLASSES["uint64"] and index >= 2**63:
            raise IndexError  # NumPy has an OverflowError for it.
    return plain(key)


def _type(value):
    return value.data.dtype.name if type(value) is Array else name_of(type(value))


def _converted(value, name):
    return value.data.astype(name) if type(value) is Array else np.dtype(name).type(CLASSES[name](value))


class Array:
    def __init__(self, data):
        self.data, self.element = data, _ELEMENTS[data.dtype]

    def __len__(self):
        return len(self.data)

    def __iter__(self):
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, key):
        found = self.data[_key(key)]
        return Array(found) if type(found) is np.ndarray else self.element(found)

    def __setitem__(self, key, value):
        # The copy is what NumPy means by an assignment between views that overlap.
        self.data[_key(key)] = value.data.copy() if type(value) is Array else self.element(value)

    def __lt__(self, other):
        return Array(self.data < other)

    def __gt__(self, other):
        return Array(self.data > other)

    def __neg__(self):
        return Array(-self.data)

    def __abs__(self):
        return Array(abs(self.data))

    @property
    def shape(self):
        return tuple(map(Int64, self.data.shape))

    @property
    def T(self):
        return Array(self.data.T)

    @property
    def flat(self):
        return map(typed, self.data.flat)

    def astype(self, kind):
        return Array(self.data.astype(kind.name))


def elementwise(function):
    def apply(x, y):
        name = rules.elementwise(_type(x), _type(y), Options.promotion)
        return Array(function(_converted(x, name), _converted(y, name)))

    return apply


def _define_operator(name):
    apply = elementwise(getattr(operator, f"__{name}__"))

    def in_place(x, y):
        result = apply(x, y).data
        if result.shape != x.data.shape:
            raise ValueError
        x.data[...] = result
        return x

    setattr(Array, f"__{name}__", apply)
    setattr(Array, f"__r{name}__", lambda y, x: apply(x, y))
    setattr(Array, f"__i{name}__", in_place)


def _define_method(name):
    setattr(Array, name, lambda self, **options: typed(getattr(self.data, name)(**options)))


for _name in "add", "sub", "mul", "truediv", "floordiv", "mod", "and", "or", "xor":
    _define_operator(_name)
for _name in "sum", "min", "max", "argmin", "argmax", "any", "cumsum", "copy":
    _define_method(_name)
