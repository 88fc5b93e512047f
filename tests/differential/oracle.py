"""Runs a program's text in CPython. Nothing here, nor in what it imports, comes from Treadle.

A work-item with barriers is a generator, and a barrier is its `yield`.
"""

import math
import operator
import re
from types import SimpleNamespace

import numpy as np

from .arrays import Array, elementwise, plain, typed
from .scalars import CLASSES, Int64, Options, extreme, real_function, to_float, to_integer

FAILURES = (IndexError, ValueError, ZeroDivisionError, OverflowError, AssertionError, UnboundLocalError)


class Unordered(Exception):
    """Its arguments are the failures of work-items, of which any one may be reported."""


class AtomicRef:
    def __init__(self, array, index):
        self.array, self.index = array, index
        self.load()

    def load(self):
        return self.array[self.index]

    def exchange(self, value):
        old, self.array[self.index] = self.load(), value
        return old


def _define_update(name, combine):
    def update(self, value):
        return self.exchange(combine(self.load(), self.array.element(value)))

    setattr(AtomicRef, f"fetch_{name}", update)


for _name in "add", "sub", "and", "or", "xor":
    _define_update(_name, getattr(operator, f"__{_name}__"))
_define_update("min", min)
_define_update("max", max)


class Item:
    """A work-item, and its group too."""

    def __init__(self, ids, sizes, group):
        self.ids, self.sizes, self.group = ids, sizes, group

    def get_id(self, dimension):
        return Int64(self.ids[dimension])

    get_global_id = get_id

    def get_global_range(self, dimension):
        return Int64(self.sizes[dimension])

    def get_group(self):
        return self

    def get_local_linear_id(self):
        return Int64(np.ravel_multi_index(self.ids, self.group, mode="wrap"))

    def get_local_linear_range(self):
        return Int64(math.prod(self.group))

    def get_group_id(self, dimension):
        return Int64(self.ids[dimension] // self.group[dimension])


def _decorator(**options):
    return lambda function: function


def _range(*bounds):
    return map(Int64, range(*bounds))


def _zeros(shape, kind, **options):
    return Array(np.zeros(shape, kind.name))


_NAMES = {
    **CLASSES,
    "range": _range,
    "enumerate": lambda items: ((Int64(place), item) for place, item in enumerate(items)),
    "len": lambda items: Int64(len(items)),
    "min": extreme(min),
    "max": extreme(max),
    "int": to_integer,
    "float": to_float,
    "round": lambda x: to_integer(float(np.rint(x))),
    "joined": lambda value, kind: kind(value),
    "AtomicRef": AtomicRef,
    "PrivateArray": _zeros,
    "CHECKS": True,
    **dict.fromkeys(("kernel", "device_func", "njit", "parallel_jit"), _decorator),
    "math": SimpleNamespace(
        isnan=math.isnan,
        **{name: real_function(getattr(np, name)) for name in ("sqrt", "exp", "log", "sin", "tanh")},
    ),
    "np": SimpleNamespace(
        zeros=_zeros,
        array=lambda items: Array(np.array(items, items[0].name)),
        floor=real_function(np.floor),
        where=lambda test, x, y: Array(np.where(*plain((test, x, y)))),
        minimum=elementwise(np.minimum),
        maximum=elementwise(np.maximum),
    ),
}


def _runnable(text):
    text = re.sub(r"group_barrier\(group\)", "yield", text)
    text = re.sub(r"= (across\()", r"= yield from \1", text)
    # Each trip of a grid-stride loop or a parallel one runs whatever the others raise.
    text = re.sub(r"for i in range\(first, .*", r"\g<0>\n      with attempt:", text)
    loop = r"^    for (\w+) in prange(\(.*\)):\n((?:     .*\n)+)"
    trips = r"    for \1 in range\2:\n      with attempt:\n\3    attempt.end()\n"
    return re.sub(loop, trips, text, flags=re.MULTILINE)


class Attempts:
    """Gathers the failures of work that has no order."""

    def __init__(self):
        self.failures = []

    def __enter__(self):
        pass

    def __exit__(self, kind, error, traceback):
        if isinstance(error, FAILURES):
            self.failures.append(error)
            return True

    def end(self):
        failures, self.failures = self.failures, []
        if failures:
            raise Unordered(*failures)


class Oracle:
    def __init__(self, program):
        self.program, self.attempt = program, Attempts()
        names = _NAMES | {"attempt": self.attempt}
        exec(_runnable(program.text), names)
        self.function = names["f"]

    def run(self, call, values):
        Options.promotion, Options.error_model = self.program.promotion, self.program.error_model
        values = [typed(value) for value in values]
        with np.errstate(all="ignore"):
            if not call.sizes:
                return plain(self.function(*values))
            for group in self._groups(call):
                self._run_group(call, group, values)
            return self.attempt.end()

    @staticmethod
    def _groups(call):
        groups = {}
        for ids in np.ndindex(call.sizes):
            key = tuple(map(operator.floordiv, ids, call.group))
            groups.setdefault(key, []).append(Item(ids, call.sizes, call.group))
        return groups.values()

    def _run_group(self, call, items, values):
        if call.local:
            values = [Array(np.zeros(*call.local)), *values]
        waiting = []
        for item in items:
            with self.attempt:
                waiting.append(self.function(item, *values))
        while waiting := list(filter(None, waiting)):
            for position, work in enumerate(waiting):
                waiting[position] = None
                with self.attempt:
                    waiting[position] = None if next(work, "ended") else work
