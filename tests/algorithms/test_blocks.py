"""What the CPU does in blocks and waves of its own: runs, sets and segments that cross them."""

import functools
import itertools
import operator

import numpy as np
import pytest

import treadle.algorithms as ta
from algorithms.references import (
    columns,
    has_lesser_tens,
    plain,
    runs,
    segments,
    set_operation,
    tens,
    then,
)

BLOCK = 16384


@pytest.fixture
def offsets(random):
    """Stretches that are short, that end at and beside the end of a block, and that hold whole blocks."""
    cuts = [0, BLOCK - 1, BLOCK, 2 * BLOCK + 1, 3 * BLOCK, 8 * BLOCK + 64, 9 * BLOCK + 7]
    return np.sort([*cuts, *random.integers(2 * BLOCK + 1, 3 * BLOCK, 4000)])


def test_runs_keep_their_order(offsets, random):
    keys = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    for size in 1, 63, 64, 65, BLOCK, BLOCK + 1, 3 * BLOCK, len(keys):
        values = random.integers(2**16, size=size)
        found = list(runs(keys[-size:].tolist(), values.tolist()))
        for op in then, operator.add:
            totals = columns((key, functools.reduce(op, run)) for key, run in found)
            assert plain(ta.reduce_by_key(keys[-size:], values, op)) == totals, size
            scanned = [total for _, run in found for total in itertools.accumulate(run, op)]
            assert plain(ta.inclusive_scan_by_key(keys[-size:], values, op)) == scanned, size


@pytest.mark.parametrize("name", ["union", "intersection", "difference", "symmetric_difference"])
def test_equal_elements_stay_with_their_matches(name, random):
    for n, m, limit in (50_001, 60_000, 10**6), (90_000, 40_001, 30), (700, 99_999, 10), (70_000, 0, 500):
        a, b = (sorted(random.integers(limit, size=size).tolist(), key=tens) for size in (n, m))
        result = getattr(ta, f"set_{name}")(np.array(a, np.int32), np.array(b, np.int32), has_lesser_tens)
        assert plain(result) == set_operation(name, a, b, tens), (n, m)


def test_an_inconsistent_comparison_keeps_a_union_within_its_inputs(random):
    a, b = random.permutation(700_000), random.permutation(500_000)
    result = ta.set_union(a, b, lambda x, y: (x * 7919 + y * 104729) % 1009 < 500)
    assert (
        len(a) <= len(result)
        and (np.bincount(result) <= np.bincount(np.append(a, b))[: result.max() + 1]).all()
    )


def test_a_scan_of_many_waves_in_place(random):
    x = random.integers(1000, size=80 * BLOCK + 3)
    expected = np.cumsum(x) - x + 7
    assert np.array_equal(ta.exclusive_scan(x, init=7, out=x), expected)


def test_long_and_short_segments_are_sorted_stably(offsets, random):
    x = random.integers(1000, size=offsets[-1], dtype=np.int32)
    parts = segments(list(enumerate(x.tolist())), offsets)
    for less, key in (None, int), (operator.gt, operator.neg), (has_lesser_tens, tens):
        positions, keys = columns(pair for part in parts for pair in sorted(part, key=lambda it: key(it[1])))
        assert plain(ta.segmented_sort(x, offsets, less)) == keys
        assert plain(ta.segmented_sort_by_key(x, ta.counting(len(x)), offsets, less)) == (keys, positions)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_a_stable_sort_keeps_the_order_of_zeros_and_nans(dtype, random):
    x = random.choice(np.array([np.nan, -np.nan, 0.0, -0.0, np.inf, -1, 2], dtype), 70_001)
    assert ta.stable_sort(x).tobytes() == x[np.argsort(x, kind="stable")].tobytes()
    descending = len(x) - 1 - np.argsort(x[::-1], kind="stable")[::-1]
    assert ta.stable_sort(x, operator.gt).tobytes() == x[descending].tobytes()
    assert np.array_equal(ta.argsort(x, operator.gt, out=np.empty(2 * len(x), int)[::2]), descending)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_short_segments_keep_the_order_of_zeros_and_nans(dtype, random):
    offsets = np.cumsum([0, *random.integers(40, size=400), 129, 3000])
    for rare in [0.0, -0.0], [np.nan, -np.nan]:
        x = random.normal(size=offsets[-1]).astype(dtype)
        x[random.integers(len(x), size=len(x) // 10)] = random.choice(rare, len(x) // 10)
        parts = np.split(x, offsets[1:-1])
        for less, sign in (None, 1), (operator.gt, -1):
            expected = np.concatenate(
                [part[::sign][np.argsort(part[::sign], kind="stable")][::sign] for part in parts]
            )
            assert (
                ta.segmented_sort(x.repeat(2)[::2], offsets, less, device="cpu").tobytes()
                == expected.tobytes()
            )


def test_a_merge_of_long_runs_is_stable(random):
    for n, m in (1500, 2000), (9000, 20_001):
        a, b = (sorted(random.integers(200, size=size).tolist(), key=tens) for size in (n, m))
        assert plain(ta.merge(np.array(a), np.array(b), has_lesser_tens, device="cpu")) == sorted(
            a + b, key=tens
        )


def test_compaction_of_many_waves(random):
    x = random.random(70 * BLOCK + 3, np.float32)
    assert np.array_equal(ta.copy_if(x, lambda v: v < 0.5, device="cpu"), x[x < 0.5])


def test_a_histogram_of_many_parts(random):
    x = np.append(random.normal(size=5 * BLOCK), [np.nan, np.inf, -2, 2])
    for bins in 7, np.array([-2, 0, 0, 0.5, 2]), np.linspace(-1.2, 1.2, 300) ** 3:
        assert np.array_equal(ta.histogram(x, bins, (-2, 2)), np.histogram(x, bins, (-2, 2))[0])
