"""Declared signatures, and the type objects that spell them."""

import numpy as np
import pytest

import treadle
from api.launching import call, result
from treadle import Range, call_kernel, complex64, float32, float64, int32, int64, typeof, types, void
from treadle.errors import KernelHasReturnValueError, TypingError

ITEM = types.ItemType(1)


def store(item, out, value):
    out[0] = value


@pytest.mark.parametrize(
    "signature",
    [
        "void(float64[:], float32)",
        "(f8[:], f4)",
        "f8[:], f4",
        "void(ItemType(1), Array(float64, 1, 'A'), float32)",
        void(float64[:], float32),
        void(ITEM, float64[:], float32),
        (ITEM, types.Array(float64, 1, "A"), float32),
        [(float64[:], float32)],
    ],
    ids=repr,
)
def test_each_form_compiles_at_once_and_converts_numbers(signature):
    kernel = treadle.kernel(signature)(store)
    assert kernel.signatures == [(ITEM, float64[:], float32)]
    assert result(kernel, 0.1) == np.float32(0.1)
    assert result(kernel, 2**24 + 1) == 2**24
    assert len(kernel.signatures) == 1


@pytest.mark.parametrize(
    ("declared", "value", "expected"),
    [
        ("int8", -128, -128),
        ("uint64", np.int8(5), 5),
        ("int32", -2.9, -2),
        ("boolean", 256, 1),
        ("float64", True, 1),
        ("complex64", 0.1, np.float32(0.1)),
        ("complex64", 0.1 - 0.2j, np.complex64(0.1 - 0.2j)),
    ],
)
def test_numbers_convert(declared, value, expected):
    kernel = treadle.kernel(f"void(complex128[:], {declared})")(store)
    assert result(kernel, value, dtype=np.complex128) == expected


@pytest.mark.parametrize("value", [2**31, -(2**31) - 1, 1e10, np.nan, np.inf])
def test_a_number_that_does_not_fit_is_refused(value):
    with pytest.raises(OverflowError, match="int32"):
        result(treadle.kernel(void(float64[:], int32))(store), value)


def test_numbers_convert_inside_tuples_and_around_arrays():
    @treadle.kernel(void(float64[:], types.Tuple((complex64, float32[:, :])), types.UniTuple(int32, 2)))
    def kernel(item, out, pair, index):
        out[0] = pair[0].real + pair[1][index[0], index[1]]

    assert result(kernel, (100, np.arange(6, dtype=np.float32).reshape(2, 3)), (1, 2.0)) == 105


def test_the_nearest_signature_wins():
    @treadle.kernel([void(float64[:], ty) for ty in (float32, int32, float64, int64)])
    def width(item, out, value):
        out[0] = 1 if isinstance(value, np.float32) else 2 if isinstance(value, np.int64) else 3

    assert [result(width, value) for value in (np.float32(1), 1, np.uint32(1), 1.0)] == [1, 2, 2, 3]


@pytest.mark.parametrize(
    "args",
    [
        (np.zeros(4, np.float32), 1.0),
        (np.zeros((2, 2)), 1.0),
        (np.zeros(4)[::2], 1.0),
        (np.frombuffer(bytes(8)), 1.0),
        (np.zeros(4), 1j),
        (np.zeros(4),),
    ],
)
def test_other_types_are_refused_with_the_signatures(args):
    kernel = treadle.kernel("void(float64[::1], float64)")(store)
    with pytest.raises(
        TypeError, match=r"(?s)no signature of kernel `store`.*array\(float64, 1d, C\), float64"
    ):
        call_kernel(kernel, Range(1), *args)


def test_a_read_only_signature_takes_any_array():
    @treadle.kernel(void(float64[:], types.Array(float64, 1, "A", readonly=True)))
    def first(item, out, x):
        out[0] = x[0]

    assert result(first, np.ones(1)) == result(first, np.broadcast_to(1.0, 3)) == 1


def test_the_item_in_a_signature_fixes_the_rank():
    out = np.zeros(1)
    call_kernel(treadle.kernel(void(float64[:], int64))(store), Range(1, 1, 1), out, 4)
    assert out[0] == 4
    with pytest.raises(TypingError, match="no signature"):
        call_kernel(treadle.kernel(void(ITEM, float64[:], int64))(store), Range(1, 1), out, 4)


def test_without_the_item_the_lowest_rank_that_compiles_is_used():
    @treadle.kernel("void(int64[:, :])")
    def kernel(item, out):
        out[item.get_id(0), item.get_id(1)] = 1

    assert kernel.signatures == [(types.ItemType(2), int64[:, :])]


def test_a_declared_result_is_refused():
    with pytest.raises(KernelHasReturnValueError, match="float32"):
        treadle.kernel("float32(float64[:], int64)")(store)


def test_a_device_function_converts_its_arguments_and_result():
    @treadle.device_func(int32(float32))
    def scaled(x):
        return x * 2

    assert scaled.signatures == [(float32,)]
    assert call(scaled, 2**24 + 1) == 2**25
    assert call(scaled, 1.75) == 3


def test_a_device_function_with_a_signature_is_checked_at_decoration():
    with pytest.raises(TypingError):
        treadle.device_func("float64(float64)")(lambda x: x[0])


@pytest.mark.parametrize("signature", ["void(float128)", "void(f8[:", "float64", float64, 3, [None]])
def test_a_bad_signature_is_refused(signature):
    with pytest.raises(TypeError, match="signature"):
        treadle.kernel(signature)(store)


@pytest.mark.parametrize("name", types.__all__)
def test_strings_and_objects_agree_on_each_name(name):
    assert treadle.kernel(f"({name},)")(lambda item, x: None).signatures == [(ITEM, getattr(treadle, name))]


@pytest.mark.parametrize(
    ("value", "name"),
    [
        (True, "bool"),
        (2**63, "uint64"),
        (np.complex64(1), "complex64"),
        (None, "none"),
        (np.zeros((2, 3), np.int8).T, "array(int8, 2d, F)"),
        (np.broadcast_to(1.0, 2), "readonly array(float64, 1d, A)"),
        ((1, 2), "UniTuple(int64 x 2)"),
        ((1, "é"), "Tuple(int64, Literal[str](é))"),
        (np.float32, "class(float32)"),
        (np.dtype("u2"), "dtype(uint16)"),
    ],
)
def test_types_have_numbas_names(value, name):
    assert str(typeof(value)) == name


def test_types_have_numbas_attributes():
    array = typeof(np.zeros((2, 3), np.uint16))
    assert array == treadle.uint16[:, ::1] != treadle.uint16[:, :]
    assert (array.ndim, array.layout, array.dtype.bitwidth, array.dtype.signed) == (2, "C", 16, False)
    assert (int32.minval, int32.maxval) == (np.iinfo(np.int32).min, np.iinfo(np.int32).max)
    assert isinstance(complex64, types.Number)
    assert not isinstance(types.boolean, types.Number)
    assert types.Tuple(iter([int32, int32])) == types.UniTuple(int32, 2)


def test_a_type_is_a_cast_in_python_and_in_kernels():
    cast = treadle.device_func(lambda x: float32(x) + treadle.int8(x))
    assert cast(1.1) == call(cast, 1.1, dtype=np.float32) == np.float32(1.1) + np.int8(1)
