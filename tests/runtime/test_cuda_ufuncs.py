"""`vectorize` and `guvectorize` with `target="cuda"`, on the host's arrays and the device's."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import treadle
from treadle import asnumpy, cuda, guvectorize, vectorize

TABLE = np.random.default_rng(0).integers(100, size=(40, 6)).astype("f4")


@vectorize(["f4(f4, f4)", "f8(f8, f8)"], target="cuda")
def gap(x, y):
    return abs(x - y)


@guvectorize(["void(f4[:], f4, f4[:])"], "(n),()->(n)", target="cuda")
def mirror(row, shift, out):
    for i in range(len(row)):
        out[i] = row[len(row) - 1 - i] + shift


def mapped(values):
    array = cuda.mapped_array_like(values)
    array[...] = values
    return array


KINDS = pytest.mark.parametrize("make", [np.array, cuda.to_device, mapped])


@KINDS
def test_results_are_where_the_inputs_are(device, make):
    x = make(TABLE)
    for result, expected in [
        (gap(x, TABLE[0]), abs(TABLE - TABLE[0])),
        (gap(x.T, 50, stream=cuda.stream()), abs(TABLE.T - 50)),
        (gap(make(TABLE.astype("i4")), x), np.zeros(TABLE.shape)),
        (gap(x[:0], 1), TABLE[:0]),
        (mirror(x, TABLE[:, 0]), TABLE[:, ::-1] + TABLE[:, :1]),
        (mirror(x, 2, axis=0), TABLE[::-1] + 2),
    ]:
        assert type(result) is np.ndarray if make is np.array else result.device == device
        assert_array_equal(asnumpy(result), expected, strict=True)


@KINDS
def test_an_output_may_overlap_an_input(device, make):
    x, expected = make(TABLE), TABLE.copy()
    gap(x[:-1], 3, out=x[1:])
    expected[1:] = abs(expected[:-1] - 3)
    assert gap(x, x[0], out=x) is x
    expected = abs(expected - expected[0])
    mirror(x[:], 1, out=x)
    mirror(x[:-1], 0, x[1:])
    device.wait()
    expected[:] = expected[:, ::-1] + 1
    expected[1:] = expected[:-1, ::-1]
    assert_array_equal(asnumpy(x), expected)


@pytest.mark.parametrize("make", [np.zeros, treadle.zeros])
def test_an_output_may_be_elsewhere_and_wider(make):
    outputs = make(TABLE.shape), make(TABLE.shape)
    gap(cuda.to_device(TABLE), 1, out=outputs[0])
    mirror(cuda.to_device(TABLE), 1, out=outputs[1])
    assert_array_equal(asnumpy(outputs[0]), abs(TABLE - 1))
    assert_array_equal(asnumpy(outputs[1]), TABLE[:, ::-1] + 1)


def test_a_vector_is_reduced_on_the_device():
    add = vectorize(["f4(f4, f4)"], target="cuda")(lambda x, y: x + y)
    assert add.reduce(cuda.to_device(TABLE.ravel())) == add.reduce(TABLE.ravel()) == TABLE.sum()


def test_a_fault_is_raised():
    pick = guvectorize(["void(f4[:], i8, f4[:])"], "(n),()->()", target="cuda")(_pick)
    with pytest.raises(IndexError, match="index 6 is out of bounds"):
        asnumpy(pick(cuda.to_device(TABLE), 6))


def _pick(row, index, out):
    out[0] = row[index]
