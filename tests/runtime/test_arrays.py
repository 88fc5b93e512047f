"""`treadle.Array` and its constructors, against NumPy."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import treadle
from treadle.cuda.random import create_xoroshiro128p_states
from treadle.errors import DeviceError

POINT = np.dtype([("x", np.float32), ("id", np.int64)], align=True)
HOST = np.arange(24, dtype=np.int32).reshape(2, 3, 4)


def assert_same(array, expected):
    assert isinstance(array, treadle.Array)
    assert_array_equal(array.copy_to_host(), expected, strict=True)
    assert array.strides == expected.strides or not expected.size


def address(array):
    handle, offset, _ = array._export()
    return offset if array.device.backend == "opencl" else handle + offset


@pytest.mark.parametrize(
    "make",
    [
        lambda xp: xp.zeros(5),
        lambda xp: xp.zeros((), np.bool_),
        lambda xp: xp.zeros((3, 0)),
        lambda xp: xp.ones([2, np.int8(3)], np.complex64, order="F"),
        lambda xp: xp.full((2, 2), 7),
        lambda xp: xp.full((2, 2), [1.5, 2.5], np.float32),
        lambda xp: xp.arange(5),
        lambda xp: xp.arange(1, 2, 0.25, dtype=np.float32),
        lambda xp: xp.asarray([[1, 2], [3, 4]]),
        lambda xp: xp.asarray(HOST.T),
        lambda xp: xp.asarray(HOST.T, np.float32, order="C"),
        lambda xp: xp.zeros_like(HOST[:, ::2].transpose(1, 2, 0)),
        lambda xp: xp.ones_like(xp.asarray(HOST.T), dtype=np.uint8),
        lambda xp: xp.full_like(HOST, 2.5, shape=(3,)),
    ],
)
def test_constructors_give_what_numpys_do_but_aligned(make, device):
    array = make(treadle)
    assert_same(array, make(np))
    assert address(array) % 64 == 0 or not array.size
    assert array.device == device


def test_an_array_shares_nothing_with_numpy():
    source = HOST.copy()
    array = treadle.asarray(source)
    for host in (source, treadle.asnumpy(array), np.asarray(array), array.copy_to_host()):
        host[...] = -1
    assert_same(array, HOST)


def test_asarray_copies_an_array_only_when_it_must(device):
    array = treadle.asarray(HOST)
    assert treadle.asarray(array, np.int32, device=device.id) is array
    treadle.asarray(array, copy=True)[...] = 0
    assert_same(array, HOST)
    with pytest.raises(ValueError, match="copy=False"):
        treadle.asarray(array, np.int8, copy=False)


@pytest.mark.parametrize(
    "derive",
    [
        lambda a: a[1],
        lambda a: a[:, ::-2, 1:],
        lambda a: a[..., None, -1],
        lambda a: a.reshape(4, -1),
        lambda a: a.T.reshape((4, 6), order="F"),
        lambda a: a.ravel(),
        lambda a: a.transpose(1, 0, 2),
        lambda a: a.transpose((2, 0, 1)),
        lambda a: a[:1].squeeze(),
        lambda a: a.view(np.uint8),
    ],
)
def test_views_share_memory_as_numpys_do(derive):
    host, array = HOST.copy(), treadle.asarray(HOST)
    assert derive(array).strides == derive(host).strides
    derive(array)[...] = 99
    derive(host)[...] = 99
    assert_same(array, host)


def test_what_cannot_be_a_view_is_an_aligned_copy():
    array = treadle.asarray(HOST)
    for copy in (array.T.ravel(), array[treadle.asarray(HOST > 4)]):
        assert address(copy) % 64 == 0
        copy[0] = -1
    assert_same(array, HOST)


def test_items():
    array = treadle.zeros((2, 3), np.int16)
    array[0] = treadle.arange(3)
    array[-1, -1] = 9
    assert type(array[1, 2]) is np.int16
    assert [list(row) for row in array] == [[0, 1, 2], [0, 0, 9]]
    with pytest.raises(IndexError):
        array[2]


def test_a_record_is_a_view():
    points = treadle.zeros(3, POINT)
    points[1]["id"] = 7
    points[2] = points[1]
    points[0].copy_to_device(np.array((0.5, 1), POINT))
    assert points.copy_to_host().tolist() == [(0.5, 1), (0, 7), (0, 7)]
    assert points[0].copy_to_host()["x"] == points["x"][0] == 0.5


def test_split():
    array = treadle.arange(5)
    sections = list(array.split(2))
    sections[2][0] = -1
    assert [list(section) for section in sections] == [[0, 1], [2, 3], [-1]]
    assert array[4] == -1


@pytest.mark.parametrize(
    "key",
    [
        ([1, 0], 2),
        HOST % 5 == 0,
        (np.array(1), slice(None, None, -1)),
        (np.array(1), np.uint8(2), -1),
        True,
        (slice(0), 1),
        (),
    ],
    ids=range(7),
)
def test_any_index_reads_and_writes_as_in_numpy(key):
    host, array = HOST.copy(), treadle.asarray(HOST)
    assert_array_equal(treadle.asnumpy(array[key]), host[key], strict=True)
    array[key], host[key] = 2.5, 2.5
    assert_same(array, host)


@pytest.mark.parametrize(
    "value", [[1, 2, 3, 4], np.full((1, 1, 3, 1), 7.9), HOST[1, ::-1], np.uint8(200)], ids=range(4)
)
def test_a_value_is_cast_and_broadcast(value):
    for given in (value, treadle.asarray(value), treadle.asarray(value, np.int32, device="cpu")):
        host, array = HOST.copy(), treadle.asarray(HOST)
        array[:, ::-1], host[:, ::-1] = given, value
        assert_same(array, host)


@pytest.mark.parametrize("order", "CFAK")
@pytest.mark.parametrize("derive", [lambda a: a, lambda a: a.T, lambda a: a.transpose(1, 0, 2)[::-1, :, ::2]])
def test_orders(derive, order):
    host, array = derive(HOST), derive(treadle.asarray(HOST))
    assert_same(array.ravel(order), host.ravel(order))
    assert treadle.asnumpy(array, order).strides == np.array(host, order=order).strides
    assert (array.flags.c_contiguous, array.is_f_contiguous()) == (host.flags["C"], host.flags["F"])
    if order != "K":
        assert_array_equal(array.reshape(-1, 2, order=order), host.reshape(-1, 2, order=order))


def test_fields():
    host = np.zeros(3, [("id", "u1"), ("box", "f4", (2, 2)), ("point", POINT)])
    array = treadle.asarray(host)
    for each in (host, array):
        each["box"][1:, 0] = 1.5, 2.5
        each[2]["point"]["id"] = 9
        each[["id", "point"]][0] = 4, (0.5, 6)
        each[1][0] = 8
    for name in host.dtype.names:
        assert_array_equal(array[name].copy_to_host(), host[name], strict=True)


@pytest.mark.skipif(np.__version__ < "2", reason="NumPy 2 made the file")
def test_pickles_of_the_first_release_load():
    arrays = pickle.loads(Path(__file__).with_name("first_release.pickle").read_bytes())
    transposed, strided, record, states, dpnp_array = arrays
    table = np.arange(6, dtype="i2").reshape(2, 3)
    for found, expected in [
        (transposed, table.T),
        (strided, table[:, ::2]),
        (states, create_xoroshiro128p_states(2, seed=1).copy_to_host()),
        (dpnp_array + 1, table + 1),
    ]:
        assert_array_equal(found.copy_to_host(), expected, strict=True)
    assert (record["a"], record["b"]) == (1, 2.5) and transposed.is_f_contiguous()
    assert {array.device.id for array in arrays} == {"cpu:0"}


def test_pickling():
    copy = pickle.loads(pickle.dumps(treadle.asarray(HOST.T)))
    assert_same(copy, HOST.T)
    assert address(copy) % 64 == 0


def test_kernels_take_arrays_and_their_views():
    @treadle.kernel
    def double(item, out, x):
        out[item.get_id(0)] = 2 * x[item.get_id(0)]

    out = treadle.zeros(6)
    treadle.call_kernel(double, treadle.Range(3), out[::2], treadle.arange(1, 4))
    assert list(out) == [2, 0, 4, 0, 6, 0]


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda: treadle.empty((2, -1)), ValueError, "shape of an array cannot be negative"),
        (lambda: treadle.empty(2.5), TypeError, "shape of an array must be integers"),
        (lambda: treadle.empty(2, order="Z"), ValueError, "'C' or 'F'"),
        (lambda: treadle.asarray([None]), TypeError, "Python objects"),
        (lambda: treadle.zeros(1, device="cuda:9"), DeviceError, "no device 'cuda:9'.*cpu:0"),
        (lambda: treadle.zeros(1, device=0), TypeError, "not int"),
        (lambda: treadle.zeros((2, 2)).split(1), ValueError, "1-dimensional"),
        (lambda: treadle.empty((2**40, 2**40)), ValueError, "too big"),
        (lambda: treadle.empty(2**57), MemoryError, "cannot allocate"),
        (lambda: treadle.zeros(4).setitem(..., [1, 2]), ValueError, r"shape \(2,\) into shape \(4,\)"),
        (lambda: treadle.zeros(4).reshape(3), ValueError, "cannot reshape"),
        (lambda: treadle.zeros(4)[::2].view(np.uint8), ValueError, "must be contiguous"),
        (lambda: treadle.zeros(3, np.uint8).view(np.int16), ValueError, "no whole number"),
        (lambda: treadle.zeros(1).view(object), TypeError, "Python objects"),
        (lambda: treadle.zeros(1, POINT)["z"], ValueError, "no field of name z"),
        (lambda: treadle.zeros(2).split(0), ValueError, "at least one"),
    ],
)
def test_bad_input(mistake, error, words):
    with pytest.raises(error, match=words):
        mistake()
