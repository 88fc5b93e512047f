"""float16, namedtuples, records, enums and device arrays, as arguments and as captured values."""

from collections import namedtuple
from enum import IntEnum

import numpy as np
import pytest

import treadle
from api.launching import result
from treadle import Range, call_kernel, cuda, float16, from_dtype, typeof, types, void
from treadle.errors import TypingError

Point = namedtuple("Point", "x y")
Flipped = namedtuple("Flipped", "y x")
FIELDS = [("tag", "u1"), ("mass", "f8"), ("at", "f4", (2, 3)), ("inner", [("half", "f2"), ("count", "i4")])]
PACKED, ALIGNED = np.dtype(FIELDS), np.dtype(FIELDS, align=True)


class Colour(IntEnum):
    RED = 3
    BLUE = 8


@pytest.mark.usefixtures("either_way")
class TestEitherWay:
    def test_float16(self):
        captured = np.float16(0.1)

        @treadle.kernel
        def kernel(item, out, scalar, array):
            out[0] = np.float64(scalar) + np.float64(array[1]) + np.float64(captured)

        array = np.array([0, 1 / 3], "f2")
        for captured in map(np.float16, (0.1, 0.2, 0.3)):
            expected = float(np.float16(0.7)) + float(array[1]) + float(captured)
            assert result(kernel, np.float16(0.7), array) == expected

    def test_the_class_of_a_namedtuple_chooses_the_code(self):
        @treadle.kernel
        def kernel(item, out, point):
            out[0] = 10 * point.x + point[1]

        assert [result(kernel, cls(1, 2)) for cls in (Point, Flipped, Point)] == [12, 22, 12]

    def test_namedtuples_nest_hold_arrays_and_can_be_captured_and_made(self):
        captured = Point(np.arange(3.0), 100)

        @treadle.kernel
        def kernel(item, out, point):
            made = Flipped(x=point.x.y[1], y=captured.x[2])
            out[0] = made.x * made.y + captured.y

        assert result(kernel, Point(Point(0, np.array([0, 7])), None)) == 114
        captured.x[2] = 3
        assert result(kernel, Point(Point(0, np.array([0, 7])), None)) == 121

    @pytest.mark.parametrize("dtype", [PACKED, ALIGNED])
    @pytest.mark.parametrize("place", [np.asarray, cuda.to_device])
    def test_records(self, dtype, place):
        @treadle.kernel
        def kernel(item, bodies, one):
            body = bodies[item.get_id(0)]
            body.mass = body["at"][1, 2] + one.tag
            body.inner.count = item.get_id(0)
            if item.get_id(0) == 0:
                one.inner.half = 0.5

        bodies, ones = np.zeros(5, dtype), np.ones(2, dtype)
        bodies["at"] = np.arange(30).reshape(5, 2, 3)
        bodies, ones = place(bodies), place(ones)
        call_kernel(kernel, Range(5), bodies, ones[1])
        bodies, ones = treadle.asnumpy(bodies), treadle.asnumpy(ones)
        assert bodies["mass"].tolist() == [6, 12, 18, 24, 30]
        assert bodies["inner"]["count"].tolist() == [0, 1, 2, 3, 4]
        assert ones["inner"]["half"].tolist() == [1, 0.5]

    def test_enums(self):
        @treadle.kernel
        def kernel(item, out, colour):
            out[0] = Colour.BLUE * 10 + colour + (colour == Colour.RED)

        assert result(kernel, Colour.RED) == 84

    def test_device_arrays(self):
        table = cuda.to_device(np.arange(4.0))

        @cuda.jit
        def kernel(out, pair):
            out[cuda.grid(1)] = table[cuda.grid(1)] + pair[1][0]

        out, pair = cuda.device_array(8), (0, treadle.ones(1))
        for table in cuda.to_device(np.arange(4.0)), cuda.to_device(np.arange(4) * 2):
            kernel[2, 2](out[::2], pair)
            assert (out.copy_to_host()[::2] == table.copy_to_host() + 1).all()


def test_a_captured_record_is_never_stale():
    record = np.zeros(1, PACKED)[0]

    @treadle.kernel
    def kernel(item, out):
        out[0] = record.mass

    for mass in 1, 2:
        record["mass"] = mass
        assert result(kernel) == mass


def test_renaming_the_fields_of_a_dtype_is_seen():
    @treadle.kernel
    def kernel(item, out, records):
        out[0] = records[0].a

    records = np.array([(1, 2)], [("a", "i4"), ("b", "i4")])
    assert result(kernel, records) == 1
    records.dtype.names = "b", "a"
    assert result(kernel, records) == 2


@pytest.mark.parametrize("dtype", [PACKED, ALIGNED])
def test_the_type_of_a_record(dtype):
    record = from_dtype(dtype)
    assert types.as_dtype(record) == dtype
    assert typeof(np.zeros(1, dtype)[0]) == record
    assert record.typeof("at") == types.NestedArray(types.float32, (2, 3))

    @cuda.jit(void(record[:], record))
    def kernel(records, one):
        scratch = cuda.local.array(1, record)
        scratch[0].mass = one.mass
        records[0].mass = scratch[0].mass

    records = np.zeros(1, dtype)
    kernel[1, 1](records, np.ones(1, dtype)[0])
    assert records["mass"] == 1
    with pytest.raises(TypingError, match="no signature"):
        kernel[1, 1](np.zeros(1, PACKED if dtype is ALIGNED else ALIGNED), records[0])


def test_the_type_of_a_namedtuple():
    found = typeof(Point(1, 2.0))
    assert (found.instance_class, found.fields, found.types) == (
        Point,
        ("x", "y"),
        (types.int64, types.float64),
    )


@pytest.mark.parametrize("value", [0.1, 3, 1 + 2**-11 + 2**-40, 65519.9, np.float32(1e-7)])
def test_a_signature_converts_to_and_from_float16(value):
    def store(item, out, value):
        out[0] = value

    half = np.float16(value)
    assert result(treadle.kernel(void(types.float64[:], float16))(store), value) == half
    assert result(treadle.kernel("void(f8[:], f4)")(store), half) == half
