"""Random programs on arrays, against NumPy. `RANDOM_PROGRAMS=2000` tries more.

Every number is a small whole one, so that no result depends on a type's width or on the order of a sum.
"""

import os
import random
import warnings

import numpy as np
import pytest

import treadle

COUNT = int(os.environ.get("RANDOM_PROGRAMS", "48"))
DTYPES = [np.float64, np.float32, np.int64, np.int32, np.complex128]
EXTENTS = [0, 1, 1, 2, 3, 3, 5, 17, 40]
SLICES = [":", ":", "::-1", "1:", ":-1", "::2", "k:", ":k", "-k::-2"]
ERRORS = (IndexError, ValueError)


class Program:
    """Its arrays are `a`, `b` and `c`. All their axes have one extent, so most expressions broadcast."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.ranks = {name: self.pick([0, 1, 1, 2, 2, 2, 3]) for name in "abc"}
        self.ranks["a"] = max(self.ranks["a"], 1)
        self.dtype = self.pick(DTYPES)
        self.is_real = self.dtype is not np.complex128
        lines = [self.statement() for _ in range(self.pick([0, 1, 2]))]
        lines.append(f"return {self.expression(3)[0]}")
        self.text = "def program(a, b, c, order, k):\n" + "".join(f"    {line}\n" for line in lines)

    def view(self, name, cut):
        """The text and the rank. With one `cut` on every axis that is kept, extents stay equal."""
        rank = self.ranks[name]
        indices = [self.pick([cut, cut, cut, "0", "-1", "k"]) for _ in range(rank)]
        if cut in ("1:", ":-1"):
            indices = [self.pick(["1:", ":-1", ":0:-1"]) if index == cut else index for index in indices]
        rank = sum(":" in index for index in indices)
        text = f"{name}[{', '.join([*indices, '...'])}]"
        return text + self.pick(["", "", ".T"]), rank

    def selection(self, name):
        rank = self.ranks[name]
        indices = [self.pick(["order", "order", ":", "::-1", "0"]) for _ in range(rank)]
        indices[self.random.randrange(rank)] = self.pick(["order", "order", "order >= 0", "order[::-1]"])
        return f"{name}[{', '.join(indices)}]", 1 + sum(index.startswith(":") for index in indices)

    def expression(self, depth, cut=None):
        cut = cut or self.pick(SLICES)
        if depth == 0:
            name = self.pick("abc")
            if cut == ":" and self.ranks[name] and self.pick([True, False]):
                return self.selection(name)
            return self.view(name, cut)
        (x, rank), form = self.expression(depth - 1, cut), self.random.randrange(9)
        if form < 4 or rank == 0:
            y, other = self.expression(self.random.randrange(depth), cut)
            forms = ["({} + {})", "({} - {})", "({} * 2 - {})", "np.where({} == 1, 3, {})"]
            forms += ["np.maximum({}, {})", "(({} > 0) * {})"] * self.is_real
            return self.pick(forms).format(x, y), max(rank, other)
        axis = self.pick([*range(-rank, rank), f"k % {rank}"])
        if form < 6:
            name = self.pick(["sum", "count_nonzero", *["max", "min", "argmax", "argmin"] * self.is_real])
            forms = [(f"np.{name}({x}, axis={axis})", rank - 1), (f"np.{name}({x})", 0)]
            return self.pick([*forms, (f"np.{name}({x}, axis={axis}, keepdims=True)", rank)])
        forms = [f"{x}.T", f"{x}.copy()", f"(-{x})", f"{x}[::-1]", f"np.ascontiguousarray({x})"]
        forms += [f"np.{name}({x}, axis={axis})" for name in ("cumsum", "flip", "sort")]
        forms += [
            f"np.roll({x}, k, {axis})",
            f"np.swapaxes({x}, 0, {axis})",
            f"np.triu({x})" if rank > 1 else x,
        ]
        forms += [f"np.take({x}, order, {axis})", f"{x}.ravel().reshape({x}.shape)"]
        changed = [(f"{x}.ravel()", 1), (f"{x}[{x} != 0]", 1), (f"np.diff({x}, axis={axis})", rank)]
        changed += [
            (f"np.concatenate(({x}, {x}), {axis})", rank),
            (f"({x} @ {x}.T)" if rank == 2 else x, rank),
        ]
        return self.pick(changed) if form == 8 and depth == 3 else (self.pick(forms), rank)

    def statement(self):
        cut, form = self.pick(SLICES), self.random.randrange(4)
        if form == 0:
            mask = f"a[{cut}]{self.pick(['', '.T'])}"
            return f"{mask}[{mask} != 1] {self.pick(['=', '+=', '*='])} {self.pick(['2', 'k'])}"
        (target, rank), cut = (self.selection("a"), ":") if form == 1 else (self.view("a", cut), cut)
        source, other = self.expression(self.pick([0, 1, 2]), cut)
        source = source if other <= rank else f"np.sum({source})"
        operator = self.pick(["=", "=", "+=", "-="])
        return f"{target if form == 1 else target + '[...]'} {operator} {source}"

    def arguments(self, seed):
        """The same for the same seed. Arrays of one type may be views of the same memory."""
        generator = np.random.default_rng(seed)
        extent = generator.choice(EXTENTS)
        pool = generator.integers(-3, 4, 2 * (2 * extent + 1) ** max(self.ranks.values())).astype(self.dtype)
        arrays = []
        for rank in self.ranks.values():
            step, start = generator.choice([1, 1, -1, 2]), generator.integers(2)
            memory = pool if generator.integers(2) else pool.copy()
            array = memory[start:][::step][: extent**rank].reshape((extent,) * rank)
            arrays.append(array.T if generator.integers(2) else array)
        order = generator.permutation(extent) - extent * generator.integers(2)
        return (*arrays, order, int(generator.integers(3)))


def outcome(function, arguments):
    try:
        with warnings.catch_warnings(action="ignore"):
            return function(*arguments), arguments
    except ERRORS:
        return None


@pytest.mark.parametrize("first", range(0, COUNT, 8))
def test_a_random_program_does_as_numpy_does(first):
    for seed in range(first, first + 8):
        program = Program(seed)
        plain = {"np": np}
        exec(program.text, plain)
        header = f"import numpy as np\nimport treadle\n@treadle.njit(parallel={seed % 3 == 0})\n"
        compiled = treadle.from_source(header + program.text).program
        for case in range(3 * seed, 3 * seed + 3):
            expected = outcome(plain["program"], program.arguments(case))
            actual = outcome(compiled, program.arguments(case))
            note = f"seed {seed}, case {case}:\n{program.text}"
            assert np.shape(actual and actual[0]) == np.shape(expected and expected[0]), note
            np.testing.assert_equal(actual, expected, note)
