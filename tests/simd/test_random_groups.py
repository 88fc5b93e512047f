"""Random kernels with barriers give what CPython gives when each work-item is a generator.

A barrier is `yield` there. Work-items exchange numbers only across barriers, so no kernel has a race.
"""

import functools
import itertools
import os
import random

import numpy as np
import pytest

import treadle

COUNT = int(os.environ.get("RANDOM_KERNELS", "16"))
GROUPS = 3


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = itertools.count()
        self.size = self.random.choice([1, 5, 16, 24, 64, 70])

    def pick(self, *choices):
        choice = self.random.choice(choices)
        return choice() if callable(choice) else choice

    def shared(self, scope):
        """A number that the whole group has."""
        return self.pick("g", "u", "p", "(u + g)", "(own[0] * 0 + p)", "data[g]", *scope)

    def number(self, scope):
        term = functools.partial(
            self.pick, "a", "b", "i", "(g * size + i)", "data[i]", "own[i & 1]", "own[1]", self.shared(scope)
        )
        return f"(({term()} {self.pick('+', '-', '*', '^')} {term()}) & 1023)"

    def condition(self, scope):
        return self.pick(
            lambda: f"{self.number(scope)} % 5 == 0", "i < 3", "i == 0", "i >= 9", "i > p", "2 * i < size"
        )

    def block(self, scope, depth, exits):
        return [
            "    " + line
            for _ in range(self.random.randint(1, 3))
            for line in self.statement(scope, depth, exits)
        ]

    def statement(self, scope, depth, exits):
        def assign():
            return [f"{self.pick('a', 'b', 'own[0]', 'own[a & 1]')} = {self.number(scope)}"]

        def exchange():
            other = self.pick("size - 1 - i", "0", "(i + 1) % size", "b % size")
            return [f"local[i] = {self.number(scope)}", "BARRIER", f"a += local[{other}]", "BARRIER"]

        def broadcast():
            return ["BARRIER", "u = (u + local[0]) & 7", "BARRIER"]

        def alone():
            return [
                f"if {self.condition(scope)}:",
                "    " + self.pick(lambda: assign()[0], "out[g, i, 2] += a", "return"),
            ]

        def leave():
            return [f"if {self.shared(scope)} % 3 == 0:", "    " + self.pick(*exits)]

        def branch():
            otherwise = self.pick([], lambda: ["else:", *self.block(scope, depth - 1, exits)])
            return [f"if {self.shared(scope)} & 1:", *self.block(scope, depth - 1, exits), *otherwise]

        def loop():
            name = f"k{next(self.names)}"
            count = self.pick("2", "p", f"{self.shared(scope)} & 3")
            # The group agrees on this condition too, but no compiler can tell.
            count = self.pick(count, count, f"({count}) + zeros[i]")
            body = self.block([*scope, name], depth - 1, [*exits, "break", "continue"])
            if self.pick(True, False):
                return [f"for {name} in range({count}):", *body]
            return [f"{name}, n{name} = 0, {count}", f"while {name} < n{name}:", f"    {name} += 1", *body]

        def hidden():
            return [
                f"if ({self.shared(scope)} & 1) + zeros[i]:",
                *self.block(scope, depth - 1, exits),
                "else:",
                *self.block(scope, depth - 1, exits),
            ]

        def strided():
            name = f"s{next(self.names)}"
            start, step = self.pick("i", "g * size + i", "2 * i + p"), self.pick("size", "40", "p * 30")
            return [
                f"for {name} in range({start}, 290, {step}):",
                f"    b += data[{name}]",
            ]

        return self.pick(
            assign, exchange, broadcast, alone, *([leave, branch, loop, loop, hidden, strided] * (depth > 0))
        )

    def body(self):
        return [
            "    a, b, u = i, data[i], p",
            "    own[0], own[1], local[i] = i, g, i",
            "    BARRIER",
            *self.block([], 3, ["return"]),
            *self.block([], 2, ["return"]),
            "    out[g, i, 0], out[g, i, 1] = a + own[0], b + u + own[1]",
        ]


def arguments(size):
    return [
        np.zeros((GROUPS, size, 3), np.int64),
        np.random.default_rng(size).integers(0, 100, 300),
        np.zeros(size, np.int64),
        3,
    ]


@functools.cache
def in_cpython(seed):
    writer, namespace = Writer(seed), {}
    lines = ["def item(g, i, size, local, own, out, data, zeros, p):", *writer.body()]
    exec("\n".join(lines).replace("BARRIER", "yield True"), namespace)
    values = arguments(writer.size)
    for group in range(GROUPS):
        local = [0] * writer.size
        items = [namespace["item"](group, i, writer.size, local, [0, 0], *values) for i in range(writer.size)]
        while items:
            items = [item for item in items if next(item, False)]
    return values[0]


@pytest.mark.parametrize("seed", range(COUNT))
def test_a_random_group_kernel_agrees_with_cpython(seed):
    writer = Writer(seed)
    lines = [
        "import numpy as np, treadle",
        "@treadle.kernel",
        "def kernel(item, local, out, data, zeros, p):",
        "    g, i, size = item.get_group().get_group_id(0), item.get_local_id(0), item.get_local_range(0)",
        "    own = treadle.PrivateArray(2, np.int64)",
        *writer.body(),
    ]
    source = "\n".join(lines).replace("BARRIER", "treadle.group_barrier(item.get_group())")
    values, space = arguments(writer.size), treadle.NdRange((GROUPS * writer.size,), (writer.size,))
    local = treadle.LocalAccessor(writer.size, np.int64)
    treadle.call_kernel(treadle.from_source(source).kernel, space, local, *values)
    np.testing.assert_array_equal(values[0], in_cpython(seed), err_msg=source)
