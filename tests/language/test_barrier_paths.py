"""Work-items keep their own ways between barriers that the whole group may skip, which PoCL gets wrong."""

import random
import textwrap
from types import SimpleNamespace

import numpy as np
import pytest

import treadle

GROUP, ROOM = 64, 1024
# Each touches only the work-item's own places, so the items can also run one after another.
OWN = [
    "for k in range(i, n, 64):\n    out[k & 1023] += {mark}",
    "for k in range(i, n + 64, 64):\n    out[k] += {mark}",
    "if i < n:\n    out[i] += {mark}",
    "if i % 5 == n % 5:\n    out[i + 64] += {mark}",
    "k = i\nwhile k < n:\n    out[k & 1023] ^= {mark}\n    k += 64",
    "out[i] += {mark} // n",
]
HEAD = "def kernel(item, out, flags, bits, n):\n    i, group = item.get_local_id(0), item.get_group()\n"


def statements(rng, depth, exits):
    """With no `exits`, the group skips barriers only by failing, or in a loop of no trips."""

    def nested(exits=exits):
        return textwrap.indent(statements(rng, depth - 1, exits), "    ")

    def shared():
        return rng.choice(["bits & {}", "flags[0] & {}", "not bits & {}"]).format(1 << rng.randrange(6))

    def own():
        return rng.choice(OWN).format(mark=rng.randrange(1, 10**6))

    def barrier():
        return "group_barrier(group)"

    loop = exits and ["return", "break", "continue"]
    kinds = [own, own, own, barrier, barrier]
    if exits:
        kinds.append(lambda: f"if {shared()}:\n    {rng.choice(exits)}")
    if rng.random() < 0.3:
        kinds.append(lambda: f"if i == n + {rng.randrange(9)}:\n    return")
    if depth and exits:
        kinds += [
            lambda: f"if {shared()}:\n{nested()}",
            lambda: f"if {shared()}:\n{nested()}\n    {rng.choice(exits)}",
            lambda: f"if {shared()}:\n{nested()}\nelse:\n{nested()}",
        ]
    if depth:
        kinds += [
            lambda: f"for _ in range(bits % 3):\n{nested(loop)}",
            lambda: f"w{depth} = bits % 5\nwhile w{depth}:\n    w{depth} //= 2\n{nested(loop)}",
        ]
    return "\n".join(rng.choice(kinds)() for _ in range(rng.randint(2, 4)))


def check(seed):
    rng = random.Random(seed)
    source = HEAD + textwrap.indent(statements(rng, rng.randint(1, 2), ["return"] * (seed % 2)), "    ")
    plain = {"group_barrier": id}
    exec(source, plain)
    kernel = treadle.kernel(treadle.from_source(source, group_barrier=treadle.group_barrier).kernel)
    for bits in rng.sample(range(64), 12):
        arguments = np.array([bits]), bits, rng.choice([1, 5, 37, 70])
        out, expected = np.zeros((2, ROOM), np.int64)
        treadle.call_kernel(kernel, treadle.NdRange((GROUP,), (GROUP,)), out, *arguments)
        for i in range(GROUP):
            item = SimpleNamespace(get_local_id=lambda _, i=i: i, get_group=object)
            plain["kernel"](item, expected, *arguments)
        np.testing.assert_array_equal(out, expected, source)


@pytest.mark.parametrize("seed", range(4))
def test_random_paths_around_barriers_agree_with_cpython(seed):
    check(seed)
