"""Each gives the right answer or an error that names the cause."""

import itertools

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import treadle.algorithms as ta
from algorithms.references import ONE_TILE, is_odd, plain
from treadle.errors import TypingError

SIZE = ONE_TILE


@pytest.fixture
def x(on_device):
    return on_device(np.arange(SIZE))


UNEQUAL = {
    "zipped": lambda x, short: ta.zipped(x, short),
    "inner_product": ta.inner_product,
    "stencil": lambda x, short: ta.copy_if(x, is_odd, short),
    "scatter": lambda x, short: ta.scatter(x, short, np.empty(SIZE, np.int64)),
    "reduce_by_key": ta.reduce_by_key,
    "scan_by_key": ta.inclusive_scan_by_key,
    "unique_by_key": ta.unique_by_key,
    "sort_by_key": ta.sort_by_key,
    "merge_by_key": lambda x, short: ta.merge_by_key(x, x, x, short),
    "set_union_by_key": lambda x, short: ta.set_union_by_key(x, x, short, x),
    "out": lambda x, short: ta.inclusive_scan(x, out=short),
    "out of a compaction": lambda x, short: ta.remove(x, -1, out=short),
}


@pytest.mark.parametrize("name", UNEQUAL)
def test_unequal_lengths_are_both_named(name, x, on_device):
    with pytest.raises(ValueError, match=f"{SIZE}.*432|432.*{SIZE}"):
        UNEQUAL[name](x, on_device(np.arange(432)))


INDEXING = {
    "gather": lambda x, index: ta.gather(index, x),
    "scatter": lambda x, index: ta.scatter(ta.counting(SIZE), index, x),
    "permuted": lambda x, index: ta.reduce_by_key(ta.permuted(x, index), x),
}


@pytest.mark.parametrize("name", INDEXING)
def test_a_bad_index_is_named(name, x, on_device):
    for bad in SIZE, -SIZE - 1, 2**40:
        index = np.arange(SIZE)
        index[123] = bad
        with pytest.raises(IndexError, match=str(bad)):
            INDEXING[name](x, on_device(index))
            plain(x)
    assert plain(x) == list(range(SIZE))


MISTYPED = {
    "too few parameters": lambda x: ta.reduce(x, lambda one: one),
    "too many parameters": lambda x: ta.transform(x, lambda one, other: one),
    "a tuple for a number": lambda x: ta.inclusive_scan(x, lambda one, other: (one, other)),
    "a number for a tuple": lambda x: ta.reduce(ta.zipped(x, x), lambda one, other: one[0]),
    "no result": lambda x: ta.transform(x, lambda one: None),
    "a string for a test": lambda x: ta.copy_if(x, lambda one: "yes"),
    "a tuple for a comparison": lambda x: ta.sort(x, lambda one, other: (one, other)),
    "a tuple for init": lambda x: ta.reduce(x, init=(1, 2)),
    "floats for indices": lambda x: ta.gather(np.zeros(3), x),
    "floats into integers": lambda x: ta.transform(x, lambda one: one / 2, out=x),
}


@pytest.mark.parametrize("name", MISTYPED)
def test_a_wrong_type_is_refused(name, x):
    with pytest.raises(TypingError):
        MISTYPED[name](x)


def test_other_bad_arguments(x):
    with pytest.raises(TypeError, match="call"):
        ta.reduce(x, 3)
    with pytest.raises(ValueError, match="empty"):
        ta.reduce(x[:0], max)
    with pytest.raises(ValueError, match="read-only"):
        ta.copy(x, out=np.broadcast_to(0, SIZE))
    with pytest.raises((TypeError, ValueError), match="dimension"):
        ta.sort(x.reshape(2, -1))
    with pytest.raises(ValueError, match="-1"):
        ta.counting(-1)


@pytest.mark.parametrize("algorithm", [ta.segmented_reduce, ta.segmented_sort])
def test_offsets_must_rise_from_zero_to_the_length(algorithm, x):
    for offsets in [1, SIZE], [0, SIZE + 1], [0, 10**9, SIZE], [0, -5, SIZE], []:
        with pytest.raises(ValueError, match="offsets"):
            plain(algorithm(x, np.array(offsets, np.int64)))


OVERLAPPING = {
    "copy": (ta.copy, list),
    "reverse": (ta.reverse, lambda x: x[::-1]),
    "scan": (ta.inclusive_scan, lambda x: list(itertools.accumulate(x))),
    "difference": (ta.adjacent_difference, lambda x: x[:1] + [b - a for a, b in itertools.pairwise(x)]),
    "copy_if": (lambda x, out: ta.copy_if(x, is_odd, out=out), lambda x: list(filter(is_odd, x))),
    "gather": (lambda x, out: ta.gather(x, x, out=out), lambda x: [x[i] for i in x]),
    "sort": (ta.sort, sorted),
}


@pytest.mark.parametrize("name", OVERLAPPING)
def test_out_may_overlap_the_input(name, random, on_device):
    algorithm, reference = OVERLAPPING[name]
    for start in 0, 1, 2:
        values = random.integers(SIZE, size=SIZE + 2)
        memory, expected = on_device(values.copy()), reference(values[1:-1].tolist())
        result = algorithm(memory[1:-1], out=memory[start : start + SIZE])
        assert plain(result) == plain(memory[start : start + len(expected)]) == expected


HIDDEN = None


def mirrored(i):
    return HIDDEN[SIZE - 1 - i]


def through_a_tuple(memory):
    pair = (memory, 1)
    return lambda i: pair[0][SIZE - pair[1] - i]


def through_a_matrix(memory):
    matrix = memory.reshape(1, SIZE)
    return lambda i: matrix[0, SIZE - 1 - i]


@pytest.mark.parametrize("reader", [lambda _: mirrored, through_a_tuple, through_a_matrix])
def test_an_operator_sees_out_as_it_was(reader, random, on_device, monkeypatch):
    values, indices = random.permutation(SIZE), np.arange(SIZE)

    def written(algorithm):
        memory = on_device(values.copy())
        monkeypatch.setitem(globals(), "HIDDEN", memory)
        algorithm(reader(memory), memory)
        return plain(memory)

    expected = values[::-1]
    assert written(lambda read, out: ta.tabulate(SIZE, read, out=out)) == expected.tolist()
    assert (
        written(lambda read, out: ta.scatter(ta.transformed(indices, read), indices, out=out))
        == expected.tolist()
    )
    by_key = written(lambda read, out: ta.sort(indices, lambda a, b: read(a) < read(b), out=out))
    assert by_key == np.argsort(expected).tolist()


def is_before_by_chance(x, y):
    return (x * 7919 + y * 104729) % 1009 < 500


def test_an_inconsistent_comparison_gives_only_what_is_there(x):
    assert set(plain(ta.lower_bound(x, x, is_before_by_chance))) <= set(range(SIZE + 1))
    for algorithm in ta.set_union, ta.set_intersection:
        assert set(plain(algorithm(x, x, is_before_by_chance))) <= set(range(SIZE))
    halves = plain(ta.segmented_sort(x, np.array([0, 300, SIZE]), is_before_by_chance))
    assert sorted(halves[:300]) + sorted(halves[300:]) == list(range(SIZE))


def test_the_columns_of_out_may_be_woven_together_but_not_collide():
    keys, table = np.array([2, 0, 1]), np.zeros((3, 2), np.int64)
    ta.sort_by_key(keys, keys * 10, out=(table[:, 0], table[:, 1]))
    assert table.tolist() == [[0, 0], [1, 10], [2, 20]]
    flat = table.ravel()
    for out in (flat[:3], flat[2:5]), (flat[::2], flat[::2]), (as_strided(flat, (3,), (0,)), flat[3:]):
        with pytest.raises(ValueError, match="overlap"):
            ta.sort_by_key(keys, keys, out=out)


def test_an_operator_of_the_wrong_type_is_told_both_types():
    with pytest.raises(TypingError, match=r"the two are Tuple\(int64, UniTuple\(int64 x 2\)\)"):
        MISTYPED["a tuple for a number"](np.arange(3))
