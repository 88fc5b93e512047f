"""A user's program with annotations, which `test_types.py` gives to `mypy --strict` and then runs."""

from typing import Any, assert_type

import numpy as np
from numpy.typing import NDArray

import treadle
from treadle import algorithms, counters, cuda, float64, njit, prange
from treadle.cuda.random import create_xoroshiro128p_states
from treadle.extending import register_jitable

Vector = NDArray[np.float64]


@register_jitable
def square(x: float) -> float:
    return x * x


@njit(float64(float64[:]), parallel=True)
def total(x: Vector) -> float:
    result = 0.0
    for i in prange(len(x)):
        result += square(x[i])
    return result


@treadle.dpjit(fastmath=True)
def doubled(x: Vector) -> Vector:
    return 2 * x


@treadle.vectorize([float64(float64, float64)])
def gap(x: float, y: float) -> float:
    return abs(x - y)


@treadle.guvectorize(["void(f8[:], f8[:])"], "(n)->()")
def first(row: Vector, out: Vector) -> None:
    out[0] = row[0]


@treadle.stencil(cval=0.0)
def slope(a: Vector) -> Any:
    return a[1] - a[0]


@treadle.kernel
def add_up(item: treadle.NdItem, out: Vector, x: Vector) -> None:
    treadle.group_barrier(item.get_group())
    treadle.AtomicRef(out, 0).fetch_add(x[item.get_global_id(0)])


@cuda.jit("void(float64[:])")
def number(out: Vector) -> None:
    tile = cuda.shared.array(4, float64)
    tile[cuda.threadIdx.x] = cuda.grid(1)
    cuda.syncthreads()
    cuda.atomic.add(out, cuda.threadIdx.x, tile[cuda.threadIdx.x])


x = np.arange(4.0)
assert_type(square(2.0), float)
assert total(x) == 14 and doubled(x)[3] == 6 and gap.reduce(x) == 2 and first(x) == 0 and slope(x)[0] == 1

with treadle.device("cpu") as device, counters.measure("kernel:launches") as measurement:
    out = assert_type(treadle.zeros(1, device=device), treadle.Array)
    treadle.call_kernel(add_up, treadle.NdRange((4,), (2,)), out, treadle.asarray(x))
assert treadle.asnumpy(out)[0] == 6 and measurement["kernel:launches"] == 1

numbers = cuda.to_device(np.zeros(4), stream=cuda.stream())
number[1, 4](numbers)
assert numbers.copy_to_host()[3] == 3 and len(create_xoroshiro128p_states(4, seed=1)) == 4
assert algorithms.reduce(algorithms.transformed(algorithms.counting(4), lambda i: i * i)) == 14
