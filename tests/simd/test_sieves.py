"""Loops whose trips mostly do nothing, which gangs sift. CPython gives the expected outcomes."""

import numpy as np
import pytest

from simd.against_cpython import agree

RANDOM = np.random.default_rng(0)
X = RANDOM.random(700)


def keep(x, out, least):
    n = 0
    for i in range(len(x)):
        if x[i] > least:
            out[n] = x[i]
            n += 1
    return n


@pytest.mark.parametrize("least", [-1.0, 0.03, 0.5, 0.99, 2.0])
@pytest.mark.parametrize("room", [700, 130])
def test_a_filter_of_any_density_stops_where_its_output_is_full(least, room):
    agree(keep, X, np.zeros(room), least)


@pytest.mark.parametrize("shift", [0, 1, 40, 300])
def test_a_filter_may_write_where_it_has_yet_to_read(shift):
    def in_place(x, shift):
        n, out = 0, x[shift:]
        for i in range(350):
            if x[i] > 0.4:
                out[n] = 1.0 - x[i]
                n += 1
        return n

    agree(in_place, X, shift)


def test_a_list_gets_the_peaks():
    def peaks(x):
        found, last = [], -9
        for i in range(1, len(x) - 1):
            if x[i] <= x[i - 1]:
                continue
            if x[i] > x[i + 1] and i - last > 3:
                found.append((i, x[i]))
                last = i
        return found, last

    agree(peaks, X)


def test_a_test_of_what_an_earlier_trip_wrote_waits_for_it():
    def firsts(x, keys, is_seen, out):
        n = 0
        for i in range(len(keys)):
            if x[i] > 0.3 and not is_seen[keys[i]]:
                is_seen[keys[i]] = True
                out[n] = i
                n += 1
        return n

    agree(firsts, X, RANDOM.integers(-50, 50, 700), np.zeros(50, bool), np.zeros(700, int))


@pytest.mark.parametrize("far", [5, 1000])
def test_an_idle_trip_may_fail_and_an_active_one_may_end_the_loop(far):
    def some(x, places, out):
        n = 0
        for i in range(len(places)):
            if x[places[i]] < 0.5:
                continue
            out[n] = i
            n += 1
            if n == 200:
                break
        return n, i

    places = np.where(np.arange(700) == 301, far, np.arange(700))
    agree(some, X, places, np.zeros(700, int))
