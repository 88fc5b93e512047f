"""Runs a program's text in CPython. Nothing here, nor in what it imports, comes from Treadle."""

import math
import operator
import re
from contextlib import suppress
from types import SimpleNamespace

import numpy as np

from .arrays import Array, elementwise, plain, typed
from .scalars import CLASSES, Int64, Options, extreme, real_function, to_float, to_integer
from .threads import AtomicRef, Cuda, Item, answers

FAILURES = (IndexError, ValueError, ZeroDivisionError, OverflowError, AssertionError, UnboundLocalError)


class Unordered(Exception):
    """Its arguments are the failures of work-items, of which any one may be reported."""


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
    "same": lambda array: array,
    "AtomicRef": AtomicRef,
    "PrivateArray": _zeros,
    "CHECKS": True,
    **dict.fromkeys(("kernel", "device_func", "njit", "parallel_jit", "cuda_jit"), _decorator),
    "math": SimpleNamespace(
        isnan=math.isnan,
        **{name: real_function(getattr(np, name)) for name in ("sqrt", "exp", "log", "sin", "tanh")},
    ),
    "np": SimpleNamespace(
        zeros=_zeros,
        ndenumerate=lambda array: ((tuple(map(Int64, at)), typed(x)) for at, x in np.ndenumerate(array.data)),
        array=lambda items: Array(np.array(items, items[0].name)),
        floor=real_function(np.floor),
        where=lambda test, x, y: Array(np.where(*plain((test, x, y)))),
        minimum=elementwise(np.minimum),
        maximum=elementwise(np.maximum),
    ),
}


def _runnable(text):
    text = re.sub(r"group_barrier\(group\)|cuda.syncthreads\(\)", "yield", text)
    text = re.sub(r"cuda\.(\w+_sync|syncthreads_\w+|syncwarp)\(", r"yield \g<0>", text)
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
        self.program, self.attempt, self.cuda = program, Attempts(), Cuda()
        self.names = _NAMES | {"attempt": self.attempt, "cuda": self.cuda}
        exec(_runnable(program.text), self.names)
        self.function = self.names["f"]

    def run(self, call, values):
        Options.promotion, Options.error_model = self.program.promotion, self.program.error_model
        values = self.program.bind(map(typed, values), self.names)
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
        memory = self.cuda.memory = call.local and Array(np.zeros(*call.local))
        works = {}
        for place, item in enumerate(items):
            self.cuda.item, own = item, [] if self.program.is_cuda else [item, memory][: 1 + bool(call.local)]
            with self.attempt:
                if work := self.function(*own, *values):
                    works[place] = work
        waiting, going = {}, dict.fromkeys(works)
        while going:
            for place, answer in going.items():
                self.cuda.item = items[place]
                waiting.pop(place, None)
                with self.attempt, suppress(StopIteration):
                    waiting[place] = works[place].send(answer)
            going = dict(sorted(answers(waiting).items()))
