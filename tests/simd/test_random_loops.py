"""Random serial loops give CPython's results, and leave what CPython would have written when they raise."""

import os
import random

import numpy as np
import pytest

import treadle

PROGRAMS = int(os.environ.get("RANDOM_KERNELS", 24))
ROWS, COLUMNS = 37, 75


class Writer:
    """Writes a nest of loops whose trips may or may not depend on each other."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = []
        self.made = 0

    def pick(self, *choices):
        return self.random.choice(choices)

    def index(self, counters):
        counter, other = self.pick(counters[-1], counters[-1], *counters), self.pick(*counters)
        if self.random.random() < 0.6:
            return counter
        shifted = (f"{counter} - 1", f"{counter} + 1", f"{counter} + k", f"{counter} - 20", f"36 - {counter}")
        return self.pick(*shifted, "k", "-1", f"p[{counter}]", f"({counter} + {other}) % 37", f"{counter} - p[k]", "k + 9")

    def place(self, counters):
        if self.random.random() < 0.6:
            return f"{self.pick('x', 'y', 'z', 't')}[{self.index(counters)}]"
        return f"{self.pick('a', 'b')}[{self.index(counters[:1])}, {self.index(counters)}]"

    def number(self, counters, names, depth=2):
        if depth == 0 or self.random.random() < 0.25:
            return self.pick(self.place(counters), self.place(counters), "1.5", f"float({counters[-1]})", *names)
        x, y = (self.number(counters, names, depth - 1) for _ in range(2))
        forms = (f"({x} + {y})", f"({x} - {y})", f"({x} * 0.5 + {y})", f"abs({x})", f"max({x}, {y})")
        return self.pick(*forms, *forms, f"divide({x}, {y})", f"({x} if {y} > 0 else 2.0)")

    def statement(self, indent, counters, names):
        def say(text):
            self.lines.append("    " * indent + text)

        number, place = self.number(counters, names), self.place(counters)
        kind = self.pick(*["store"] * 4, *["name"] * 2, "update", "sum", "count", "best", "if", "loop", "other", "other")
        if kind == "loop" and len(counters) < 3:
            self.made += 1
            name = f"v{self.made}"
            say(f"{name} = 0.0")
            self.loop(indent, counters, [*names, name], f"{name} += {{}}")
            names.append(name)
        elif kind == "if" and indent < 4:
            say(f"if {self.pick(f'{number} > 0', f'{counters[-1]} > 3', f'p[{counters[-1]}] % 3')}:")
            self.statement(indent + 1, counters, list(names))
            if self.random.random() < 0.4:
                say("else:")
                self.statement(indent + 1, counters, list(names))
        elif kind == "name":
            self.made += 1
            say(f"v{self.made} = {number}")
            names.append(f"v{self.made}")
        elif kind == "other":
            say(self.pick("c += 1",
                    f"if {number} > 48: break",
                    f"if {number} > 49.5: return s, m, n, c, {counters[-1]}, t",
                    f"if {place} < m: m, n = {place}, {counters[-1]}",
                    f"if p[{counters[-1]}] > 9 and {place} > m: m, last, c = {place}, {number}, {counters[0]}",
                    f"if {place} > m: n = {counters[-1]}; m = {place} if p[{counters[-1]}] > 3 else m", f"last = {number}", f"if {number} > 1: continue", "x, y = y, x", f"z[c] = {number}"))
        else:
            forms = {
                "update": f"{place} += {number}",
                "sum": f"s += {number}",
                "count": f"if {number} > 0: n {self.pick('+=', '^=', '-=')} {counters[-1]}",
                "best": self.pick(f"m = max(m, abs({number}))", f"m = min(m, {number})", f"n = max(n, p[{counters[-1]}])"),
            }
            say(forms.get(kind, f"{place} = {number}"))

    def loop(self, indent, counters, names, last=None):
        counter = "ijl"[len(counters)]
        bounds = self.pick("36", "1, 36", "size", "size", "35, 0, -1", "0, 36, 2", "1, size, k + 1", f"{(counters or 'k')[-1]} - k, {(counters or 'k')[-1]} + 19", f"{(counters or ['k'])[-1]}, 36")
        self.lines.append("    " * indent + f"for {counter} in range({bounds}):")
        counters, names = [*counters, counter], list(names)
        for _ in range(self.pick(0, 0, 1) if last else self.pick(1, 2, 2, 3)):
            self.statement(indent + 1, counters, names)
        if last:
            self.lines.append("    " * (indent + 1) + last.format(self.number(counters, names[:-1])))

    def program(self):
        self.loop(1, [], [])
        start = ["    s, m, n, c, last = 0.0, 0.5, 0, 0, 0.0", "    t = np.zeros(75)"]
        end = "    return s, m, n, c, last, t"
        return "\n".join(["@jit", "def f(a, b, x, y, z, p, k, size):", *start, *self.lines, end, ""])


PRELUDE = """
import numpy as np
@jit
def divide(x, y):
    return float(x) / float(y)
"""


def arguments(seed, variant):
    generator = np.random.default_rng(seed)
    a, b = generator.integers(-400, 400, (2, ROWS, COLUMNS)) / 8
    x, y, z = generator.integers(-400, 400, (3, 2 * COLUMNS)) / 8
    p = generator.integers(0, 36, COLUMNS)
    if variant == "overlapping":
        return a, a[:, ::-1], x[:COLUMNS], x[seed % 20 :], a[seed % ROWS], p, seed % 3, 37
    if variant == "strided":
        return np.asfortranarray(a), b, x[::2], y[::-1], z, p, 1, 33
    if variant == "failing":
        x[seed % 30], p[seed % 33] = 0, 1000
        return a, b, x[:40], y[:20], z, p, 2, 70
    return a, b, x, y, z, p, 1, 36


def outcome(function, args):
    try:
        with np.errstate(all="ignore"):
            return function(*args), args[:5]
    except (IndexError, ZeroDivisionError) as error:
        return (type(error).__name__,), args[:5]


@pytest.mark.parametrize("seed", range(PROGRAMS))
def test_a_random_loop_agrees_with_cpython(seed):
    text = PRELUDE + Writer(seed).program()
    plain = {"jit": lambda function: function}
    exec(text, plain)
    compiled = treadle.from_source("from treadle import njit as jit\n" + text).f
    for variant in ("plain", "overlapping", "strided", "failing"):
        got, wanted = (outcome(function, arguments(seed, variant)) for function in (compiled, plain["f"]))
        np.testing.assert_equal(got, wanted, f"{variant}:\n{text}")
