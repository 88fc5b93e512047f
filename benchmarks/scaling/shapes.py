"""Programs of any length. Each changes a float `t`, given an array `x`, a place `i` in it and a count `n`."""

import math
from collections.abc import Callable, Iterable
from textwrap import indent
from types import SimpleNamespace
from typing import Any, Literal, NamedTuple

import numpy as np

# The last is a kernel that is only written out as C, for a GPU's compiler.
Form = Literal["function", "kernel", "GPU source"]
ITEMS, GROUP, TRIPS, CHAIN = 1024, 64, 40, 100

_FUNCTION = """
@njit(parallel={is_parallel})
def program(x, i, n):
    t = x[i]
{body}
    return t
"""
_KERNEL = """
@kernel
def program(item, out, x, n, shared):
    i, own = item.get_global_id(0), item.get_local_id(0)
    t = x[i]
{body}
    out[i] = t
"""


class Shape(NamedTuple):
    """`write` gives the helpers and the body of a program of about so many lines."""

    write: Callable[[int], tuple[str, str]]
    forms: tuple[Form, ...] = ("function", "kernel", "GPU source")


def _each(template: str, numbers: Iterable[int]) -> str:
    return "".join(template.format(k=k, last=k - 1) + "\n" for k in numbers)


def _repeat(*templates: str, first: str = "", last: str = "") -> Callable[[int], tuple[str, str]]:
    """All the copies of one template, and then those of the next."""
    lines = sum(template.count("\n") + 1 for template in templates)
    return lambda count: (
        "",
        first + "".join(_each(it, range(1, count // lines + 1)) for it in templates) + last,
    )


def _carried(count: int) -> tuple[str, str]:
    names = range(1, count // 3 + 1)
    trip = indent(_each("v{k} = v{k} * 0.5 + v{last} * 0.25", names), "    ")
    start, end = _each("v{k} = x[i + {k}]", names), _each("t += v{k}", names)
    return "", f"{start}for j in range(n):\n    v0 = x[i + j]\n{trip}{end}"


def _chains(depth: int, lines: int, count: int) -> tuple[str, str]:
    """`count` chains of device functions, which have so many lines each."""
    helpers = ""
    for k in range(count * depth):
        work = _each("    t = t * 0.75 + x[i + {k}]", range(k, k + lines - 3))
        result = f"f{k - 1}(x, i, t)" if k % depth else "t"
        helpers += f"@device_func\ndef f{k}(x, i, t):\n{work}    return {result} * 0.5 + x[i + {k}]\n"
    return helpers, _each("t += f{k}(x, i, t)", range(depth - 1, count * depth, depth))


SHAPES = {
    "straight": Shape(_repeat("t = t * 0.75 + x[i + {k}]")),
    "checked": Shape(
        _repeat("j = (i * n + {k}) % len(x)\nt = t * 0.75 + x[j - 9]\nt += x[n + {k}]\nt -= {k}")
    ),
    "maths": Shape(_repeat("u = t * 0.25 + x[i + {k}]\nu = u * u\nu -= 0.5\nu = abs(u)\nt = math.exp(-u)")),
    "branches": Shape(_repeat("if x[i + {k}] > t:\n    t = t * 0.5 + x[i + {last}]\nelse:\n    t -= 0.25")),
    "exits": Shape(
        _repeat(
            "    t = t * 0.5 + x[i + j + {k}]\n    if t > 1.95 + {k} / 1000:\n        break",
            first="for j in range(2):\n",
        )
    ),
    "breaks": Shape(
        _repeat(
            "    v{k} = t * 0.5 + x[i + j + {k}]\n    if v{k} > 1.95 + {k} / 1000:\n        break\n"
            "    t = v{k}",
            first="for j in range(n):\n",
        )
    ),
    "loops": Shape(_repeat("s = 0.0\nfor j in range(n):\n    s += x[i + j + {k}] * t\nt = 1 + s / 100")),
    "live": Shape(_repeat("v{k} = x[i + {k}] * t", "t = t * 0.5 + v{k}")),
    "carried": Shape(_carried),
    "choices": Shape(
        _repeat("v{k} = x[i + {k}] + t\nt = v{k} * 0.5 if v{k} > v{last} else v{last} / 4", first="v0 = t\n")
    ),
    "arrays": Shape(
        _repeat("w = x[{k} : {k} + n]\ny = y * 0.5 + w\nu = y[i]\nt = t * 0.5 + u", first="y = x[:n]\n"),
        ("function",),
    ),
    "lists": Shape(_repeat("v{k} = []\nv{k}.append(t)\nu = v{k}[0]\nt = u * 0.5 + x[{k}]"), ("function",)),
    "live arrays": Shape(
        _repeat(
            "    v{k} = x[{k} : {k} + n] * t",
            "    t = t * 0.5 + v{k}[j] / 4",
            first="for j in range(2):\n",
        ),
        ("function",),
    ),
    "lists in a loop": Shape(
        _repeat(
            "    v{k} = []\n    v{k}.append(t)\n    u = v{k}[0]\n    t = u * 0.5 + x[{k}]",
            first="for j in range(n):\n",
        ),
        ("function",),
    ),
    "live past parallel": Shape(
        _repeat(
            "v{k} = x[i + {k}] * t",
            "for j in prange(n):\n    y[j] = y[j] * 0.5 + v{k}",
            "t = t * 0.5 + v{k} + y[i]",
            first="y = np.zeros(n)\n",
        ),
        ("function",),
    ),
    "parallel": Shape(
        _repeat(
            "for j in prange(n):\n" + "    y[j] = y[j] * 0.5 + x[j + {k}]\n" * 8 + "t += y[i]",
            first="y = np.zeros(n)\n",
        ),
        ("function",),
    ),
    "barriers": Shape(
        _repeat(
            "shared[own] = t\nu = x[i + {k}]\ngroup_barrier(item.get_group())\nt = shared[own] * 0.5 + u"
        ),
        ("kernel", "GPU source"),
    ),
    "deep calls": Shape(lambda count: _chains(min(CHAIN, count // 4), max(4, count // CHAIN), 1)),
    "many calls": Shape(lambda count: _chains(min(CHAIN, count // 5), 5, max(1, count // 5 // CHAIN))),
}


def source(shape: str, form: Form, lines: int) -> str:
    helpers, body = SHAPES[shape].write(lines)
    template = _FUNCTION if form == "function" else _KERNEL
    return helpers + template.format(body=indent(body, "    "), is_parallel="prange" in body)


class Trial:
    """A program, which is compiled by the first `run`."""

    def __init__(self, shape: str, form: Form, lines: int) -> None:
        import treadle

        self.form, self.text = form, source(shape, form, lines)
        self.x = np.random.default_rng(0).random(ITEMS + TRIPS + 2 * lines)
        names = {name: getattr(treadle, name) for name in _PLAIN}
        self.program = treadle.from_source(self.text, math=math, np=np, **names).program

    def run(self) -> list[float]:
        """The results for some places."""
        from treadle import LocalAccessor, NdRange, call_kernel

        if self.form == "function":
            return [self.program(self.x, _PLACES[0], TRIPS)]
        out, shared = np.zeros(ITEMS), LocalAccessor(GROUP, np.float64)
        arguments = NdRange((ITEMS,), (GROUP,)), out, self.x, TRIPS, shared
        if self.form == "GPU source":
            self.program.explain(*arguments)
            return []
        call_kernel(self.program, *arguments)
        return [out[place] for place in _PLACES]

    def expected(self) -> list[float]:
        """Those that CPython gives."""
        if self.form == "GPU source":
            return []
        names: dict[str, Any] = {"math": math, "np": np, **_PLAIN}
        exec(self.text, names)
        if self.form == "function":
            return [names["program"](self.x, _PLACES[0], TRIPS)]
        out = np.zeros(ITEMS)
        for place in _PLACES:
            ids = {"get_global_id": [place].__getitem__, "get_local_id": [0].__getitem__}
            names["program"](SimpleNamespace(get_group=object, **ids), out, self.x, TRIPS, [0.0])
        return [out[place] for place in _PLACES]


_PLACES = (3, 0, 77, 500, 501, ITEMS - 1)
_PLAIN: dict[str, Any] = {
    "njit": lambda parallel: lambda function: function,
    "kernel": lambda function: function,
    "device_func": lambda function: function,
    "group_barrier": lambda _: None,
    "prange": range,
}
