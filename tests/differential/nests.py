"""Writes two loops whose trips read what their neighbours wrote, as relaxation and dynamic programming do."""

from .choices import part
from .expressions import LONG, SHORT, Scope

# `{near}` is an element close to the trip's own, and `{edge}` one that depends on its row alone.
INNER = [
    "{near} = {mix}",
    "{near} = {mix}",
    "{near} += {mix}",
    "t = t * 0.5 + {near}\n{near} = int64(t > 3) + {near}",
    "t += {mix}",
    "{edge} += {near}",
    "if {near} > {near}:\n    {near} = {mix}",
    "c += int64({near} > 9)",
    "best = max(best, float64({near}))",
    "if {Near} < best:\n    best, place = float64({Near}), j * 100 + i",
]
AROUND = ["{edge} = {edge}", "{edge} += 1", "t += {edge}", "c += j", "s += t", "last_t[j] = t"]
MIXES = ["{near} + {near}", "{near} - {near} + {x}", "min({near}, {near}) + {near}", "max({near}, {edge})"]


class Nest:
    def __init__(self, writer):
        self.writer, self.choices, self.pick = writer, writer.choices, writer.pick
        self.is_integer = writer.types["b0"] == writer.types["p0"]
        self.array = self.pick("b0", "b0", "b0", "flat", "row")
        self.vector, self.other = writer.names(self.is_integer, "yq")

    def element(self, name, *indices):
        for axis, (_, need) in enumerate(indices):
            self.writer.needs[name][axis].add(need)
        return f"{name}[{', '.join(text for text, _ in indices)}]"

    def shifted(self, name, end, *shifts):
        shift = self.pick(*shifts)
        return (f"{name} + {shift}" if shift else name), f"{end} + {shift}"

    @part
    def near(self):
        row, column = self.shifted("j", "m", 0, 0, -1, 1), self.shifted("i", "n", 0, 0, -1, -1, 1, 2, -2, 9)
        match self.array if self.choices.chance(0.85) else self.pick("row", "input"):
            case "b0":
                return self.element("b0", row, column)
            case "flat":
                return self.element(
                    self.other, (f"({row[0]}) * n + {column[0]}", f"({row[1]} - 1) * n + {column[1]}")
                )
            case "row":
                return self.element(self.vector, column)
        return self.element(self.writer.names(self.is_integer, "xp")[0], column)

    @part
    def edge(self):
        row = self.shifted("j", "m", 0, 0, -1, 1)
        if self.array == "b0" and self.choices.chance(0.7):
            return self.element("b0", row, self.pick(("0", "1"), ("1", "2"), ("n - 1", "n"), ("5", "6")))
        return self.element(self.other, row)

    def field(self, name, scope):
        if name == "mix":
            mix = self.pick(*MIXES).replace("{x}", "{int}" if self.is_integer else "{x}")
            return self.writer.fill(mix, scope, 0)
        return self.near() if name == "near" else self.edge()

    @part
    def lines(self, templates, indent, counts):
        scope = Scope((LONG, SHORT) if templates is INNER else (SHORT,))
        lines = [self.line(templates, scope) for _ in range(self.choices.count("line", *counts))]
        return "".join(f"{indent}{line}\n" for line in "\n".join(lines or ["pass"]).split("\n"))

    @part
    def line(self, templates, scope):
        return self.writer.fill(self.pick(*templates), scope, 0)

    def text(self):
        rows, columns = (
            self.pick("1, m", "1, m", "m - 1, 0, -1"),
            self.pick("2, n", "2, n", "n - 1, 1, -1", "j, n"),
        )
        self.writer.needs["last_t"][0].add("m")
        self.writer.types["last_t"] = "float64"
        return (
            f"for j in range({rows}):\n    t = float64(j)\n{self.lines(AROUND, ' ' * 4, (0, 0, 1))}"
            f"    for i in range({columns}):\n{self.lines(INNER, ' ' * 8, (1, 1, 2))}"
            f"{self.lines(AROUND, ' ' * 4, (0, 1))}"
        ).rstrip()
