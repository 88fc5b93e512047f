"""Writes expressions, and works out their types and how long each array must be for them.

Two things keep results exact. A product of floats is by a power of two unless `abs` stands between it and any
sum, so fusing changes nothing. A float becomes an integer only where the language says what that gives.
"""

import re
from collections import defaultdict
from typing import NamedTuple

from . import rules
from .choices import part


class Value(NamedTuple):
    text: str
    type: str


class Counter(NamedTuple):
    """A variable that is at least 0 and less than `end`."""

    name: str
    end: str


class Scope(NamedTuple):
    counters: tuple[Counter, ...] = ()
    variables: tuple[str, ...] = ()
    exits: tuple[str, ...] = ()
    depth: int = 0
    # "group" or "warp", if all the work-items of one that have not returned get here.
    may_wait: str = ""


LONG, SHORT = Counter("i", "n"), Counter("j", "m")

# Each with the least length that it fits. `@` is a counter and `#` its end. `keys` holds numbers below `n`.
INDICES = [
    ("@ + 1", "# + 1"),
    ("@ - 1", "#"),
    ("@ + k", "# + k"),
    ("@ - k", "max(#, k)"),
    ("@ - 20", "max(# - 20, 20)"),
    ("# - 1 - @", "#"),
    ("-1 - @", "#"),
    ("2 * @", "2 * # - 1"),
    ("3 * @ + 1", "3 * # - 1"),
    ("@ * k", "(# - 1) * k + 1"),
    ("@ // 2", "(# + 1) // 2"),
    ("(@ + 9) >> 4", "(# + 24) // 16"),
    ("(@ + 50) // (k + 30)", "(# + 49) // (k + 30) + 1"),
    ("(@ + k) % #", "#"),
    ("(@ - 1) % #", "#"),
    ("@ % 21", "min(#, 21)"),
    ("@ ^ 1", "# + # % 2"),
    ("max(@ - 1, 0)", "max(# - 1, 1)"),
    ("min(@ + 2, # - 1)", "#"),
    ("abs(@ - 5)", "max(# - 5, 6)"),
    ("uint64(@ + 4)", "# + 4"),
    ("uint8(@ + 230)", "min(# + 230, 256)"),
    ("int8(@ + 100)", "min(# + 100, 128)"),
]
FEW = [("0", "1"), ("1", "2"), ("2", "3"), ("k", "k + 1"), ("-1", "1"), ("{int} & 3", "4")]
SCATTERED = [("keys[{i}]", "n"), ("{int} % n", "n"), ("{int} & 15", "16"), ("k + 9", "k + 10")]

TESTS = [
    *["{x} > 0", "{x} {compare} {x}", "{x} {compare} {literal}", "{int} % 3 == 0", "{int} & 1 != 0"] * 2,
    *["{i} > 3", "{i} == 0", "{i} < n - 2", "0 < {i} < n - 1", "{i} != n - 1", "2 * {i} {compare} n"],
    *["k > 1", "{flag}", "{int} in (1, 2, 30)", "{x} < {x} <= {x}", "math.isnan({real})"],
    *["({test} and {test})", "({test} or {test})", "(not {test})", "(({test}) ^ ({test}))"],
]
RARE = ["{i} == n - 3", "{int} % 37 == 5", "{x} > 48", "{i} > 40", "{int} == 35"]


class Expressions:
    def __init__(self, choices):
        self.choices, self.pick, self.chance = choices, choices.pick, choices.chance
        self.promotion = "numpy" if self.chance(0.15) else "numba"
        # Whether to divide, shift, convert and index in ways that are likely to raise.
        self.is_rash = self.chance(0.15)
        self.oddness, self.float_share = self.pick(0.3, 0.1, 0.6), self.pick(0.4, 0.0, 0.1, 0.8)
        # Most programs are small, since those find a fault for the least time spent compiling.
        self.extra_depth = int(self.chance(0.08))
        # Integers are computed in few bits only where most of the work allows it.
        self.is_narrow = self.chance(0.1)
        if self.is_narrow:
            self.oddness, self.float_share, self.extra_depth = 0.1, 0.0, 0
        self.floats = rules.FLOATS[: 2 + self.chance(0.12)]
        self.types = self.choose_types()
        # For each array and axis, expressions for the lengths that its indices fit.
        self.needs = defaultdict(lambda: defaultdict(set))
        # The counters whose trips run in no order. Each then writes only its own elements.
        self.owners = ()
        self.is_transposed = self.chance(0.4)
        self.own_forms = {name: self.own_form() for name in "yqb"}

    def integer_type(self):
        if self.is_narrow:
            return self.pick("int16", "uint16", "int32", "uint32", "int16", "uint8", "int8")
        name = self.pick("int64", "int64", "int32", "uint8", *rules.INTEGERS)
        # NumPy makes a float of a uint64 and a signed integer.
        return "uint32" if name == "uint64" and self.promotion == "numpy" else name

    def float_type(self):
        return self.pick(*self.floats)

    @part
    def choose_types(self):
        types = dict.fromkeys(("n", "m", "k", "e", "c", "place", "size", "g", "shared"), "int64")
        types |= {"t": "float64", "s": "float64", "best": "float64", "h": "float32"}
        types |= {"flags": "bool", "pairs": "complex128"}
        for names, draw in (("p0 p1 q0 q1", self.integer_type), ("x0 x1 y0 y1", self.float_type)):
            usual = draw()
            types |= {name: draw() if self.chance(0.3) else usual for name in names.split()}
        types |= {name: self.integer_type() for name in ("u", "whole")}
        types |= {name: self.float_type() for name in ("v", "real")}
        types |= {"rough": self.pick(*rules.FLOATS[:2]), "sums": "float64"}
        types |= {name: types[self.pick("x0", "p0")] for name in ("a0", "b0")}
        types |= {name: self.pick("int64", "int32", "uint32") for name in ("cells", "local", "tally")}
        return types | {"keys": self.pick("int64", "int32", "uint16"), "order": "int32"}

    def fill(self, template, scope, depth=1):
        """Replaces each `{field}`. A field with a capital letter is the same throughout the template."""
        kept = {}

        def replace(match):
            name, _, argument = match[1].partition(":")
            if name.islower() or name not in kept:
                kept[name] = self.field(name.lower(), argument, scope, depth)
            return kept[name]

        return re.sub(r"\{([^{}]+)\}", replace, template)

    def field(self, name, argument, scope, depth):
        match name:
            case "x":
                return self.number(scope, depth).text
            case "int":
                return self.integer(scope, depth).text
            case "real":
                return self.real(scope, depth).text
            case "as":
                return self.typed(self.types.get(argument, argument), scope, depth).text
            case "type":
                return self.types[argument]
            case "literal":
                return self.literal("int").text
            case "test":
                return self.test(scope, depth)
            case "unknown":
                # Paths do not join after a test that is a constant.
                return self.fill(self.pick("{flag}", "k > 1", "{i} & 1 != 0", "{i} < n - 2"), scope, 0)
            case "rare":
                return self.fill(self.pick(*RARE), scope, 0)
            case "compare":
                return self.pick("<", "<=", "==", "!=", ">", ">=")
            case "i":
                return self.counter(scope).name
            case "pair":
                # Two arrays that a variable can hold in turn.
                names = [name for name in ("p0", "p1") if self.types[name] == self.types["p0"]]
                for array in names:
                    self.needs[array][0].add("n")
                return f"({names[0]} if {self.test(scope, 0)} else {names[-1]})"
            case "input":
                return self.element(self.pick("x0", "x1"), scope).text
            case "flag":
                return self.element("flags", scope).text
            case "floats" | "integers":
                array = self.pick(*self.names(name == "integers", "xp" if self.owners else "xpyq"))
                self.needs[array][0].add(argument or "n")
                return array
        raise KeyError(name)

    def names(self, is_integer, letters):
        names = (f"{letter}{digit}" for letter in letters for digit in "01")
        return [
            name for name in names if name in self.types and rules.is_integer(self.types[name]) == is_integer
        ]

    def counter(self, scope):
        return self.pick(*[LONG] * 2 * (LONG in scope.counters), *scope.counters)

    @part
    def index(self, scope, is_short):
        """An index, and the length that it fits."""
        counters = tuple(it for it in scope.counters if not (is_short and "n" in it.end))
        if not counters:
            text, need = self.pick(*FEW)
            return self.fill(text, scope, 0), need
        counter, other = self.counter(scope._replace(counters=counters)), self.pick(*counters)
        if not self.chance(self.oddness):
            return counter
        forms = [*INDICES, *FEW[3:], *[(f"@ + {other.name}", f"# + {other.end} - 1")] * 3]
        if not is_short:
            forms += SCATTERED * 2 + [("{int}", "n")] * self.is_rash
            forms += [("j * n + i", "m * n")] * 4 * ({LONG, SHORT} <= set(counters))
        form = self.pick(*forms)
        end = counter.end if counter.end.isalnum() else f"({counter.end})"
        text, need = (it.replace("@", counter.name).replace("#", end) for it in form)
        if "keys" in text:
            self.needs["keys"][0].add("max(n, m) + 8")
        return self.fill(text, scope, 0), need

    @part
    def own_form(self):
        """One that gives no two trips the same element."""
        if not self.chance(self.oddness):
            return "@", "#"
        distinct = ("@ + 1", "@ + k", "# - 1 - @", "-1 - @", "2 * @", "3 * @ + 1", "(@ + k) % #", "@ ^ 1")
        return self.pick(*(form for form in INDICES if form[0] in distinct), ("order[@]", "#"))

    def subscript(self, name, indices):
        indices = indices[:: -1 if self.is_transposed else 1]
        for axis, (_, need) in enumerate(indices):
            self.needs[name][axis].add(need)
        return Value(f"{name}[{', '.join(text for text, _ in indices)}]", self.types[name])

    def own(self, name, scope):
        """The indices of an element that is written by this trip alone."""
        *outer, last = self.owners or scope.counters[:1]
        form = self.own_forms.get(name[0], ("@", "#")) if name[-1].isdigit() else ("@", "#")
        if "order" in form[0]:
            self.needs["order"][0].add(last.end)
        return [*outer, tuple(it.replace("@", last.name).replace("#", last.end) for it in form)]

    @part
    def element(self, name, scope):
        is_own = self.owners and name[0] in "yqb"
        indices = self.own(name, scope) if is_own else [self.index(scope, False)]
        if name[0] in "ab":
            indices.insert(0, self.index(scope, not is_own or LONG in self.owners))
        return self.subscript(name, indices)

    def literal(self, kind):
        if kind == "float":
            return Value(self.pick("1.5", "0.25", "2.0", "-3.0", "0.0", "100.0"), kind)
        large = (-1, 255, -100, 70000, 2**31, 2**40 + 5, -(2**62)) if self.promotion == "numba" else ()
        return Value(str(self.pick(1, 0, 2, 3, 7, 100, *large)), kind)

    def leaf(self, is_integer, scope):
        variables = [*scope.variables, "whole", "real", "k"]
        variables = [
            Value(it, self.types[it]) for it in variables if rules.is_integer(self.types[it]) == is_integer
        ]
        # Under NumPy's rules the number of a `range` is like a literal, but a work-item's is not.
        spelling = "int64({})" if self.promotion == "numpy" else "{}"
        variables += [Value(spelling.format(it.name), "int64") for it in scope.counters if is_integer] * 2
        if self.chance(0.04):  # The compiler folds what is made of these.
            return self.cast(
                self.literal("int" if is_integer else "float"), "int64" if is_integer else "float64"
            )
        if self.chance(0.9 if self.is_narrow else 0.6):
            return self.element(self.pick(*self.names(is_integer, "xpxpxpaayqb")), scope)
        return self.pick(*reversed(variables))

    def cast(self, value, to):
        if value.type == to:
            return value
        return Value(f"{to}({value.text})", to)

    def typed(self, to, scope, depth):
        return self.cast((self.integer if rules.is_integer(to) else self.number)(scope, depth), to)

    def number(self, scope, depth):
        return (self.real if self.chance(self.float_share) else self.integer)(scope, depth)

    def binary(self, x, operator, y, rule=rules.arithmetic):
        return Value(f"({x.text} {operator} {y.text})", rule(x.type, y.type, self.promotion))

    def operands(self, x, other):
        """`x` and another, in either order."""
        y = self.literal("int" if rules.is_integer(x.type) else "float") if self.chance(0.3) else other()
        return (y, x) if self.chance(0.3) else (x, y)

    def extreme(self, x, y):
        return Value(
            f"{self.pick('min', 'max')}({x.text}, {y.text})", rules.common(x.type, y.type, self.promotion)
        )

    def conditional(self, x, y, scope):
        """The oracle cannot know the type of the arm that is not taken, so `joined` tells it."""
        to = rules.common(x.type, y.type, self.promotion)
        test = self.fill("{test}" if x.type == y.type else "{unknown}", scope, 0)
        x, y = (it.text if it.type == to else f"joined({it.text}, {to})" for it in (x, y))
        return Value(f"({x} if {test} else {y})", to)

    @part
    def integer(self, scope, depth):
        if depth == 0 or not self.chance(0.7):
            return self.leaf(True, scope)

        def other():
            return self.integer(scope, depth - 1)

        def masked(value, operator, mask):
            return (
                value
                if self.is_rash and self.chance(0.4)
                else self.binary(value, operator, Value(mask, "int"))
            )

        form = self.pick(
            *"+-*&|^+-*", *"// % shift mask unary cast cast extreme if test float square".split()
        )
        if form == "test":
            return Value(f"int64({self.test(scope, depth - 1)})", "int64")
        if form == "float":
            x, to = self.real(scope, depth - 1).text, self.integer_type()
            if self.is_rash:
                return Value(f"{self.pick('int', 'round')}({x})", "int64")
            end = 2.0 ** (int(to.lstrip("uint")) - (to[0] == "i"))
            return Value(f"({to}({x}) if {-end if to[0] == 'i' else -1.0} < {x} < {end} else {to}(0))", to)
        x = other()
        match form:
            case "//" | "%":
                constants = ("3", "8", "7", "100", *("-5", "-1", "65537") * (self.promotion == "numba"))
                y = masked(other(), "|", "1") if self.chance(0.4) else Value(self.pick(*constants), "int")
                return self.binary(x, form, y)
            case "shift":
                counts = ("1", "5", "7", *("17", "40", "63", "64") * (self.promotion == "numba"))
                y = Value(self.pick(*counts), "int")
                if self.chance(0.4):
                    y = (
                        masked(other(), "&", "63")
                        if self.promotion == "numba"
                        else self.binary(other(), "&", y)
                    )
                return self.binary(x, self.pick(">>", "<<"), y, rules.shifted)
            case "mask":
                masks = ("15", "127", *("255", "0xFFFF", "0xFFFFFFFF") * (self.promotion == "numba"))
                return self.binary(x, "&", Value(self.pick(*masks), "int"))
            case "unary":
                operator = self.pick("-", "~", "abs")
                to = x.type if operator == "abs" else rules.arithmetic(x.type, x.type, self.promotion)
                return Value(f"({operator}({x.text}))", to)
            case "cast":
                return self.cast(x, self.integer_type())
            case "extreme":
                return self.extreme(*self.operands(x, other))
            case "if":
                return self.conditional(x, other(), scope)
            case "square":
                return self.binary(x, "**", Value(self.pick("2", "3"), "int"))
        x, y = self.operands(x, other)
        return self.binary(x, form, y)

    @part
    def real(self, scope, depth):
        if depth == 0 or not self.chance(0.7):
            return self.leaf(False, scope)

        def other():
            return self.number(scope, depth - 1)

        form = self.pick(*"+-+-/", *"scale scale product unary cast integer integer extreme if rarer".split())
        if form == "integer":
            x = self.integer(scope, depth - 1)
            if self.chance(0.2):
                return self.binary(x, "/", other() if self.is_rash else Value("3", "int"), rules.quotient)
            return self.cast(x, self.float_type())
        x = self.real(scope, depth - 1)
        match form:
            case "/":
                y = other() if self.is_rash else Value(self.pick("3.0", "4.0"), "float")
                return self.binary(x, "/", y, rules.quotient)
            case "scale":
                return self.binary(x, "*", Value(self.pick("0.5", "-1.0"), "float"))
            case "product":
                product = self.binary(x, "*", other())
                return Value(f"abs{product.text}", product.type)
            case "unary":
                return Value(f"({self.pick('-', 'abs', 'math.sqrt', 'np.floor', 'float')}({x.text}))", x.type)
            case "cast":
                return self.cast(x, self.float_type())
            case "extreme":
                return self.extreme(*self.operands(x, other))
            case "if":
                return self.conditional(x, other(), scope)
            case "rarer":
                operator = self.pick("/", "/", "/", "//", "%")
                return self.binary(x, operator, self.real(scope, 0))
        x, y = self.operands(x, other)
        return self.binary(x, form, y)

    @part
    def test(self, scope, depth):
        """It is a bool, and binds at least as tightly as a comparison."""
        return self.fill(self.pick(*TESTS[: None if depth else -4]), scope, max(depth - 1, 0))
