"""The plain-Python forms of `cuda`'s device side give what compiled code gives."""

import math

import numpy as np
import pytest

from treadle import cuda, float32, int32, int64
from treadle.cuda import laneid, threadIdx
from treadle.cuda.libdevice import float2int_rd, no_such_function
from treadle.errors import TreadleError

pytestmark = pytest.mark.usefixtures("either_way")
ALL = 0xFFFFFFFF


def each_thread(function, threads, dtype=np.int64):
    """What `function(threadIdx.x)` gives in one block."""
    function = cuda.jit(function, device=True)

    @cuda.jit
    def kernel(out):
        out[threadIdx.x] = function(threadIdx.x)

    out = np.zeros(threads, dtype)
    kernel[1, threads](out)
    return out.tolist()


def test_x_varies_fastest_in_a_warp():
    @cuda.jit
    def kernel(out):
        x, y, z = cuda.grid(3)
        out[z, y, x] = laneid + cuda.warpsize * cuda.gridsize(2)[1]

    out = np.zeros((3, 6, 5), int)
    kernel[(1, 2), (5, 3, 3)](out)
    assert (out == np.tile(np.arange(45).reshape(3, 3, 5) % 32 + 32 * 6, (1, 2, 1))).all()


def test_static_arrays_are_apart_and_dynamic_ones_are_the_same_memory():
    @cuda.jit
    def kernel(out):
        a, b = cuda.shared.array(2, int32), cuda.shared.array(2, int32)
        floats, bits = cuda.shared.array(0, float32), cuda.shared.array(0, int32)
        i = threadIdx.x
        a[i], b[i], floats[i] = i, 10 * i, i
        cuda.syncthreads()
        out[i, 0], out[i, 1], out[i, 2], out[i, 3] = a[1 - i], b[1 - i], bits[1 - i], bits.size

    out = np.zeros((2, 4), int)
    kernel[1, 2, 0, 14](out)
    assert out.tolist() == [[1, 10, 0x3F800000, 3], [0, 0, 0, 3]]


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda i: cuda.syncthreads_count(i % 3 == 0), lambda i: 14),
        (lambda i: cuda.syncthreads_and(i < 39) + 2 * cuda.syncthreads_or(i == 39), lambda i: 2),
        (lambda i: cuda.shfl_sync(ALL, i, 37), lambda i: i // 32 * 32 + 5),
        (lambda i: cuda.shfl_up_sync(ALL, i, 3), lambda i: i - 3 if i % 32 >= 3 else i),
        (lambda i: cuda.shfl_down_sync(ALL, i, 3) if i < 32 else 0, lambda i: (i + 3 * (i < 29)) * (i < 32)),
        (lambda i: cuda.shfl_xor_sync(ALL, laneid, 1), lambda i: i % 32 ^ 1),
        (lambda i: cuda.ballot_sync(ALL, i % 2), lambda i: 0xAAAAAAAA - 2**32 if i < 32 else 0xAA),
        (lambda i: cuda.all_sync(ALL, i != 35) + 2 * cuda.any_sync(ALL, i == 35), lambda i: 1 + (i >= 32)),
        (lambda i: cuda.eq_sync(ALL, i < 34), lambda i: i < 32),
        (lambda i: cuda.match_any_sync(ALL, i // 4) & ALL, lambda i: 15 << i % 32 // 4 * 4),
        (lambda i: cuda.match_all_sync(ALL, i < 34)[1], lambda i: i < 32),
        (
            lambda i: cuda.activemask() if i < 3 else cuda.lanemask_lt(),
            lambda i: 7 if i < 3 else 2 ** (i % 32) - 1,
        ),
        (lambda i: cuda.popc(int32(-i)), lambda i: (-i % 2**32).bit_count()),
        (lambda i: cuda.clz(int32(i)), lambda i: 32 - i.bit_length()),
        (lambda i: cuda.ffs(i), lambda i: (i & -i).bit_length()),
        (lambda i: cuda.brev(np.uint32(i)), lambda i: int(f"{i:032b}"[::-1], 2)),
        (lambda i: cuda.selp(i > 4, i, -1), lambda i: i if i > 4 else -1),
    ],
)
def test_collectives_and_bits(function, expected):
    assert each_thread(function, 40) == list(map(expected, range(40)))


def test_half_a_warp_shuffles_while_the_rest_waits_further_on():
    def function(i):
        value = i
        if i < 16:
            value = cuda.shfl_xor_sync(0xFFFF, value, 1)
        return cuda.shfl_xor_sync(ALL, value, 16)

    assert each_thread(function, 32) == [*range(16, 32), *(i ^ 1 for i in range(16))]


def test_fma_rounds_once():
    assert each_thread(lambda i: cuda.fma(1 + 2.0**-30, 1 - 2.0**-30, -1.0), 1, float) == [-(2.0**-60)]
    # The product is halfway between two float32s, and the addend is too small for a float64 to keep.
    a, c = np.float32(1 + 2**-12), np.float32(2**-100)
    assert each_thread(lambda i: cuda.fma(a, a, c), 1, float) == [1 + 2**-11 + 2**-23]


def test_libdevice():
    def function(i):
        fraction, exponent = cuda.libdevice.frexp(12.0)
        return float2int_rd(i - 0.5) + fraction * exponent + np.float64(cuda.libdevice.sqrtf(2.0))

    assert each_thread(function, 2, float) == [whole + float(np.sqrt(np.float32(2))) for whole in (2, 3)]
    with pytest.raises(TreadleError, match="no_such_function"):
        each_thread(lambda i: no_such_function(i), 1)


def test_float16():
    def function(i):
        return cuda.fp16.hadd(cuda.fp16.hsqrt(np.float16(i)), np.float16(0.1))

    assert each_thread(function, 9, float) == (np.sqrt(np.arange(9, dtype="f2")) + np.float16(0.1)).tolist()


@pytest.mark.parametrize(
    ("name", "dtype", "start", "value", "end"),
    [
        ("add", "i4", 2**31 - 1, 1, -(2**31)),
        ("sub", "u4", 0, 1, 2**32 - 1),
        ("inc", "u4", 5, 5, 0),
        ("dec", "u8", 0, 5, 5),
        ("exch", "i8", 3, -4, -4),
        ("max", "f8", math.nan, 1, math.nan),
        ("min", "f8", 2, math.nan, 2),
        ("nanmax", "f4", math.nan, 1, 1),
    ],
)
def test_atomics_at_their_edges(name, dtype, start, value, end):
    update = getattr(cuda.atomic, name)

    @cuda.jit
    def kernel(x, value):
        x[0, 1] = update(x, (0, 0), value)

    x = np.array([[start, 0]], dtype)
    kernel[1, 1](x, value)
    np.testing.assert_array_equal(x, [[end, start]])


def test_the_grid_synchronises():
    signature = (int64[:, ::1],)

    @cuda.jit(signature)
    def rotate(rows):
        i = cuda.grid(1)
        for row in range(1, len(rows)):
            rows[row, i] = rows[row - 1, (i + 5) % cuda.gridsize(1)]
            cuda.cg.this_grid().sync()

    rows = np.tile(np.arange(12), (4, 1))
    assert rotate.overloads[signature].max_cooperative_grid_blocks(4) >= 3
    rotate[3, 4](rows)
    assert (rows[3] == np.roll(np.arange(12), -15)).all()


def test_device_names_are_refused_on_the_host():
    for use in lambda: threadIdx.x, cuda.syncthreads, lambda: cuda.grid(1):
        with pytest.raises(NotImplementedError, match="inside a kernel"):
            use()
