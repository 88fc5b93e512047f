"""What can be passed to a kernel, and how the rest is refused."""

import enum
import functools
import pickle

import numpy as np
import pytest

import treadle
from api.launching import call, result
from treadle import Range, call_kernel
from treadle.errors import TypingError

INTEGERS = [np.dtype(code) for code in "bBhHiIlLqQ"]
DTYPES = [*INTEGERS, *map(np.dtype, "?fdFD")]


class Colour(enum.IntEnum):
    RED = 7


@treadle.kernel
def store(item, out, value):
    out[0] = value


@treadle.kernel
def copy(item, out, x):
    i, j = item.get_id(0), item.get_id(1)
    out[i, j] = x[i, j]


@pytest.mark.parametrize(
    "value",
    [
        *(True, False, -(2**63), 2**63 - 1, 2**64 - 1, -0.0, 1e-320, np.inf, 1.5 - 2j),
        *(dtype.type(limit) for dtype in INTEGERS for limit in (np.iinfo(dtype).min, np.iinfo(dtype).max)),
        *(np.True_, np.float32(0.1), np.float64(0.1), np.complex64(0.1 + 0.2j), np.complex128(3j)),
    ],
    ids=repr,
)
def test_a_number_arrives_with_its_bits(value):
    expected = np.array(value)
    assert str(treadle.typeof(value)) == expected.dtype.name
    assert result(store, value, dtype=expected.dtype).tobytes() == expected.tobytes()


def test_a_subclass_of_int_is_an_int():
    assert result(store, Colour.RED) == 7


def unaligned(array):
    moved = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    moved[:] = array
    return moved


def field(array):
    records = np.zeros(array.shape, [("padding", "u1"), ("value", array.dtype)])
    records["value"] = array
    return records["value"]


@pytest.mark.parametrize("dtype", ["?", "i2", "f4", "f8", "c16"])
@pytest.mark.parametrize(
    "arrange",
    [
        np.asfortranarray,
        lambda x: x[::-1, ::-2],
        lambda x: x[:0],
        lambda x: x.view(np.recarray),
        unaligned,
        field,
    ],
)
def test_an_array_is_read_and_written_in_place(dtype, arrange):
    x = arrange((np.arange(5 * 70).reshape(5, 70) % 11).astype(dtype))
    out = arrange(np.zeros((5, 70), dtype))
    call_kernel(copy, Range(*x.shape), out, x)
    np.testing.assert_array_equal(out, x)


@pytest.mark.parametrize("dtype", DTYPES)
def test_an_array_has_its_dtype(dtype):
    assert str(treadle.typeof(np.zeros(1, dtype)).dtype) == dtype.name


def test_a_read_only_array_is_read_but_never_written():
    frozen, out = np.broadcast_to(np.arange(3.0), (2, 3)), np.zeros((2, 3))
    call_kernel(copy, Range(2, 3), out, frozen)
    np.testing.assert_array_equal(out, frozen)
    with pytest.raises(TypingError, match=r"read-?only"):
        call_kernel(copy, Range(2, 3), frozen, out)


@pytest.mark.parametrize("rank", [0, 32])
def test_an_array_has_any_rank(rank):
    assert call(treadle.device_func(lambda x, index: x[index]), np.full((1,) * rank, 6.0), (0,) * rank) == 6


def test_none_strings_and_dtypes_are_constants():
    @treadle.kernel
    def kernel(item, out, mode, cast, dtype, offset):
        value = cast(300.7) if mode == "größe" else dtype.type(0.1)
        out[0] = value if offset is None else value + offset

    assert result(kernel, "größe", np.int16, np.dtype("f4"), None) == 300
    assert result(kernel, "größe", treadle.float64, np.dtype("f4"), 1) == 301.7
    assert result(kernel, "grösse", np.int16, np.dtype("f4"), None) == np.float32(0.1)


def test_tuples_nest():
    pick = treadle.device_func(lambda nest: nest[0] + nest[1][1][nest[2]] + len(nest[1][0]))
    assert call(pick, (0.5, ((), np.array([10, 20])), np.uint8(1))) == 20.5


def test_each_function_passed_has_its_own_code():
    for step in range(5):
        assert call(treadle.device_func(lambda x: x + step), 10) == 10 + step


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        ([1.0], "a list"),
        ({}, "`dict`"),
        (b"bytes", "`bytes`"),
        (2**64, "64 bits"),
        (-(2**63) - 1, "64 bits"),
        (np.zeros(1, np.dtype(float).newbyteorder()), "byte-swapped"),
        (np.zeros(1, object), "object"),
        (np.zeros(1, "V8"), "V8"),
        (np.zeros(1, "U1"), "U1"),
        (np.zeros(1, "i4,O"), "field `f1` is of dtype object"),
        (np.zeros(1, "M8[s]"), "datetime64"),
        (np.timedelta64(1, "s"), "timedelta64"),
        (np.ma.masked_array([1.0]), "masked"),
        ((1, (2, [3])), "a tuple that holds a list"),
        (functools.reduce(lambda inner, _: (inner,), range(500), ()), "nested"),
        (lambda x: x, "device_func"),
        ("\ud800", "surrogate"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_refusal_names_the_argument_and_the_reason(value, reason):
    with pytest.raises(
        TypingError, match=rf"argument `value` of `store` \(.*arguments\.py:\d+\): .*{reason}"
    ):
        result(store, value)


def test_a_range_reads_like_a_tuple():
    space = Range(np.int32(4), 0, dim2=6)
    assert (tuple(space), len(space), space[-1], space.get(0), space.size()) == ((4, 0, 6), 3, 6, 4, 0)
    assert (Range(5).ndim, Range(5).dim0, Range(5).dim1) == (1, 5, -1)
    assert space == Range(4, 0, 6) == (4, 0, 6) == pickle.loads(pickle.dumps(space)) != Range(4, 0)
    assert hash(space) == hash((4, 0, 6))
    assert repr(space) == "Range(4, 0, 6)"


@pytest.mark.parametrize("sizes", [(-1,), (3, -1), (2**63,), (2**32, 2**31), (2**21, 2**21, 2**21)])
def test_an_impossible_range_is_refused(sizes):
    with pytest.raises(ValueError, match="Range"):
        Range(*sizes)


@pytest.mark.parametrize("sizes", [(), (1, 1, 1, 1), (1.0,), ((2, 3),), ("4",), (None,), (1, None, 1)])
def test_a_range_takes_one_to_three_integers(sizes):
    with pytest.raises(TypeError, match="Range"):
        Range(*sizes)


@pytest.mark.parametrize("space", [4, (4,), None, np.zeros(1)])
def test_a_launch_needs_a_range(space):
    with pytest.raises(TypeError, match="Range"):
        call_kernel(store, space, np.zeros(1), 1)


@pytest.mark.parametrize("sizes", [(0,), (4, 0), (2**62, 2**62, 0)])
def test_an_empty_range_runs_nothing(sizes):
    out = np.zeros(1)
    call_kernel(store, Range(*sizes), out, 1)
    assert out[0] == 0
