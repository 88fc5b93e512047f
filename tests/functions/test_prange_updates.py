"""Updates of elements in a `prange` that could be mistaken for a reduction, or missed."""

import numpy as np
import pytest

from treadle import njit, prange


def chained(n):
    table = np.zeros((2, 3))
    for i in prange(n):
        table[0][1] += 1
        table[1][i % 3] += 2
    return table


def through_a_field(n):
    state = np.zeros(1, np.complex128)
    for _ in prange(n):
        state.real[0] += 1
    return state


def cut_fractions(n):
    counts, order = np.full(n, 7), np.arange(n)[::-1]
    for i in prange(n):
        counts[order[i]] *= 1.5
    return counts


def chosen_quotients(n):
    shares, order = np.full(n, 7.0), np.arange(n)[::-1]
    for i in prange(n):
        shares[order[i]] /= 3
    return shares


def best_so_far(n):
    best = np.zeros(1)
    for i in prange(n):
        if (n - i) % 1001 > best[0]:
            best[0] = (n - i) % 1001
    return best


def shared_scratch(n):
    out, scratch = np.empty(n), np.empty(3 + n % 2)
    for i in prange(n):
        for j in range(len(scratch)):
            scratch[j] = i + j
        out[i] = scratch.sum()
    return out


@pytest.mark.parametrize(
    "function", [best_so_far, shared_scratch, chained, through_a_field, cut_fractions, chosen_quotients]
)
def test_updates_of_elements_give_what_a_serial_loop_does(function):
    for n in 6, 20_000:
        np.testing.assert_array_equal(njit(function, parallel=True)(n), function(n))


def test_scratch_that_is_measured_keeps_a_loop_serial():
    report = njit(shared_scratch, parallel=True).explain(6)
    assert "write and read the same items of `scratch`" in str(report)


def test_updates_are_seen_through_another_name_for_the_array():
    def step(counts, same, places):
        for i in prange(len(places)):
            counts[places[i]] += i
            same[places[i]] = 2 * same[places[i]] + 1

    counts, places = np.ones(100, np.int64), np.arange(100)[::-1]
    njit(step, parallel=True)(counts, counts[:], places)
    assert counts.tolist() == (2 * (1 + places) + 1).tolist()
