"""Writes statements from templates.

A trip of a loop, or a work-item, has the variables in `PRIVATE`. Those in `CARRIED` outlive their loops.
"""

import re
from textwrap import indent

from .choices import part
from .expressions import LONG, Counter, Expressions
from .templates import ANYWHERE, BOUNDS, IN_STEP

PRIVATE = ("e", "t", "u", "v")
ARRAYS = ("x0", "x1", "y0", "y1", "p0", "p1", "q0", "q1", "a0", "b0", "tally")
CARRIED = {"s": "0.0", "h": "0.0", "best": "0.5", "c": "0", "place": "-1"}


def mentioned(text):
    return set(re.findall(r"\b[a-z]\w*", text))


class Statements(Expressions):
    def __init__(self, choices):
        super().__init__(choices)
        self.helpers, self.names_made = [], 0
        self.kinds, self.templates = [], {}
        # What may stand where a whole group, or a whole warp, gets to.
        self.steps = {"group": IN_STEP}
        self.globals = {name for name in ARRAYS if self.chance(0.5)} if self.chance(0.15) else set()
        self.update = self.pick("add", "add", "min", "max", "xor", "or", "and", "sub", "floats")

    def choose_kinds(self, usual, special):
        """A few for each program: one that had every kind would seldom be widened."""
        self.templates = ANYWHERE | special
        common = [
            "branch",
            "branch",
            "loop",
            "loop",
            "exit",
            "guard",
            "guard",
            "assign",
            "call",
            "neighbours",
            "neighbours",
            "again",
            *special,
            *special,
        ]
        drawn = [self.pick(*common, *ANYWHERE) for _ in range(3)]
        self.kinds = ["store", "store", "assign", *usual, *drawn]
        if self.is_narrow:
            self.kinds = ["bits"] * 8 + drawn[:1]

    def fresh(self, letter):
        self.names_made += 1
        return f"{letter}{self.names_made}"

    def field(self, name, argument, scope, depth):
        inner = scope._replace(depth=scope.depth + 1)
        # Work-items that may have parted ways cannot leave a loop that has barriers.
        apart = inner._replace(exits=scope.exits[:1] if scope.may_wait else scope.exits, may_wait="")
        match name:
            case "cell" | "slot":
                letters = "yqyqb" if self.owners else "yqyqyqbbxpa"
                return self.element(self.pick(*self.names(name == "cell", letters)), scope).text
            case "own":
                return self.subscript(argument, self.own(argument, scope)).text
            case "block":
                return self.block(apart)
            case "exit":
                return self.fill(self.pick(*apart.exits[::-1]), scope._replace(exits=()), 0)
            case "for" | "while":
                return self.loop(name, apart)
            case "call":
                return self.call(apart)
            case "table":
                view = self.subscript("a0", [(":m", "m"), (self.pick(":20", "1:9:2"), "20")])
                return view.text + self.pick("", ".T")
            case "length":
                return self.pick("k + 17", "8", "20", "k, 19")
            case "row":
                row = LONG if LONG in scope.counters else self.counter(scope)
                return self.subscript("a0", [row, (self.pick("d", "d", "d + 1"), "21")]).text
            case "tally":
                return self.subscript("tally", [self.bucket(scope)]).text
            case "atomic":
                indices = self.subscript("cells", self.own("cells", scope)).text[len("cells[") : -1]
                return f"AtomicRef(cells, ({indices}))"
            case "update":
                return self.atomic_update(scope)
            case "peer":
                return self.fill(self.pick("0", "size - 1 - l", "(l + 1) % size", "{int} % size"), scope, 0)
            case "agreed":
                # With `zeros` the group agrees too, but no compiler can tell.
                self.needs["zeros"][0].add("size")
                return self.pick("k", "g", "shared", "(shared + g)", "(g + zeros[l])", "(k + zeros[l])")
            case "steps":
                return self.block(inner)
            case "rounds":
                return self.block(inner._replace(exits=(scope.exits[0], "break", "continue")))
            case "turns":
                return self.block(apart._replace(may_wait="warp"))
            case "vote":
                return self.pick("any", "all", "eq")
            case "shuffle":
                return self.pick("", "up_", "down_", "xor_")
            case "distance":
                return self.fill(self.pick("1", "0", "5", "16", "31", "k", "{as:e} & 31"), scope, 0)
            case "leave":
                return self.pick(*scope.exits)
            case "shift":
                return self.pick("1", "4", "8", "15", "17")
            case "fresh":
                return self.fresh("w")
            case "start":
                return self.pick("l", "i", "2 * l + k")
            case "stride":
                return self.pick("size", "n", "40")
        return super().field(name, argument, scope, depth)

    def bucket(self, scope):
        text, need = self.pick(("0", "1"), ("{int} & 15", "16"), ("{i} % 5", "5"), ("{i} // 16 % 8", "8"))
        return self.fill(text, scope, 0), need

    def atomic_update(self, scope):
        """All those of a program are of one kind, so their order does not matter."""
        index, need = self.bucket(scope)
        self.needs["tally"][0].add(need)
        if self.update == "floats":
            self.types["tally"] = self.types["rough"]
            return self.fill(f"AtomicRef(tally, {index}).fetch_add({{int}} & 63)", scope)
        return self.fill(f"AtomicRef(tally, {index}).fetch_{self.update}({{as:tally}})", scope)

    @part
    def loop(self, keyword, scope):
        name, outer = self.fresh("o"), self.counter(scope)
        if keyword == "while":
            head, end = f"{name} = int64(0)\nwhile {name} < {{int}} & 3:\n    {name} += 1", "4"
        else:
            bounds, end = (
                it.replace("@", outer.name).replace("#", f"({outer.end})") for it in self.pick(*BOUNDS)
            )
            head = f"for {name} in range({bounds}):"
        exits = (scope.exits[0], "break", "continue")
        inner = scope._replace(counters=(*scope.counters, Counter(name, end)), exits=exits)
        return f"{self.fill(head, scope, 0)}\n{self.block(inner)}"

    @part
    def call(self, scope):
        """A helper takes what it uses by value, but leaves reductions to its caller."""
        kinds, self.kinds = self.kinds, [kind for kind in self.kinds if kind in ANYWHERE and kind != "call"]
        body = self.block(scope._replace(exits=("return {as:e}",)))
        body += "\n    return " + self.fill("{as:e}", scope)
        self.kinds = kinds
        known = {*self.types, *self.needs, "own", *(counter.name for counter in scope.counters)}
        call = f"{self.fresh('helper')}({', '.join(sorted(mentioned(body) & known - self.globals))})"
        self.helpers.append(f"def {call}:\n{body}\n")
        return call

    @part
    def statement(self, scope):
        if scope.may_wait and self.chance(0.6):
            templates = self.steps[scope.may_wait]
            templates = [
                it for it in templates if scope.depth < 2 or not re.search("{(steps|rounds|turns)}", it)
            ]
        else:
            is_deep = scope.depth >= 2 + self.extra_depth
            kinds = [it for it in self.kinds if not (is_deep and it in ("branch", "loop", "exit", "call"))]
            templates = self.templates[self.pick(*kinds)]
        depth = self.pick(0, 0, 1) if self.is_narrow else self.pick(1, 1, 2, 0) + self.extra_depth
        return self.fill(self.pick(*templates), scope, depth)

    @part
    def block(self, scope):
        count = self.choices.count(
            "statement", *((1, 1, 1, 2) if scope.depth > self.extra_depth else (1, 2, 2, 3))
        )
        return indent("\n".join(self.statement(scope) for _ in range(count)) or "pass", "    ")

    @part
    def trip(self, scope):
        """A block that starts its private variables, and at its end stores those that it has set."""
        body = self.block(scope._replace(variables=(*scope.variables, *PRIVATE)))
        used = mentioned(body)
        before = [f"{name} = {self.first_value(name, scope)}" for name in PRIVATE if name in used]
        before += [f"own = {self.private_array}"] * ("own" in used)
        after = []
        for name in PRIVATE:
            if re.search(rf"^ *(\w+, )?{name}(, \w+)? [-+^]?= ", body, re.MULTILINE):
                self.types[f"last_{name}"] = self.types[name]
                inner = [LONG] * (LONG in scope.counters and LONG not in (self.owners or scope.counters[:1]))
                after.append(
                    f"{self.subscript(f'last_{name}', self.own('last', scope) + inner).text} = {name}"
                )
        return "\n".join([*(f"    {line}" for line in before), body, *(f"    {line}" for line in after)])

    @part
    def first_value(self, name, scope):
        return self.typed(self.types[name], scope, 0).text
