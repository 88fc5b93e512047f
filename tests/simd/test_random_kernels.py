"""Random integer kernels give what CPython gives for the same text, however they are vectorised.

Every number is an int64 on both sides, so NumPy's wrapping is the language's. Set RANDOM_KERNELS to try more.
"""

import functools
import itertools
import os
import random
import types

import numpy as np
import pytest

import treadle

COUNT = int(os.environ.get("RANDOM_KERNELS", "24"))
VARIABLES = ["a", "b", "c", "d"]
LENGTH = 300


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = itertools.count()

    def pick(self, *choices):
        choice = self.random.choice(choices)
        return choice() if callable(choice) else choice

    def index(self, scope):
        near = f"{self.pick('i', 'j', 'j', 'j', *scope)} {self.pick('+', '-')} {self.pick(0, 1, 2, 'p')}"
        return self.pick(
            *["i", "j", near, near, "n - 1 - j", "2 * j", "3 * j + 1", "j - 40", "j * p % n", "i * 70 + j"],
            *[f"({near}) % n", f"({near}) % m", f"min(max({near}, 0), m)", "(j + 50) // m", "(j + 90) >> 6"],
            lambda: f"{self.number(scope, 1)} % n",
            lambda: f"{self.number(scope, 1)} & 255",
        )

    def number(self, scope, depth=2):
        def sub():
            return self.number(scope, depth - 1)

        if depth == 0:
            literal = f"np.int64({self.pick(0, 1, -1, 3, 7, 255, -100, 70000, 2**31, 2**40 + 5)})"
            return self.pick("i", "j", "p", "q", literal, literal, *VARIABLES, *scope, *scope)
        return self.pick(
            *[lambda: f"({sub()} {self.pick('+', '-', '*', '&', '|', '^')} {sub()})"] * 4,
            *[lambda: f"np.int64({self.pick('u8', 'i16', 'i32', 'i64')}[{self.index(scope)}])"] * 4,
            lambda: f"({sub()} {self.pick('//', '%')} {self.pick(3, -5, 8, 'm', f'({sub()} | 1)')})",
            lambda: f"({sub()} {self.pick('<<', '>>')} {self.pick(1, 5, 17, 40, f'({sub()} & 15)')})",
            lambda: f"({sub()} & {self.pick(1, 255, 0xFFFF, 0xFFFFFFFF)})",
            lambda: f"{self.pick('min', 'max')}({sub()}, {sub()})",
            lambda: f"{self.pick('abs', '-', '~')}({sub()})",
            lambda: f"np.int64(np.{self.pick('int8', 'uint16', 'int32', 'uint32')}({sub()}))",
            lambda: f"np.int64(np.float64({sub()} >> 2) * 0.5)",
            lambda: f"({sub()} if {self.condition(scope, depth - 1)} else {sub()})",
            sub,
        )

    def condition(self, scope, depth=1):
        def compare():
            operator = self.pick("<", "<=", "==", "!=", ">", ">=")
            return f"{self.number(scope, depth)} {operator} {self.number(scope, 0)}"

        return self.pick(
            *[compare, compare, "j > 0", "j < m", "0 < j < 68", "p > 2", "q > 2", "i == 1"],
            lambda: f"{self.number(scope, depth)} % 3 == 0",
            lambda: f"({compare()} {self.pick('and', 'or')} not {compare()})",
        )

    def block(self, scope, depth, exits):
        lines = [
            line for _ in range(self.random.randint(1, 3)) for line in self.statement(scope, depth, exits)
        ]
        return ["    " + line for line in lines]

    def statement(self, scope, depth, exits):
        def assign():
            return [f"{self.pick(*VARIABLES)} {self.pick('=', '+=', '^=')} {self.number(scope)}"]

        def store():
            place = self.pick(
                "out[i, j, 4]", "wide[i, j]", "narrow[i, j]", f"out[i, j, 4 + ({self.number(scope, 0)} & 1)]"
            )
            return [f"{place} = {'np.uint8' * place.startswith('narrow')}({self.number(scope)})"]

        def leave():
            return [f"if {self.condition(scope)}:", *self.block(scope, 0, exits), "    " + self.pick(*exits)]

        def otherwise():
            return self.pick([], [], lambda: ["else:", *self.block(scope, depth - 1, exits)])

        def branch():
            return [f"if {self.condition(scope)}:", *self.block(scope, depth - 1, exits), *otherwise()]

        def loop_body(name):
            return self.block([*scope, name], depth - 1, [*exits, "break", "continue"])

        def counted():
            name, few = f"k{next(self.names)}", f"{self.number(scope, 1)} & 3"
            bounds = self.pick(
                "3", "p", few, "j, j + 3", "j, n, 130", f"{few}, -1, -1", "-1, 2", "0, 5, p", "p, 0, q"
            )
            return [
                f"for {name} in range({bounds}):",
                f"    {name} = np.int64({name})",
                *loop_body(name),
                *otherwise(),
            ]

        def repeated():
            name, start = f"w{next(self.names)}", self.pick("i", "j")
            limit = f"{start} + {self.pick('p', f'({self.number(scope, 1)} & 3)')}"
            return [f"{name} = {start}", f"while {name} < {limit}:", f"    {name} += 1", *loop_body(name)]

        def call():
            return [f"a = helper(i, j, a, b, c, {self.number(scope, 1)}, {PARAMETERS})"]

        calls = [call] * ("return" in exits)
        return self.pick(
            assign,
            assign,
            store,
            *([leave, branch, branch, counted, counted, repeated, *calls] * (depth > 0)),
        )

    def source(self):
        return "\n".join(
            [
                "@treadle.device_func",
                f"def helper(i, j, a, b, c, d, {PARAMETERS}):",
                *self.block([], 2, ["return a", "return b + 1"]),
                "    return c ^ d",
                "@treadle.kernel",
                f"def kernel(item, {PARAMETERS}):",
                "    i, j = item.get_id(0), item.get_id(1)",
                "    a, b, c, d = j, p, np.int64(u8[j]), i64[j]",
                *self.block([], 3, ["return"]),
                *self.block([], 2, ["return"]),
                "    out[i, j, 0], out[i, j, 1], out[i, j, 2], narrow[i, j] = a, b, c & 0xFFFF, np.uint8(d)",
            ]
        )


PARAMETERS = "out, wide, narrow, u8, i16, i32, i64, n, m, p, q"
SHAPE = (3, 70)


def arguments(seed):
    generator = np.random.default_rng(seed)
    outputs = [np.zeros((*SHAPE, 6), np.int64), np.zeros(SHAPE, np.int64), np.zeros(SHAPE, np.uint8)]
    inputs = [
        generator.integers(-(2**40), 2**40, LENGTH).astype(t)
        for t in (np.uint8, np.int16, np.int32, np.int64)
    ]
    return [*outputs, *inputs, *np.int64([LENGTH, 65, 3, -2])]


@functools.cache
def in_cpython(seed):
    """The outputs, or None if some work-item indexes out of bounds."""
    plain = types.SimpleNamespace(kernel=lambda f: f, device_func=lambda f: f)
    namespace = {"np": np, "treadle": plain}
    exec(Writer(seed).source(), namespace)
    values = arguments(seed)
    try:
        with np.errstate(all="ignore"):
            for ids in np.ndindex(SHAPE):
                namespace["kernel"](types.SimpleNamespace(get_id=np.int64(ids).__getitem__), *values)
    except IndexError:
        return None
    return values[:3]


@pytest.mark.parametrize("seed", range(COUNT))
def test_a_random_kernel_agrees_with_cpython(seed):
    source = Writer(seed).source()
    kernel = treadle.from_source("import numpy as np, treadle\n" + source).kernel
    values, expected = arguments(seed), in_cpython(seed)
    if expected is None:
        with pytest.raises(IndexError):
            treadle.call_kernel(kernel, treadle.Range(*SHAPE), *values)
    else:
        treadle.call_kernel(kernel, treadle.Range(*SHAPE), *values)
        for actual, wanted in zip(values[:3], expected):
            np.testing.assert_array_equal(actual, wanted, err_msg=source)
