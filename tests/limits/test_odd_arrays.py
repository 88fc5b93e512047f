"""Arrays as they may come, through every interface: the right answer, or a refusal that names the cause."""

import numpy as np
import pytest

import treadle
from treadle import algorithms, cuda

VALUES = np.arange(1.0, 1501.0) % 37


@treadle.kernel
def twice_kernel(item, out, x):
    out.flat[item.get_id(0)] = 2 * x.flat[item.get_id(0)]


@cuda.jit
def twice_cuda(out, x):
    if (i := cuda.grid(1)) < x.size:
        out.flat[i] = 2 * x.flat[i]


@treadle.njit
def twice_function(out, x):
    out[...] = 2 * x


@treadle.njit(parallel=True)
def twice_parallel(out, x):
    for i in treadle.prange(x.size):
        out.flat[i] = 2 * x.flat[i]


@treadle.vectorize(["f8(f8)"])
def twice_ufunc(x):
    return 2 * x


@treadle.vectorize(["f8(f8)"], target="cuda")
def twice_cuda_ufunc(x):
    return 2 * x


@treadle.guvectorize(["void(f8, f8[:])"], "()->()")
def twice_gufunc(x, out):
    out[0] = 2 * x


@treadle.stencil
def twice_stencil(x):
    return 2 * x[0]


def captured(out, x):
    @treadle.njit
    def twice():
        out[...] = 2 * x

    twice()


def through_asarray(out, x):
    there = treadle.asarray(x)
    treadle.asarray(2 * treadle.asnumpy(there)).copy_to_host(out)


def through_to_device(out, x):
    cuda.to_device(2 * cuda.to_device(x).copy_to_host()).copy_to_host(out)


def through_assignment(out, x):
    there = treadle.zeros(x.shape)
    there[...] = x
    twice_function(out, there)


def through_copy_to_device(out, x):
    there = cuda.device_array(x.shape)
    there.copy_to_device(x)
    twice_function(out, there.copy_to_host())


# Each puts twice `x` in `out`.
INTERFACES = {
    "kernel": lambda out, x: treadle.call_kernel(twice_kernel, treadle.Range(x.size), out, x),
    "cuda.jit": lambda out, x: twice_cuda[x.size // 64 + 1, 64](out, x),
    "njit": twice_function,
    "prange": twice_parallel,
    "captured": captured,
    "vectorize": lambda out, x: twice_ufunc(x, out=out),
    "vectorize for cuda": lambda out, x: twice_cuda_ufunc(x, out=out),
    "guvectorize": lambda out, x: twice_gufunc(x, out=out),
    "stencil": lambda out, x: twice_stencil(x, out=out),
    "transform": lambda out, x: algorithms.transform(x, lambda v: 2 * v, out=out),
    "asarray": through_asarray,
    "to_device": through_to_device,
    "assignment": through_assignment,
    "copy_to_device": through_copy_to_device,
}


def misaligned(values, _):
    array = np.zeros(values.nbytes + 1, np.uint8)[1:].view(values.dtype)
    array[:] = values
    return array


def read_only(values, _):
    array = values.copy()
    array.flags.writeable = False
    return array


def mapped(mode):
    def make(values, file):
        values.tofile(file)
        return np.memmap(file, values.dtype, mode, shape=values.shape)

    return make


# Each with the words that a refusal may have, for reading it and for writing it.
KINDS = {
    "empty": (lambda values, _: values[:0].copy(), None, None),
    "0-d": (lambda values, _: np.array(values[0]), "dimension|0d", "dimension|0d"),
    "misaligned": (misaligned, None, None),
    "byte-swapped": (
        lambda values, _: values.astype(values.dtype.newbyteorder()),
        "byte-swapped|>f8",
        "byte-swapped|>f8",
    ),
    "broadcast": (lambda values, _: np.broadcast_to(values[:1], values.shape), "contiguous", "read-?only"),
    "read-only": (read_only, None, "read-?only"),
    "memory-mapped": (mapped("r+"), None, None),
    "mapped to read": (mapped("r"), None, "read-?only"),
    "masked": (lambda values, _: np.ma.masked_greater(values, 30), "masked array", "masked array"),
}
each_interface = pytest.mark.parametrize("interface", INTERFACES)
each_kind = pytest.mark.parametrize("kind", KINDS)


def check(interface, out, x, words):
    """A mask must not be lost in silence, nor a read-only array written."""
    try:
        INTERFACES[interface](out, x)
    except (TypeError, ValueError) as error:
        assert words, error
        with pytest.raises(type(error), match=words):
            raise
    else:
        assert out.flags.writeable and not np.ma.isMaskedArray(x) and not np.ma.isMaskedArray(out)
        np.testing.assert_array_equal(out, 2 * np.asarray(x))


@each_interface
@each_kind
def test_it_is_read(interface, kind, tmp_path):
    make, words, _ = KINDS[kind]
    x = make(VALUES, tmp_path / "x")
    check(interface, np.zeros(x.shape), x, words)


@each_interface
@each_kind
def test_it_is_written(interface, kind, tmp_path):
    make, _, words = KINDS[kind]
    out = make(VALUES, tmp_path / "out")
    check(interface, out, np.full(out.shape, 4.5), words)


@pytest.mark.parametrize("kind", ["misaligned", "broadcast", "mapped to read", "empty"])
def test_the_functions_that_leave_compiled_code_take_it(kind, tmp_path):
    x = KINDS[kind][0](VALUES, tmp_path / "x")
    natives = treadle.njit(lambda x: (np.sort(x), np.argsort(x), x.reshape(-1, 50).T @ x.reshape(-1, 50)))
    keys, order, product = natives(x)
    for ours in keys, x[order], algorithms.sort(x), x[algorithms.argsort(x)]:
        np.testing.assert_array_equal(ours, np.sort(x))
    np.testing.assert_array_equal(product, natives.py_func(x)[2])
    np.testing.assert_array_equal(algorithms.inclusive_scan(x), np.cumsum(x))
