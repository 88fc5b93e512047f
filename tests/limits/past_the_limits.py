"""Compiles programs at and past each limit, on a thread with a small stack and under caps on time and memory.

It prints how each one ended. Arguments pick some by name.
"""

import functools
import itertools
import json
import math
import resource
import sys
import threading
import time

import numpy as np

import treadle
from treadle import algorithms as ta
from treadle import cuda

MOST_SECONDS, MOST_BYTES, STACK_BYTES = 60, 2 << 30, 128 << 10


def function(body, helpers="", arguments=(1,), **names):
    """Python compiles it now, and Treadle when the result is called."""
    body = body.replace("\n", "\n    ")
    text = f"{helpers}\n@treadle.njit\ndef f(x):\n    {body}"
    return functools.partial(treadle.from_source(text, np=np, math=math, **names).f, *arguments)


def kernel(body, helpers=""):
    body = body.replace("\n", "\n    ")
    text = f"{helpers}\n@cuda.jit\ndef f(a):\n    x = cuda.grid(1)\n    {body}"
    module, out = treadle.from_source(text, np=np, cuda=cuda), np.zeros(4096, np.int64)
    return lambda: module.f[64, 64](out) or int(out[1])


def chain(depth, first, step, parameters="x"):
    """Device functions `g0` to `g<depth>`. In `step`, `g` is the one before."""
    bodies = [first, *(step.replace("g(", f"g{k}(") for k in range(depth))]
    return "".join(f"@treadle.njit\ndef g{k}({parameters}):\n    {body}\n" for k, body in enumerate(bodies))


def nested(depth, wrap, start):
    return functools.reduce(lambda inner, _: wrap(inner), range(depth), start)


def ever_deeper(wrap):
    return itertools.accumulate(range(300), lambda inner, _: wrap(inner), initial=[1])


def signature(text):
    return lambda: treadle.njit(text)(lambda x: 0)


def nested_loops(depth, loop, inner):
    return "".join(" " * k + loop.format(k=k) + "\n" for k in range(depth)) + " " * depth + inner


BRANCHES = "if x > 0:\n        if x < 9999:\n            return g(x) + 1\n    return 0"
MIXED = "(1, 2.5, 1, 2.5, 1, 2.5, 1, 2.5)"

# Each with its result, or with the words of its refusal.
CASES = {
    "a long sum": (lambda: function("return x" + " + x" * 2400), 2401),
    "too long a sum": (lambda: function("return x" + " + x" * 2600), "nested too deeply: the limit is 2500"),
    "deep branches": (lambda: function("return g80(x)", chain(80, "return x", BRANCHES)), 81),
    "deep branches in a kernel": (lambda: kernel("a[x] = g80(x)", chain(80, "return x", BRANCHES)), 81),
    "too deep branches": (
        lambda: function("return g127(x)", chain(127, "return x", BRANCHES)),
        "limit is 250",
    ),
    "deep loops": (
        lambda: function("t = 0\n" + nested_loops(19, "for i{k} in range(x):", "t += 0.5\nreturn t")),
        0.5,
    ),
    "deep loops through calls": (
        lambda: function(
            "return g100(x)",
            chain(100, "return x", "t = 0\n    for _ in range(x):\n        t += g(x) * 1.0\n    return t"),
        ),
        1,
    ),
    "deep calls": (lambda: function("return g126(x)", chain(126, "return x", "return g(x) + 1")), 127),
    "too deep calls": (
        lambda: function("return g500(x)", chain(500, "return x", "return g(x) + 1")),
        "limit is 128",
    ),
    "calls that double": (
        lambda: function(
            "return g60(x)", chain(60, "return x", "return g(x) + 1 if x > 0 else g(x + 1) * 3")
        ),
        61,
    ),
    "calls that double in a kernel": (
        lambda: kernel("a[x] = g60(x)", chain(60, "return x", "return g(x) + 1 if x > 0 else g(x + 1) * 3")),
        61,
    ),
    "atomics that double": (
        lambda: kernel("g60(a)", chain(60, "cuda.atomic.add(a, 1, 1)", "g(a), g(a)", "a")),
        "inlined",
    ),
    "barriers that double": (
        lambda: kernel("g60()", chain(60, "cuda.syncthreads()", "g(), g()", "")),
        "inlined",
    ),
    "types that double": (
        lambda: function("return g25(())", chain(25, "return len(x)", "return g(x + (1,)) + g(x + (1.0,))")),
        "limit is 16384",
    ),
    "an error under calls that double": (
        lambda: function("return g60(1)", chain(60, "return x.nothing", "return g(1) + g(2)")),
        "no attribute `nothing`",
    ),
    "array expressions that double": (
        lambda: function("y = np.ones(3)\n" + "y = y + y\n" * 40 + "return y[x]"),
        2**40,
    ),
    "a huge power": (lambda: function("return x + 2**10**9"), "64 bits"),
    "a huge shift": (lambda: function("return x + (1 << 10**12)"), 1),
    "a huge literal": (lambda: function("return x + 0x" + "f" * 100_000), "64 bits"),
    "a huge exponent": (lambda: function("return (x * 1.0) ** 10**15"), 1),
    "a huge string": (
        lambda: function("s = 'ab'\n" + "s = s + s\n" * 40 + "return len(s)"),
        "limit is 1048576",
    ),
    "a huge tuple": (lambda: function("return len((x,) * 10**12)"), "limit is 65536"),
    "tuples that double": (lambda: function("x = x, x\n" * 30 + "return len(x)"), "limit is 65536"),
    "an argument that doubles": (
        lambda: function("return len(x)", arguments=[nested(30, lambda it: (it, it), 1)]),
        "65536",
    ),
    "a list's item that doubles": (
        lambda: function("return len(x)", arguments=[[nested(30, lambda it: (it, it), 1)]]),
        "65536",
    ),
    "lists that double": (
        lambda: function("return len(x)", arguments=[tuple(ever_deeper(lambda it: [(it, it)]))]),
        "65536",
    ),
    "an algorithm's value that doubles": (
        lambda: functools.partial(ta.reduce, np.ones(3), init=nested(30, lambda it: (it, it), 1)),
        "65536",
    ),
    "a global that doubles": (
        lambda: function("return len(T)", T=nested(30, lambda it: (it, it), 1)),
        "65536",
    ),
    "a long global": (lambda: function("return T[x]", T=tuple(range(60_000))), 1),
    "a long list": (lambda: function(f"return {list(range(5000))}[x]"), 1),
    "a huge range": (
        lambda: function("for i in range(10**18):\n    if i == x:\n        return i\nreturn 0"),
        1,
    ),
    "nested short loops": (
        lambda: kernel(nested_loops(12, "for i{k} in range(2):", "a[x] += 1")),
        4096,
    ),
    "too many copies": (
        lambda: function(nested_loops(6, f"for i{{k}} in {MIXED}:", "x += i0\nreturn x")),
        "limit is 4096",
    ),
    "copies of a long body": (
        lambda: function(nested_loops(4, f"for i{{k}} in {MIXED}:", "x += i0;" * 2000 + "\nreturn x")),
        "too large",
    ),
    "many breaks with many variables": (
        lambda: function(
            "for i in range(3):\n"
            + "".join(f" v{k} = x + i\n if x == {k}:\n  break\n" for k in range(600))
            + f"return {' + '.join(f'v{k}' for k in range(600))}"
        ),
        "601 variables on each of 601 paths",
    ),
    "the highest rank": (lambda: function(f"return np.ones({(1,) * 64}).sum()"), 1),
    "too high a rank": (lambda: function(f"return np.ones({(1,) * 65}).sum()"), "limit is 64"),
    "too many new axes": (lambda: function(f"return np.ones(1)[{'None, ' * 300}].sum()"), "limit is 64"),
    "too much shared memory": (lambda: kernel("cuda.shared.array(2**24, np.int8)[x] = 1"), "shared memory"),
    "too much private memory": (
        lambda: kernel("b = cuda.local.array(2**24, np.int8)\nb[x] = 1\na[x] = b[a[x]]"),
        "private memory",
    ),
    "private memory past 64 bits": (
        lambda: kernel("cuda.local.array((2**40, 2**40), np.int8)"),
        "many bytes",
    ),
    "the most private memory": (
        lambda: kernel("b = cuda.local.array(2**19, np.int8)\nb[a[x]] = 7\na[x] = b[0]"),
        7,
    ),
    "too long a source": (lambda: function("'" + "x" * (5 << 20) + "'\nreturn x"), "limit is 4194304"),
    "a signature that multiplies": (
        lambda: signature(f"void({nested(6, 'UniTuple({}, 255)'.format, 'f4')})"),
        "65536",
    ),
    "a deep signature": (lambda: signature(f"void({nested(1500, 'List({})'.format, 'f4')})"), "32 levels"),
    "a wide signature": (lambda: signature(f"void(Tuple(({'UniTuple(f4,65000),' * 990})))"), "65536"),
    "a signature of deep records": (
        lambda: signature("void({})".format(nested(200, "Record([('x',0,{},())],4)".format, "f4"))),
        "32 levels",
    ),
    "a signature of too high a rank": (lambda: signature(f"void(f4[{':, ' * 200}])"), "64 dimensions"),
}


def outcome(run):
    start = time.thread_time()
    try:
        result = run()
    except Exception as error:
        result = f"{type(error).__name__}: {str(error).splitlines()[0][-200:]}"
    return result, round(time.thread_time() - start, 2)


def main(names):
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS))
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    sys.setrecursionlimit(10_000)
    for name in names or CASES:
        # Python's own compiler, which checks the source, needs more for a long sum.
        threading.stack_size(STACK_BYTES * (4 if name.endswith("sum") else 1))
        run = CASES[name][0]()
        thread = threading.Thread(target=lambda: print(json.dumps([name, *outcome(run)]), flush=True))
        thread.start()
        thread.join()


if __name__ == "__main__":
    main(sys.argv[1:])
