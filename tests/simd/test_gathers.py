"""Checks that a gang makes together, and loads that it makes with their neighbours."""

import math

import numpy as np
import pytest

import treadle
from simd.against_cpython import agree

RANDOM = np.random.default_rng(0)
TABLE, PLACES = RANDOM.integers(0, 99, (9, 50)), RANDOM.integers(0, 48 * 4, 200) / 4


@treadle.kernel
def interpolate(item, out, row, places):
    i = item.get_id(0)
    if i % 5 != 3:
        k = int(places[i])
        out[i] = row[k] + (places[i] - k) * (int(row[k + 1]) - int(row[k]))


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32, np.int64])
@pytest.mark.parametrize("step", [1, -1])
def test_neighbours_may_wrap_in_some_lanes(dtype, step):
    row, places, out = TABLE.astype(dtype)[0, ::step], PLACES.copy(), np.zeros(200)
    places[[60, 61, 150]], places[3::5] = (-1, -50, -7.5), math.nan
    treadle.call_kernel(interpolate, treadle.Range(200), out, row, places)
    is_active = np.arange(200) % 5 != 3
    k = places[is_active].astype(int)
    low, high = row[k].astype(int), row[k + 1].astype(int)
    np.testing.assert_array_equal(out[is_active], low + (places[is_active] - k) * (high - low))
    assert not out[~is_active].any()


@pytest.mark.parametrize(
    ("place", "error", "message"),
    [
        (49, IndexError, "index 50 is out"),
        (2**32, IndexError, f"index {2**32} is out"),
        (2**31 - 1, IndexError, f"index {2**31 - 1} is out"),
        (math.nan, ValueError, "NaN"),
        (math.inf, OverflowError, "cannot convert"),
    ],
)
def test_the_check_that_fails_is_the_one_reported(place, error, message):
    places = PLACES.copy()
    places[101] = place
    with pytest.raises(error, match=message):
        treadle.call_kernel(interpolate, treadle.Range(200), np.zeros(200), TABLE[0], places)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float64])
@pytest.mark.parametrize("columns", [7, 50])
def test_each_lane_walks_along_its_row(dtype, columns):
    @treadle.kernel
    def weigh(item, out, rows):
        i, total = item.get_id(0), 0.0
        for j in range(1, rows.shape[1]):
            total += j * rows[i, j]
        out[i] = total

    rows, out = RANDOM.integers(0, 99, (70, columns)).astype(dtype), np.zeros(70)
    treadle.call_kernel(weigh, treadle.Range(70), out, rows)
    np.testing.assert_array_equal(out, rows @ np.arange(columns))


def test_a_store_between_neighbours_is_seen_by_the_second():
    def shift(table, source, keys):
        for i in range(len(table)):
            first = source[i, keys[i]]
            table[i, keys[i] + 1] = first + 1
            table[i, 0] = source[i, keys[i] + 1]

    table = RANDOM.integers(0, 99, (70, 9))
    agree(shift, table, table, RANDOM.integers(0, 8, 70))


def test_a_store_that_is_overwritten_stays_if_a_check_fails_first():
    def sums(out, x, keys):
        for i in range(len(out)):
            out[i] += 1
            out[i] += x[keys[i]]

    agree(sums, np.zeros(100), PLACES, np.arange(100) * 3)
