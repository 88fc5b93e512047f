"""Reduction, scan, compaction, sorting and merging, which have a form for each kind of device."""

import functools
import itertools
import operator

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import treadle
import treadle.algorithms as ta
from algorithms.references import columns, compose, exclusive, has_lesser_tens, is_odd, plain, tens, then


def test_sums_widen_and_count_each_element_once(sizes, random, on_device):
    for size in sizes:
        x = random.integers(-(2**31), 2**31, size, np.int32)
        assert plain(ta.reduce(on_device(x), init=7)) == 7 + sum(x.tolist()), size


def test_folds_of_tuples_keep_their_order(sizes, random, on_device):
    for size in filter(None, sizes):
        scales, shifts = random.integers(2**16, size=size) | 1, random.integers(2**16, size=size)
        maps = ta.zipped(on_device(scales), on_device(shifts))
        expected = list(itertools.accumulate(zip(scales.tolist(), shifts.tolist()), compose))
        assert plain(ta.reduce(maps, compose)) == expected[-1], size
        assert plain(ta.inclusive_scan(maps, compose)) == columns(expected), size


def test_an_exclusive_scan_in_place_starts_with_init(sizes, random, on_device):
    for size in sizes:
        x = random.integers(2**16, size=size)
        resident = on_device(x.copy())
        ta.exclusive_scan(resident, then, 0x1234, out=resident)
        assert plain(resident) == exclusive(x.tolist(), then, 0x1234), size


def test_compaction(sizes, random, on_device):
    for size, share in zip(sizes, itertools.cycle([0.5, 0.01, 1, 0, 0.99])):
        x = 2 * np.arange(size, dtype=np.int32) + (random.random(size) < share)
        assert plain(ta.copy_if(on_device(x), is_odd)) == list(filter(is_odd, x.tolist())), size


def test_numeric_keys_are_sorted_stably_with_nan_last(sizes, random, on_device):
    special = np.array([np.nan, -np.nan, 0.0, -0.0, np.inf, -np.inf, 1e-45, -1e-45], np.float32)
    for size in sizes:
        keys = random.normal(size=size).astype(np.float32)
        keys = np.where(random.random(size) < 0.3, random.choice(special, size), keys)
        order = np.argsort(keys, kind="stable")
        ours, values = ta.stable_sort_by_key(on_device(keys), on_device(np.arange(size, dtype=np.int32)))
        assert plain(values) == order.tolist(), size
        assert_array_equal(treadle.asnumpy(ours), keys[order])


def test_a_sort_by_any_comparison_is_stable(sizes, random, on_device):
    for size in sizes:
        x = random.integers(1000, size=size, dtype=np.int32)
        assert plain(ta.stable_sort(on_device(x), has_lesser_tens)) == sorted(x.tolist(), key=tens), size


def test_a_merge_takes_equals_from_the_first_sequence_first(sizes, random, on_device):
    for size, share in zip(sizes, itertools.cycle([0.5, 0.02, 1, 0, 0.98])):
        x = random.integers(1000, size=size).tolist()
        a, b = sorted(x[: int(share * size)], key=tens), sorted(x[int(share * size) :], key=tens)
        merged = ta.merge(*(on_device(np.array(part, np.int32)) for part in (a, b)), has_lesser_tens)
        assert plain(merged) == sorted(a + b, key=tens), size


def test_more_tiles_than_groups(long, random, on_device):
    x = random.integers(2**16, size=long, dtype=np.int32)
    resident, totals = on_device(x), np.cumsum(x)
    assert plain(ta.reduce(resident, init=7)) == totals[-1] + 7
    assert plain(ta.reduce(resident, lambda _, later: later)) == x[-1]
    assert_array_equal(treadle.asnumpy(ta.inclusive_scan(resident)), totals)
    assert_array_equal(treadle.asnumpy(ta.copy_if(resident, is_odd)), x[is_odd(x)])
    assert_array_equal(treadle.asnumpy(ta.argsort(resident)), np.argsort(x, kind="stable"))


def test_elements_too_wide_for_a_whole_groups_local_memory(random, on_device):
    keys, table = random.integers(50, size=300), random.integers(1000, size=(12, 300))
    _, values = ta.stable_sort_by_key(on_device(keys), ta.zipped(*map(on_device, table)))
    assert list(plain(values)) == table[:, np.argsort(keys, kind="stable")].tolist()


def by_chance(share):
    """A comparison that holds for about this share of all pairs, whichever way round they are."""
    limit = int(share * 1009)
    return lambda x, y: (x * 7919 + y * 104729 + x * y) % 1009 < limit


def test_an_inconsistent_comparison_loses_no_element(sizes, random, on_device):
    for size, share in zip(sizes, itertools.cycle([0.5, 0.5, 0.1, 0.9, 0, 1])):
        x, less = on_device(random.permutation(size)), by_chance(share)
        assert sorted(plain(ta.sort(x, less))) == list(range(size)), size
        assert sorted(plain(ta.merge(x[: size // 3], x[size // 3 :], less))) == list(range(size)), size


@treadle.device_func
def refuse_13(x):
    if x == 13:
        raise ValueError("unlucky")
    return x


FAILING = {
    "scan": lambda x: ta.inclusive_scan(ta.transformed(x, refuse_13)),
    "compaction": lambda x: ta.copy_if(x, lambda value: refuse_13(value) > 5),
    "sort": lambda x: ta.sort(x, lambda one, other: refuse_13(one) < other),
}


@pytest.mark.parametrize("name", FAILING)
def test_an_operator_may_raise_in_the_middle_of_a_tile(name, random, on_device):
    x = on_device(random.integers(100, size=4000))
    with pytest.raises(ValueError, match="unlucky"):
        plain(FAILING[name](x))
    assert plain(ta.reduce(x, operator.xor)) == functools.reduce(operator.xor, plain(x))


def test_an_error_in_an_operator_names_its_line(on_device):
    with pytest.raises(ValueError, match=r'raise ValueError\("unlucky"\)'):
        plain(FAILING["scan"](on_device(np.arange(4000))))
