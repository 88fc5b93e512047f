"""Runs a program in the oracle and in Treadle, and says how they differ.

Results and all memory must have the same bits, but that any NaN equals any other and that the array `rough`,
which gets fused and transcendental results, may be out by `ROUGH_ULPS`.
"""

import math
import operator
import os
import re
from typing import NamedTuple
from unittest import mock

import numpy as np

import treadle

from . import rules
from .arguments import Call, Caller, View
from .choices import Choices, Part
from .oracle import FAILURES, Oracle, Unordered
from .programs import FORMS, Program, Writer

ROUGH_ULPS = 3

NAMES = {
    **{name: getattr(np, name) for name in (*rules.INTEGERS, *rules.FLOATS)},
    **{
        name: getattr(treadle, name)
        for name in ("kernel", "device_func", "njit", "prange", "group_barrier", "AtomicRef", "PrivateArray")
    },
    "cuda": treadle.cuda,
    "cuda_jit": treadle.cuda.jit,
    "same": treadle.njit(lambda array: array[...]),
    "np": np,
    "math": math,
    "joined": treadle.njit(lambda value, kind: value),
}


class Case(NamedTuple):
    program: Program
    calls: list[Call]
    # Whether to compile with no bounds checks, if no index is out of bounds.
    trusts_indices: bool
    # Whether outputs of any size are written past the caches.
    streams: bool
    tree: Part

    @classmethod
    def make(cls, origin, setting, forms=tuple(FORMS)):
        """From a seed or a tree of choices."""
        choices = Choices(origin)
        program = Writer(choices, setting.device == "cpu:0").program(forms)
        calls = Caller(choices, program, int(setting.width or 0)).calls()
        return cls(program, calls, choices.chance(0.05), choices.chance(0.2), choices.made)

    def __str__(self):
        lines = [self.program.text, *["streamed"] * self.streams]
        for call in self.calls:
            lines.append(
                f"called with sizes {call.sizes} in groups of {call.group}:" if call.sizes else "called with:"
            )
            for (name, given), value in zip(call.arguments.items(), call.copied()[1], strict=True):
                shown = np.array2string(value, threshold=8, edgeitems=4) if isinstance(given, View) else ""
                lines.append(f"    {name} = {given!r} {' '.join(shown.split())}")
        return "\n".join(lines)


class Outcome(NamedTuple):
    result: object
    # Any one of these may be reported.
    failures: tuple[Exception, ...]
    is_memory_specified: bool
    buffers: dict[str, np.ndarray]


def _outcome(run, call, caught):
    buffers, values = call.copied()
    try:
        return Outcome(run(call, values), (), True, buffers)
    except Unordered as errors:
        return Outcome(None, errors.args, False, buffers)
    except caught as error:
        return Outcome(None, (error,), True, buffers)


def expected_outcomes(case):
    oracle = Oracle(case.program)
    return [_outcome(oracle.run, call, FAILURES) for call in case.calls]


class Compiled:
    def __init__(self, case, expected, setting):
        fails = any(isinstance(error, IndexError) for outcome in expected for error in outcome.failures)
        parallel_jit = treadle.njit if setting.device == "cpu:0" else treadle.dpjit
        names = NAMES | {"CHECKS": fails or not case.trusts_indices, "parallel_jit": parallel_jit}
        self.program, self.module = case.program, treadle.from_source(case.program.text, **names)

    def _bound(self, call, values):
        """The function, and its arguments."""
        function, values = self.module.f, self.program.bind(values, vars(self.module))
        if self.program.is_cuda:
            grid = tuple(map(operator.floordiv, call.sizes, call.group))
            size, dtype = call.local or (0, "int8")
            return function[grid[::-1], call.group[::-1], 0, size * np.dtype(dtype).itemsize], values
        if call.sizes:
            space = treadle.NdRange(call.sizes, call.group) if call.group else treadle.Range(*call.sizes)
            values = [space, *([treadle.LocalAccessor(*call.local)] if call.local else []), *values]
        return function, values

    def run(self, call, values):
        function, values = self._bound(call, values)
        if self.program.is_cuda:
            function(*values)
            return treadle.cuda.synchronize()
        return treadle.call_kernel(function, *values) if call.sizes else function(*values)

    def explain(self, call):
        function, values = self._bound(call, call.copied()[1])
        return function.explain(*values)


def _unequal(actual, wanted, ulps=0):
    """The places where two arrays of one shape and type differ."""
    if wanted.dtype.kind == "c":
        return _unequal(actual.real, wanted.real) | _unequal(actual.imag, wanted.imag)
    if wanted.dtype.kind != "f":
        return actual != wanted
    with np.errstate(all="ignore"):
        is_near = abs(actual - wanted) < ulps * np.spacing(abs(wanted))
    is_same = (actual == wanted) & (np.signbit(actual) == np.signbit(wanted))
    return ~(is_same | is_near | (np.isnan(actual) & np.isnan(wanted)))


def _is_same_result(actual, wanted):
    if isinstance(wanted, tuple):
        return len(actual) == len(wanted) and all(map(_is_same_result, actual, wanted))
    if isinstance(wanted, np.ndarray):
        return (actual.dtype, actual.shape) == (wanted.dtype, wanted.shape) and not _unequal(
            actual, wanted
        ).any()
    return repr(actual) == repr(wanted)


def _is_same_failure(actual, wanted):
    """The words must be the same where they are the program's, or tell of an index."""
    has_words = re.fullmatch(r"large|odd|-?\d+|index -?\d+ is out of bounds for axis .*", str(wanted))
    return type(actual) is type(wanted) and (not has_words or str(actual).split("\n")[0] == str(wanted))


def difference(call, actual, wanted):
    if actual.failures or wanted.failures:
        if not any(_is_same_failure(x, y) for x in actual.failures for y in wanted.failures):
            return f"raised {list(actual.failures)}, not {list(wanted.failures[:3])}"
    elif not _is_same_result(actual.result, wanted.result):
        return f"returned {actual.result}, not {wanted.result}"
    for name, buffer in wanted.buffers.items():
        if actual.buffers[name].tobytes() == buffer.tobytes():
            continue
        buffers = {name: actual.buffers[name]}, {name: buffer.copy()}
        for view in call.arguments.values():
            if not wanted.is_memory_specified and isinstance(view, View) and view.buffer == name:
                view.of(buffers[0])[...] = view.of(buffers[1])[...] = 0
        got, expected = (it[name] for it in buffers)
        if len(places := np.flatnonzero(_unequal(got, expected, ROUGH_ULPS * (name == "rough")))[:6]):
            return f"wrote {got[places]} at {places} in the buffer of {name}, not {expected[places]}"
    return None


def disagreement(case, expected, setting, tally=None):
    """How Treadle differs from `expected`, if it does. `tally` counts what `explain()` reports."""
    streaming = {"TREADLE_STREAMED_BYTES": "0" * case.streams}
    with mock.patch.dict(os.environ, setting.environment() | streaming):
        compiled = Compiled(case, expected, setting)
        for number, (call, wanted) in enumerate(zip(case.calls, expected, strict=True)):
            if problem := difference(call, _outcome(compiled.run, call, Exception), wanted):
                return f"{problem}, in call {number}"
        if tally is not None:
            report = compiled.explain(case.calls[0])
            has_checks = any(remark.text.startswith("check: the index") for remark in report.remarks)
            tally.update(
                ["explained"]
                + ["explained: vectorised"] * (report.gang_width > 1)
                + ["explained: vectorised, with no check of an index"]
                * (report.gang_width > 1 and not has_checks)
            )
    return None
