"""Serial loops on which a widened or promoted form has gone wrong. CPython gives the expected outcomes."""

import numpy as np
import pytest

import treadle
from simd.against_cpython import agree, outcome

FAR = 1 << 40


@pytest.mark.parametrize("start", [3, 190, FAR])
def test_a_loop_in_a_tail_is_guarded_for_its_own_indices(start):
    def spread(starts, x, out, length):
        for i in range(len(starts)):
            base, weight = starts[i] * 2 + 1, np.sqrt(x[i])
            for j in range(length):
                out[base + j] += weight

    agree(spread, np.where(np.arange(100) == 5, start, 3), np.ones(100), np.ones(400), 50)


def test_a_gang_does_not_read_ahead_of_a_check_in_its_tail():
    def total(places, x, y):
        s = 0.0
        for i in range(len(places)):
            j = places[i]
            if not 0 <= j < len(y):
                raise ValueError(s)
            s += np.sqrt(x[i] + y[j])
        return s

    agree(total, np.arange(100) << 24, np.ones(100), np.ones(100_000))


def test_a_gang_does_not_count_past_an_exit_that_has_proved_an_index():
    def search(x, step, count):
        c = 0
        for _ in range(count):
            if x[c] > 5:
                break
            if step > 5:
                break
            c += step
        return c

    agree(search, np.ones(100), FAR, 100)


def test_an_unchecked_search_does_not_read_past_what_it_finds():
    @treadle.njit(boundscheck=False)
    def search(x, most):
        for i in range(most):
            if x[i] > 0:
                return i
        return -1

    assert search(np.lib.stride_tricks.as_strided(np.ones(1), (1,), (FAR,)), 1000) == 0


def test_the_place_of_a_minimum_may_keep_its_old_value():
    def least(x, is_hidden):
        best, place = 1.0, -1
        for i in range(len(x)):
            value, hides = x[i], is_hidden[i]
            candidate = place if hides else i
            if value < best:
                best, place = value, candidate
        return best, place

    agree(least, -np.arange(100.0), np.arange(100) != 50)


def test_a_new_array_in_the_callers_list_is_up_to_date_after_an_error():
    def add_total(totals, x, count):
        total = np.zeros(1)
        totals.append(total)
        for i in range(count):
            total[0] += x[i]

    agree(add_total, [np.zeros(1)], np.ones(100), 200)


def test_an_element_is_read_though_a_shorter_view_lacks_it():
    def total(x, lengths, count):
        view, s = x[: lengths[0]], 0.0
        for _ in range(count):
            if lengths[0] > 5:
                s += view[5]
            s += x[5]
        return s

    agree(total, np.ones(40), np.array([3]), 100)


@pytest.mark.parametrize("size", [400, 150])
def test_a_long_chain_of_indices(size):
    text = "def f(x, out, steps):\n k = steps[0]\n for i in range(100):\n  j, s = i, 0.0\n"
    text += "  j += k; s += x[j]\n" * 40 + "  out[j] = s\n"
    exec(text, plain := {})
    compiled = treadle.from_source("from treadle import njit\n@njit\n" + text).f
    args = np.arange(float(size)), np.ones(400), np.array([3])
    np.testing.assert_equal(outcome(compiled, args), outcome(plain["f"], args))


def late_check(starts, places, out):
    for i in range(len(starts)):
        value, steps = starts[i], 0
        while value != 1:
            value, steps = 3 * value + 1 if value & 1 else value >> 1, steps + 1
        out[i] = steps + starts[places[i]]


def check_in_the_tail(starts, places, out):
    for i in range(len(starts)):
        out[places[i]] += 1
        value, steps = starts[i], 0
        while value != 1:
            value, steps = 3 * value + 1 if value & 1 else value >> 1, steps + 1
        out[0] += steps


def loop_after_the_store(starts, places, out):
    for i in range(len(starts)):
        value, steps = starts[i], 0
        while value != 1:
            value, steps = 3 * value + 1 if value & 1 else value >> 1, steps + 1
        out[i] = starts[places[i]]
        while steps > 1:
            out[i], steps = out[i] + steps, steps >> 1


@pytest.mark.parametrize("function", [late_check, check_in_the_tail, loop_after_the_store])
def test_a_trip_raises_though_the_next_would_never_end(function):
    starts, places = np.arange(1, 101), np.arange(100)
    places[32], starts[33] = 1000, 0
    agree(function, starts, places, np.zeros(100, np.int64))


def test_a_trip_that_fails_unless_it_is_skipped_says_why():
    def remainders(out, x, rows):
        total = 0
        for j in range(rows):
            for i in range(len(x)):
                out[i] = j
                if x[i] != x[i]:
                    continue
                total = total * 3 + j % j
        return total

    with pytest.raises(ZeroDivisionError):
        treadle.njit(remainders)(np.zeros(64, np.int64), np.ones(64), 2)


@pytest.mark.parametrize(("place", "length"), [(3, 50), (-2, 50), (FAR, 50), (FAR, 0)])
@pytest.mark.parametrize("writes_there", [False, True])
def test_maths_is_done_once_only_if_every_trip_would_repeat_it(place, length, writes_there):
    def powers(x, other, place, length, writes_there):
        out = x if writes_there else other
        for i in range(length):
            out[i] = round(x[place] ** 1.5) % 7 + i

    agree(powers, np.arange(50.0), np.zeros(50), place, length, writes_there)
