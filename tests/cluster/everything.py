"""A user's script with every kind of compiled thing. Each of `CASES` has one, its use, and the result."""

import math
import operator
from collections import namedtuple
from enum import Enum

import numpy as np
import numpy.linalg

import treadle
from treadle import algorithms, cuda, njit, prange
from treadle.cuda import fma, laneid, threadIdx
from treadle.extending import overload, overload_attribute, overload_method, register_jitable

SCALE, TABLE = 3, np.arange(8.0)
X = np.arange(8.0) + 1
Pair = namedtuple("Pair", "low high")


class Mode(Enum):
    UP = 1
    DOWN = 2


class Refused(Exception):
    pass


@njit
def callee(x, shift=0.5):
    return SCALE * x + shift


@njit(parallel=True, fastmath={"contract", "nsz", "reassoc"})
def caller(x):
    total = 0.0
    for i in prange(len(x)):
        total += callee(x[i]) + TABLE[i]
    return total + numpy.linalg.norm(x[:1])


@njit("float32(float32)")
def declared(x):
    return x / 3


@njit
def factorial(n):
    return 1 if n < 2 else n * factorial(n - 1)


@njit
def is_even(n):
    return True if n == 0 else is_odd(n - 1)


@njit
def is_odd(n):
    return False if n == 0 else is_even(n - 1)


@treadle.dpjit
def doubled(x):
    return 2 * x


@njit
def classes(x):
    if x < 0:
        raise Refused("negative")
    return Pair(x, x + Mode.DOWN.value).high


@treadle.device_func
def helper(x):
    return x + SCALE


@treadle.kernel
def kernel(item, x):
    x[item.get_id(0)] = helper(x[item.get_id(0)])


@treadle.kernel
def reversing(item, x, scratch):
    scratch[item.get_local_id(0)] = x[item.get_global_id(0)]
    treadle.group_barrier(item.get_group())
    x[item.get_global_id(0)] = scratch[7 - item.get_local_id(0)]


@cuda.jit(device=True)
def device(x):
    return fma(x, 2.0, 1.0)


@cuda.jit("void(float64[:], int64)")
def cuda_kernel(x, shift):
    x[cuda.grid(1)] = device(x[threadIdx.x]) + laneid + shift


@cuda.jit
def fill(x, value):
    x[cuda.grid(1)] = value


@treadle.vectorize(["int64(int64, int64)", "float64(float64, float64)"], identity=0)
def closed(a, b):
    return a + b * SCALE


@treadle.vectorize(target="parallel")
def opened(a):
    return callee(a)


@treadle.guvectorize(["void(float64[:], float64[:])"], "(n)->()")
def total(row, out):
    out[0] = row.sum() * SCALE


@treadle.stencil(cval=-1.0)
def smooth(a):
    return (a[-1] + a[1]) * SCALE


@register_jitable
def jitable(x):
    return x + SCALE


def stub(x):
    raise NotImplementedError


@overload(stub)
def _(x):
    if isinstance(x, treadle.types.Integer):
        return lambda x: jitable(x)


@overload(stub)
def _(x):
    return lambda x: -x


@overload(math.comb)
def _(n, k):
    return lambda n, k: factorial(n) // factorial(k) // factorial(n - k)


@overload(operator.matmul)
def _(a, b):
    if isinstance(a, treadle.types.Integer):
        return lambda a, b: 10 * a + b


@overload_method(treadle.types.Array, "last_of_all")
def _(a):
    return lambda a: a[-1]


@overload_attribute(treadle.types.Array, "first_of_all")
def _(a):
    return lambda a: a[0]


@njit
def overloaded(x):
    return stub(1), stub(2.0), math.comb(5, 2), len(x) @ 2, x.last_of_all(), x.first_of_all


@treadle.portable
def task(x, k):
    return algorithms.reduce(algorithms.transformed(x, lambda v: stub(v) * k)) if k else task(x, SCALE)


def closure(offset, table):
    return njit(lambda x: x + offset + table[1])


generated = treadle.from_source("@treadle.njit\ndef f(x):\n    return g(x) + K", g=callee, K=10)
first, second = njit(lambda x: x + 1), njit(lambda x: x + 2)
lazy = algorithms.transformed(algorithms.counting(4), lambda i: jitable(i) * SCALE)
arguments = (reversing, treadle.NdRange((8,), (8,)), treadle.LocalAccessor((8,), np.float64))

# A use is an expression of the thing `f`, and of `x`, which is a copy of `X`.
CASES = {
    "njit": (caller, "f(x)", (3 * X + 0.5 + TABLE).sum() + 1),
    "signature": (declared, "f(1.0)", float(np.float32(1 / 3))),
    "recursive": (factorial, "f(10)", math.factorial(10)),
    "mutual": (is_even, "f(10), f(7)", (True, False)),
    "dpjit": (doubled, "f(x)", 2 * X),
    "classes": (classes, "f(1)", 3),
    "kernel": (kernel, "treadle.call_kernel(f, treadle.Range(8), x) or x", X + 3),
    "local memory": (arguments, "treadle.call_kernel(f[0], f[1], x, f[2]) or x", X[::-1]),
    "device_func": (helper, "f(1), treadle.algorithms.transform(x, f)[0]", (4, 4)),
    "cuda": (cuda_kernel, "f[1, 8](x, 1.5) or x", 2 * X + 2 + np.arange(8)),
    "configured": (fill[2, 2], "f(x, 0.5) or x", [0.5] * 4 + [5, 6, 7, 8]),
    "specialized": (fill.specialize(X, 1), "f[1, 8](x, 2.5) or x", [2] * 8),
    "cuda.reduce": (cuda.reduce(lambda a, b: max(a, b)), "f(x)", 8),
    "vectorize": (closed, "[*f(x[:2], 2), f.reduce([1, 2]), f.ntypes]", (7, 8, 9, 2)),
    "open vectorize": (opened, "f(x)", 3 * X + 0.5),
    "guvectorize": (total, "f(x.reshape(2, 4))", [30, 78]),
    "stencil": (smooth, "f(x)", [-1, *(6 * X[1:-1]), -1]),
    "overloads": (overloaded, "f(x)", (4, -2, 10, 82, 8, 1)),
    "closure": (closure(2, TABLE), "f(1)", 4),
    "from_source": (generated.f, "f(1)", 13.5),
    "lambdas": ((first, second), "f[0](0), f[1](0)", (1, 2)),
    "lazy": (lazy, "treadle.algorithms.reduce(f)", 54),
    "portable": (task, "f(x, 0), f(x, 2)", (-108, -72)),
    "array": (treadle.asarray(X), "treadle.asnumpy(f)", X),
}
