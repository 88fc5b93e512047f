"""Writes statements on whole arrays. Every operand has `n` elements, or `m` rows of them."""

from . import rules
from .choices import part
from .expressions import Value

# Each with the least length that it fits.
SLICES = [
    ("[:n]", "n"),
    ("[1 : n + 1]", "n + 1"),
    ("[k : n + k]", "n + k"),
    ("[: 2 * n : 2]", "2 * n - 1"),
    ("[:n][::-1]", "n"),
]


class WholeArrays:
    def __init__(self, writer):
        self.writer, self.choices, self.pick = writer, writer.choices, writer.pick

    def view(self, is_integer, letters):
        writer = self.writer
        name = self.pick(*writer.names(is_integer, letters))
        if name[0] in "ab":
            value = writer.subscript(name, [(":m", "m"), (":n", "n")])
            return Value(value.text + ".T" * writer.is_transposed, value.type)
        text, need = self.pick(*SLICES)
        writer.needs[name][0].add(need)
        return Value(name + text, writer.types[name])

    def binary(self, x, operator, y):
        # NumPy makes a float of a uint64 and a signed integer.
        if "uint64" in (x.type, y.type) and x.type != y.type:
            x, y = (
                Value(f"{it.text}.astype(int64)", "int64") if it.type == "uint64" else it for it in (x, y)
            )
        to = rules.elementwise(x.type, y.type, self.writer.promotion)
        is_function = operator.startswith("np.")
        return Value(
            f"{operator}({x.text}, {y.text})" if is_function else f"({x.text} {operator} {y.text})", to
        )

    @part
    def expression(self, is_integer, letters, depth):
        if depth == 0 or not self.choices.chance(0.8):
            return self.view(is_integer, letters)

        def other():
            return self.expression(is_integer, letters, depth - 1)

        integers = ("*", "^", "&", "//", "%", "np.minimum", "np.maximum")
        form = self.pick(
            "+", "-", "literal", "unary", "where", "cast", "gather", *(integers if is_integer else "+/")
        )
        if form == "gather":
            name = self.pick(*self.writer.names(is_integer, "xp"))
            for array in name, "keys":
                self.writer.needs[array][0].add("n")
            return Value(f"{name}[keys[:n]]", self.writer.types[name])
        if form == "cast":
            x = self.expression(is_integer or self.choices.chance(0.5), letters, depth - 1)
            to = self.writer.integer_type() if is_integer else self.writer.float_type()
            return Value(f"{x.text}.astype({to})", to)
        x = other()
        match form:
            case "literal" if is_integer:
                return self.binary(x, self.pick("+", "*", "//", "&"), Value("7", "int"))
            case "literal":
                return self.binary(
                    x, self.pick("+", "*"), self.pick(Value("0.5", "float"), Value("2", "int"))
                )
            case "unary":
                return Value(f"({self.pick('-', 'abs')}({x.text}))", x.type)
            case "where":
                return Value(
                    f"np.where({self.mask(letters)}, {x.text}, {other().text}.astype({x.type}))", x.type
                )
        return self.binary(x, form, other())

    def mask(self, letters):
        return f"{self.expression(self.pick(True, False), letters, 0).text} {self.pick('>', '<')} 9"

    @part
    def statement(self):
        is_integer, has_rows = self.pick(True, False), self.choices.chance(0.25)
        form = self.pick("assign", "assign", "update", "update", "mask", "reduce", "keep")
        value = self.expression(is_integer, "xpyqab" if has_rows else "xpyq", self.pick(1, 2))
        if form == "keep":
            return f"result = {value.text}{self.pick('', '.copy()', *['.cumsum()'] * is_integer)}"
        if form == "reduce":
            methods = (
                ("sum()", "sum(axis=0)", "max()", "argmin()") if is_integer else ("argmax()", "min() + 0.0")
            )
            return f"result = {value.text}.{self.pick(*methods)}"
        if "a0" in value.text or "b0" in value.text:
            if not self.writer.names(is_integer, "b"):
                return f"result = {value.text}"
            target = self.view(is_integer, "b")
        else:
            target = self.view(is_integer, "yqxpb" if has_rows else "yqxp")
        if form == "mask":
            return f"{target.text}[{target.text} > 9] = 3"
        if form == "update":
            return f"{target.text}[...] {self.pick('+=', '-=')} {value.text}.astype({target.type})"
        return f"{target.text}[...] = {value.text}"

    @part
    def body(self):
        lines = [self.statement() for _ in range(self.choices.count("statement", 1, 1, 2))]
        ending = "return result" if any(line.startswith("result") for line in lines) else "return"
        return "\n".join(f"    {line}" for line in [*lines, ending])
