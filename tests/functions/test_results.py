"""What crosses between Python and a compiled function."""

import enum
import gc
import weakref
from collections import namedtuple

import numpy as np
import pytest

import treadle
from treadle import float32, int64, njit, types
from treadle.errors import TypingError
from treadle.typed import List

Point = namedtuple("Point", "x y")
PARTICLE = np.dtype([("mass", "f4"), ("place", "f8", 2), ("is_alive", "?")])
TABLE = np.arange(5.0)


class Colour(enum.Enum):
    RED = 1
    BLUE = 2


class Axis(enum.IntEnum):
    X = 0
    Y = 1


class Word(enum.Enum):
    YES = "yes"


@njit
def same(x):
    return x


@pytest.mark.parametrize(
    "value",
    [
        *(None, True, -5, 2**64 - 1, 0.1, 1 - 2j, "größe", (), (1, (2.5, None), "a"), Point(1, 2.0)),
        *(Colour.BLUE, Axis.Y, Word.YES, np.dtype("i2"), PARTICLE, np.float32, np.float16(0.1), same),
        *(
            [1, 2],
            [True],
            [1j],
            [(1, 2.5)],
            [[1], [], [2, 3]],
            [Point(1, 2)],
            [Colour.RED],
            [],
            {1, 2},
            {(1, 2.0)},
        ),
    ],
    ids=repr,
)
def test_a_value_comes_back(value):
    result = same(value)
    assert result == value and type(result) is type(value)


@pytest.mark.parametrize(
    "value", [np.int8(-3), np.uint16(65535), np.float32(0.1), np.complex64(1j), np.True_]
)
def test_numpys_numbers_come_back_as_pythons(value):
    assert same(value) == value and type(same(value)) is type(value.item())
    assert njit(lambda x: ([x, x], {(x, x)}))(value) == ([value] * 2, {(value, value)})


def test_an_argument_comes_back_as_itself():
    a = np.arange(6.0).reshape(2, 3)
    for given in (a, a.T, a[::-1, 1], a[:0], np.array(1), np.broadcast_to(a, (2, 2, 3))):
        assert same(given) is given and same((1, [given]))[1][0] is given and same(x=given) is given
    assert njit(lambda x, y: y)(a, view := a[:1]) is view
    assert njit(lambda: TABLE)() is TABLE


def test_a_view_keeps_its_base():
    a = np.arange(12).reshape(3, 4)
    reference, view = weakref.ref(a.base), njit(lambda a: a[1:, ::-2].T)(a)
    view[0, 0] = -1
    assert a[1, 3] == -1
    del a
    gc.collect()
    assert view.tolist() == [[-1, 11], [5, 9]] and reference() is not None
    del view
    assert reference() is None


def test_a_view_of_a_read_only_array_is_read_only():
    assert not njit(lambda a: a[1:])(np.frombuffer(bytes(16))).flags.writeable


def test_new_arrays_share_and_outlive_their_memory():
    @njit
    def make(n):
        a = np.zeros((n, 2), np.float32)
        return a, a[:, 1], np.empty(0)

    whole, column, empty = make(3)
    column[:] = 7
    assert whole.tolist() == [[0, 7]] * 3 and whole.dtype == np.float32 and whole.flags.c_contiguous
    del whole
    make(3)
    assert column.tolist() == [7] * 3 and empty.shape == (0,)


@pytest.mark.parametrize("count", [2, 7, 8, 9, 30])
def test_many_arrays_keep_their_own_memory(count):
    def views(given, count):
        made = [np.arange(20 + 50 * k) * k for k in range(count)]
        return [a[1:] for a in made] + [given[1:]] + [a[:] for a in made]

    compiled, given = njit(views), np.arange(5)
    actual = compiled(given, count)
    compiled(given, 2 * count)
    assert [a.tolist() for a in actual] == [a.tolist() for a in views(given, count)]
    assert actual[count].base is given
    assert all(a.base is b.base for a, b in zip(actual[:count], actual[count + 1 :], strict=True))


def test_a_private_array_cannot_escape():
    with pytest.raises(TypingError, match="private array"):
        njit(lambda: treadle.PrivateArray(2, np.int64))()


def test_bytes_are_arrays():
    @njit
    def copy(target, source):
        target[: len(source)] = source
        return source[-1]

    target = bytearray(3)
    assert copy(target, b"ab") == ord("b") and target == b"ab\0"


def test_optional_values():
    @njit
    def find(a, x):
        for i in range(len(a)):
            if a[i] == x:
                return i, a[i:]

    a = np.arange(4)
    assert find(a, 9) is None and find(a, 2)[0] == 2 and list(find(a, 2)[1]) == [2, 3]


def test_records():
    @njit
    def heaviest(particles):
        copies = np.zeros(len(particles), PARTICLE)
        for i, particle in enumerate(particles):
            copies[i].mass = 2 * particle.mass
        return particles[particles["mass"].argmax()], copies

    particles = np.array([(1, (2, 3), True), (4, (5, 6), False)], PARTICLE)
    best, copies = heaviest(particles)
    assert best == particles[1] == same(best) and isinstance(best, np.void)
    assert copies.dtype == PARTICLE and list(copies["mass"]) == [2, 8]
    best["mass"] = 9
    assert particles["mass"][1] == 9


def choose(colour, axis, a):
    other = Colour.RED if colour is Colour.BLUE else Colour.BLUE
    tests = (colour == Colour.RED, colour != other, colour == 1, colour in (Colour.BLUE, other), bool(axis))
    numbers = (a[axis], a.shape[Axis.X], axis + 1, axis == 1, axis < Axis.Y, other.value, axis.value)
    return other, Axis.Y if a[0] else axis, tests, numbers, isinstance(axis, Axis), isinstance(other, Axis)


@pytest.mark.parametrize("colour", Colour)
@pytest.mark.parametrize("axis", Axis)
def test_enums(colour, axis):
    result, expected = njit(choose)(colour, axis, TABLE), choose(colour, axis, TABLE)
    assert result == expected and result[1] is axis


def test_a_plain_enum_is_no_number():
    with pytest.raises(TypingError, match=r"cannot apply `\+` to Enum<int64>\(Colour\)"):
        njit(lambda: Colour.RED + 1)()


def test_changes_to_lists_and_sets_are_copied_back():
    @njit
    def change(numbers, alias, pair, rows):
        for i in range(100):
            numbers.append(i)
        alias[0] = len(alias)
        pair[1].discard(1)
        pair[1].add(7)
        rows[1].append(0.5)
        rows.append([2.0])
        return numbers, rows[0]

    def arguments():
        numbers = [5, 6]
        return numbers, numbers, (0, {1, 2}), [[1.0], []]

    given, expected = arguments(), arguments()
    inner = list(given[3])
    numbers, row = change(*given)
    change.py_func(*expected)
    assert given == expected
    assert numbers is given[0] and row is inner[0] is given[3][0] and inner[1] is given[3][1]


def test_a_list_is_copied_back_after_an_exception_and_left_alone_if_unchanged():
    @njit
    def grow(items, count):
        for _ in range(count):
            items.append(items[0])
        return items[5]

    items = [first := np.float32(1)]
    with pytest.raises(IndexError):
        grow(items, 0)
    assert items[0] is first
    with pytest.raises(IndexError):
        grow(items, 2)
    assert items == [1, 1, 1]


def test_a_list_of_arrays():
    @njit
    def extend(arrays):
        arrays.append(arrays[0] + arrays[1])
        return [a[1:] for a in arrays]

    arrays = [np.arange(3), np.arange(6)[::2]]
    assert [tail.tolist() for tail in extend(arrays)] == [[1, 2], [2, 4], [3, 6]]
    assert arrays[2].tolist() == [0, 3, 6]


def test_a_typed_list_says_what_it_holds():
    @njit(types.void(types.ListType(float32), int64))
    def push(items, x):
        items.append(x / 3)

    items = List.empty_list(float32)
    push(items, 1)
    items.append(2)
    push(items, 3)
    assert items == [np.float32(1 / 3), 2, 1]


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ([1, 2.5], "a list whose items do not have one type"),
        ([[1], [1.5]], "do not have one type"),
        ([{1}], "a list that holds a set"),
        ([object()], "a list that holds of type `object`"),
    ],
)
def test_lists_that_are_refused(value, words):
    with pytest.raises(TypingError, match=words):
        same(value)


def test_a_list_that_holds_itself_is_refused():
    items = []
    items.append(items)
    with pytest.raises(TypingError, match="nested more than"):
        same(items)
