"""Writes random nests of loops, whose trips may or may not depend on each other.

Elements are read through `float` and `int`, and integers stay small, so that CPython's types do not matter.
"""

import random
import re

PARAMETERS = "a, b, d, x, y, z, h, w, p, q, r, u, g, k, size"

PRELUDE = """
import numpy as np
@jit
def divide(x, y):
    return float(x) / float(y)
@jit
def doubled(x):
    result = np.empty(len(x))
    for i in range(len(x)):
        result[i] = x[i] + x[i]
    return result
@jit
def unwound(x, depth):
    if depth <= 0:
        return x[:3].copy()
    own = x[:3] + depth
    return unwound(own, depth - 1) + own
"""

# `{x}` is a float and `{n}` an integer, and `{place}` and `{cell}` are elements that hold those. `{test}` is
# a condition, `{at}` an index, `{vector}` an array of floats, and `{i}` the counter of the innermost loop.
STATEMENTS = {
    "store": ["{place} = {x}", "{place} = {x}", "{place} += np.float64({x})"],
    "integers": ["{cell} = {n} & 63", "{cell} = {n} % 100", "{cell} ^= 5", "g[{at}] = {test}"],
    "complex": ["w[{at}] = complex({x}, {x})", "w[{at}] += w[{at}]", "w[{at}] = w[{at}].conjugate()"],
    "sum": ["s += {x}", "s = s * 0.5 + {x}", "last = {x}", "{place} = s", "s += {x}; {place} = s"],
    "count": [
        "if {test}: n += {i}",
        "n ^= {n}",
        "n -= {n}",
        "n = max(n, {n})",
        "n = min(n, {n})",
        "n |= {n}",
    ],
    "counter": ["c += 1", "c += k", "z[c] = {x}", "{place} = y[c]", "if {test}: z[c] = {x}; c += 1"],
    "best": [
        "m = max(m, abs({x}))",
        "m = min(m, {x})",
        "v = {x}\nif v < m: m, n = v, {i}",
        "v, e = {x}, {n}\nif v > m: m, n, last = v, e, -v",
        "v, e = {x}, n if {test} else {i}\nif v < m: m, n = v, e",
        "v = {x}\nif v >= m: m, n = v, {i}",
        "v = {x}\nif v > m: m, c, n = v, n & 15, {i}",
        "v = {x}\nif {test} and v > m: m, last = v, {x}",
        "e = {n}\nif e > n: n, last = e, {x}",
    ],
    "exit": [
        "if {x} > 48: break",
        "if {n} == 35: break",
        "if {x} > 49.5: return s, m, n, c, float({i}), t",
        "if {test}: continue",
        "if {x} > 49: raise ValueError('large')",
        "e = {n}\nif not 0 <= e < 30: raise ValueError(n)\ns += x[e]",
    ],
    "while": [
        "e = {n} & 7\nwhile e > 0:\n    s += {x}\n    e -= 1",
        "v, e = {x}, 0\nwhile abs(v) > 2 and e < 5:\n    v, e = v * 0.5, e + 1\n{place} = v",
        "e = 0\nwhile True:\n    e += 1\n    if e > 3 or {vector}[e] > 0: break\n{cell} = e",
    ],
    "window": [
        "e, v = {n} * 2 + 1, {x}\nfor o in range(size // 2):\n    {vector}[e + o] += v",
        "v = 0.0\nfor o in range(max({i} - 2, 0), min({i} + 3, size)):\n    v += {vector}[o]\n{place} = v",
        "for o in range(-2, 3):\n    if 0 <= {i} + o < size: {place} = {vector}[{i} + o]",
        "if {i} + k < len(y): y[{i} + k] = {x}",
        "for o in range(d.shape[2]):\n    d[{at}, 1, o] += d[{at}, 0, o] + {x}",
    ],
    "slice": [
        "a[{at}, 2:5] = {x}",
        "d[{at}, 0] += d[{at}, -1]",
        "d[{at}, :, 0] = d[{at}, ::-1, 1]",
        "view = {vector}[: {n} & 7]\nif len(view) > 5: s += view[5]\ns += x[5] + y[5] + z[5]",
        "row = b[{at}]\nrow[{at}] = {x}",
        "{vector}[1:20] = {vector}[:19]",
    ],
    "temporary": [
        "small = np.zeros(3)\nsmall[{n} % 3] = {x}\n{place} = small[0] - small[2]",
        "small = d[{at}, 0] - d[{at}, 1]\n{place} = small[0] + small[-1]",
        "small = np.zeros(1 + ({n} & 511))\nsmall[-1] += {x}\ns += small[0]",
        "small = np.array(({x}, {x}))\n{place} = small[{i} & 1]",
        "{place} = unwound({vector}, {i} & 3)[1]",
    ],
    "carry": [
        "x, y = y, x",
        "t, old = old, t",
        "old = t\nt = np.zeros(75)\nt[{at}] = old[{at}] + {x}",
        "if {test}: t = doubled(old)",
        "old = t if {test} else np.ones(75)",
        "kept.append(t * 0.5)\nold = kept[{n} % len(kept)]",
        "kept[-1] = doubled(t)\ns += kept[0][{at}]",
    ],
}


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = []
        self.made = 0
        # A program that had every kind of statement would seldom be widened.
        self.kinds = ["store", "name", "if", "loop", *self.random.choices(list(STATEMENTS), k=3) * 2]
        self.oddness = self.pick(0.05, 0.2, 0.4)

    def pick(self, *choices):
        return self.random.choice(choices)

    def index(self, counters):
        i, other = self.pick(counters[-1], counters[-1], *counters), self.pick(*counters)
        if self.random.random() > self.oddness:
            return i
        shifted = (f"{i} - 1", f"{i} + 1", f"{i} + k", f"{i} - 20", f"36 - {i}", f"{i} - p[k]", f"{i} * k")
        bounded = (
            f"({i} + {other}) % 37",
            f"({i} + 1) % size",
            f"max({i} - 1, 0)",
            f"min({i} + 2, size - 1)",
        )
        return self.pick(
            *shifted, *bounded, "k", "-1", "5", "k + 9", f"p[{i}]", f"{i} // 2", f"np.uint64({i} + 4)"
        )

    def place(self, counters):
        outer, inner = self.index(counters[:1]), self.index(counters)
        vectors = [f"{name}[{inner}]" for name in "xxyyzth"]
        return self.pick(*vectors, *(f"{name}[{outer}, {inner}]" for name in "aabb"), f"d[{inner}, k, -1]")

    def cell(self, counters):
        return f"{self.pick('q', 'r', 'u')}[{self.index(counters)}]"

    def integer(self, counters, depth=1):
        if depth == 0 or self.random.random() < 0.5:
            return self.pick(
                f"int({self.cell(counters)} >> 1) % 1000", f"int(p[{counters[-1]}])", *counters, "k"
            ).join("()")
        x, y = (self.integer(counters, depth - 1) for _ in range(2))
        return self.pick(
            f"({x} + {y})", f"({x} - {y})", f"({x} ^ {y})", f"min({x}, {y})", f"({x} // ({y} + 1))"
        )

    def test(self, counters, names):
        i = self.pick(counters[-1], *counters)
        ends = (f"{i} > 3", f"{i} == 0", f"{i} < size - 2", f"0 < {i} < 35", f"{i} != size - 1")
        number = self.number(counters, names, 1)
        return self.pick(
            *[f"{number} > 0"] * 4, *ends, f"p[{i}] % 3 > 0", f"g[{self.index(counters)}]", "k > 1"
        )

    def number(self, counters, names, depth=2):
        if depth == 0 or self.random.random() < 0.25:
            others = (f"float({self.integer(counters)})", f"float(w[{self.index(counters)}].imag)", "1.5")
            return self.pick(*[f"float(np.float64({self.place(counters)}))"] * 3, self.pick(*others), *names)
        x, y = (self.number(counters, names, depth - 1) for _ in range(2))
        forms = (f"({x} + {y})", f"({x} - {y})", f"({x} * 0.5 + {y})", f"abs({x})", f"max({x}, {y})")
        return self.pick(*forms, *forms, f"divide({x}, {y})", f"({x} if {y} > 0 else 2.0)")

    def say(self, indent, text):
        self.lines.extend("    " * indent + line for line in text.split("\n"))

    def fill(self, template, counters, names):
        makers = {
            "x": lambda: self.number(counters, names),
            "place": lambda: self.place(counters),
            "n": lambda: self.integer(counters),
            "cell": lambda: self.cell(counters),
            "test": lambda: self.test(counters, names),
            "at": lambda: self.index(counters),
            "vector": lambda: self.pick("x", "y", "z", "t"),
            "i": lambda: counters[-1],
        }
        return re.sub(r"\{(\w+)\}", lambda field: makers[field[1]](), template)

    def statement(self, indent, counters, names):
        kind = self.pick(*self.kinds)
        self.made += 1
        name = f"v{self.made}"
        if kind == "loop" and len(counters) < 3:
            self.say(indent, f"{name} = 0.0")
            self.loop(indent, counters, names, self.pick(f"{name} += {{x}}", None))
            names.append(name)
        elif kind == "if" and indent < 4:
            for head in ("if {test}:", "else:")[: self.pick(1, 1, 2)]:
                self.say(indent, self.fill(head, counters, names))
                self.statement(indent + 1, counters, list(names))
        elif kind == "name":
            self.say(indent, self.fill(name + " = {x}", counters, names))
            names.append(name)
        else:
            self.say(
                indent, self.fill(self.pick(*STATEMENTS.get(kind, STATEMENTS["store"])), counters, names)
            )

    def loop(self, indent, counters, names, last=None):
        counter, outer = "ijl"[len(counters)], (counters or "k")[-1]
        moving = (f"{outer} - k, {outer} + 19", f"{outer}, 36", "3") if counters else ()
        bounds = self.pick(
            "36", "1, 36", "size", "size", "size", "35, 0, -1", "0, 36, 2", "1, size, k + 1", *moving
        )
        self.say(indent, f"for {counter} in range({bounds}):")
        counters, names = [*counters, counter], list(names)
        for _ in range(self.pick(0, 0, 1) if last else self.pick(1, 2, 2, 3)):
            self.statement(indent + 1, counters, names)
        if last:
            self.say(indent + 1, self.fill(last, counters, names))

    def program(self):
        self.say(0, f"@jit\ndef f({PARAMETERS}):")
        self.say(1, "s, m, n, c, last = 0.0, 0.5, 0, 0, 0.0\nt = np.zeros(75)")
        if "carry" in self.kinds:
            self.say(1, "old = np.ones(75)\nkept = [old]")
        for _ in range(self.pick(1, 1, 2)):
            self.loop(1, [], [])
        self.say(1, "return s, m, n, c, last, t\n")
        return PRELUDE + "\n".join(self.lines)
