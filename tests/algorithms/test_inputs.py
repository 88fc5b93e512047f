"""Lazy sequences, operators, dtypes and arrays as they come."""

import itertools
import math
import operator

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import treadle
import treadle.algorithms as ta
from algorithms.references import ONE_TILE, columns, exclusive, is_odd, plain, then

SIZE, SEVERAL_TILES = ONE_TILE, 5000
INDEX = np.random.default_rng(1).integers(-SIZE, SIZE, SIZE)

# What each does to a lazy sequence, and to a list.
ADAPTORS = {
    "transformed": (
        lambda x: ta.transformed(x, lambda v: v * 3 & 0xFFFF),
        lambda x: [v * 3 & 0xFFFF for v in x],
    ),
    "permuted": (lambda x: ta.permuted(x, INDEX), lambda x: [x[i] for i in INDEX]),
    "reversed": (ta.reversed, lambda x: x[::-1]),
    "zipped": (
        lambda x: ta.transformed(ta.zipped(ta.counting(SIZE), x), lambda pair: pair[0] ^ pair[1]),
        lambda x: [i ^ v for i, v in enumerate(x)],
    ),
}


@pytest.mark.parametrize("seed", range(4))
def test_lazy_sequences_nest_in_any_order(seed, on_device):
    random = np.random.default_rng(seed)
    x = random.integers(2**16, size=SIZE)
    starts = [
        (on_device(x), x.tolist()),
        (ta.counting(SIZE, 9), range(9, SIZE + 9)),
        (ta.constant(6, SIZE), [6] * SIZE),
    ]
    lazy, expected = starts[seed % 3]
    for name in random.permutation(list(ADAPTORS)):
        lazy, expected = ADAPTORS[name][0](lazy), ADAPTORS[name][1](expected)
    assert len(lazy) == SIZE
    assert plain(ta.exclusive_scan(lazy, then, 1)) == exclusive(expected, then, 1)
    assert plain(ta.sort(lazy)) == sorted(expected)


def test_lengths_have_64_bits():
    odd = ta.transformed(ta.counting(2**40), lambda i: 2 * i + 1)
    assert len(odd) == 2**40
    assert plain(ta.lower_bound(odd, np.array([0, 2**36, 2**50]))) == [0, 2**35, 2**40]


def test_zipped_keys_go_by_their_first_items_that_differ(random, on_device):
    major, minor, value = (
        random.integers(5, size=SIZE).astype(dtype) for dtype in (np.int8, np.float32, np.int32)
    )
    keys, values = (
        ta.zipped(on_device(major), on_device(minor)),
        ta.zipped(on_device(value), ta.counting(SIZE)),
    )
    order = np.lexsort((minor, major))
    expected = (major[order], minor[order]), (value[order], order)
    assert plain(ta.stable_sort_by_key(keys, values)) == plain(expected)


@pytest.mark.parametrize("step", [3, -1])
def test_strided_arrays(step, random, on_device):
    x = random.integers(1000, size=3 * SIZE)
    view, expected = on_device(x)[::step], x[::step].tolist()
    out = on_device(np.zeros_like(x))
    ta.inclusive_scan(view, out=out[::step])
    assert plain(out[::step]) == list(itertools.accumulate(expected))
    assert plain(ta.sort(view)) == sorted(expected)
    assert plain(ta.copy_if(view, is_odd)) == list(filter(is_odd, expected))


def test_read_only_and_broadcast_arrays(random):
    x = random.integers(1000, size=SIZE)
    x.flags.writeable = False
    assert plain(ta.sort(x)) == sorted(x.tolist())
    assert plain(ta.reduce(np.broadcast_to(3, SIZE))) == 3 * SIZE


@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f2", "f8"])
def test_each_kind_of_number_sorts_as_in_numpy(dtype, random, on_device):
    bits = random.bytes(SEVERAL_TILES * np.dtype(dtype).itemsize)
    x = np.frombuffer(bits, np.int8) > 0 if dtype == "?" else np.frombuffer(bits, dtype)
    result = treadle.asnumpy(ta.sort(on_device(x.copy())))
    assert result.dtype == x.dtype
    assert_array_equal(result, np.sort(x))


def test_a_descending_sort_is_stable_with_nan_first(random, on_device):
    keys = random.choice([np.nan, -1.5, -0.0, 0.0, 2.0], SEVERAL_TILES)
    expected = sorted(range(len(keys)), key=lambda i: -math.inf if math.isnan(keys[i]) else -keys[i])
    assert plain(ta.argsort(on_device(keys), operator.gt)) == expected


@pytest.mark.parametrize("dtype", ["?", "u1", "f4", "c8"])
def test_sums_have_numpys_types(dtype, random, on_device):
    x = random.integers(200, size=SIZE).astype(dtype)
    assert_array_equal(treadle.asnumpy(ta.inclusive_scan(on_device(x))), np.cumsum(x), strict=True)


def test_a_long_float32_sum_does_not_stall():
    assert plain(ta.reduce(ta.constant(np.float32(1), 2**25))) == 2**25


def test_float_folds_have_the_same_bits_on_any_number_of_threads(random):
    x, threads, results = random.normal(size=300_000).astype(np.float32), treadle.get_num_threads(), []
    try:
        for count in 1, threads:
            treadle.set_num_threads(count)
            results.append(plain((ta.reduce(x), ta.inclusive_scan(x))))
    finally:
        treadle.set_num_threads(threads)
    assert results[0] == results[1]
    assert abs(results[0][1] - np.cumsum(x, dtype=np.float64)).max() < 0.05


def larger(x, y):
    return x if x > y else y


@pytest.mark.parametrize(
    "op", [max, np.maximum, larger, treadle.njit(larger), treadle.device_func(larger)], ids=range(5)
)
def test_each_kind_of_operator(op, random, on_device):
    x = random.integers(10**6, size=SIZE)
    assert plain(ta.reduce(on_device(x), op)) == x.max()


def test_an_operator_sees_the_present_value_of_what_it_captures(on_device):
    x = on_device(np.arange(SIZE))
    for limit in 10, 20, 30, 2.5:
        assert plain(ta.count_if(x, lambda value: value < limit)) == math.ceil(limit)


def test_an_operator_may_give_tuples(on_device):
    pairs = ta.transform(on_device(np.arange(SIZE)), lambda value: divmod(value, 7))
    assert plain(pairs) == columns(divmod(value, 7) for value in range(SIZE))


def test_a_histogram_keeps_integers_that_its_edges_cannot_hold(on_device):
    # As floats, the least is rounded up and the greatest down.
    nanoseconds = 2**60 + np.array([255, 10**9, 2**32 + 1])
    assert plain(ta.histogram(on_device(nanoseconds), 2)) == np.histogram(nanoseconds, 2)[0].tolist()


def test_a_histogram_of_float16(on_device):
    assert plain(ta.histogram(on_device(np.array([0, 0.5, 1, 4], np.float16)), 4)) == [2, 1, 0, 1]


@pytest.mark.parametrize(
    ("x", "words"),
    [
        (np.float32([-3e38, 0, 3e38]), "too wide"),
        (np.float32([1e6, 1e6 + 0.125]), "too narrow"),
        (np.array([0, 1e-310, 4e-310]), "too narrow"),
    ],
)
def test_a_histogram_refuses_bins_that_it_would_miscount(on_device, x, words):
    with pytest.raises(ValueError, match=words):
        plain(ta.histogram(on_device(x), 7))
